"""The program's entry. It imports nothing until it can catch Ctrl-C."""

import os
import sys


def main() -> None:
    """The `wheelkit` program. It runs the command line, and ends the process at once."""
    status = run_command(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        try:  # noqa: SIM105 - contextlib is not imported yet
            stream.flush()
        except OSError:
            pass  # The command has reported it, if that was possible.
    # All files are closed and all threads have ended. Python would now free every module and
    # object one by one, which takes a twentieth of a short run.
    os._exit(status)


def run_command(arguments: list[str]) -> int:
    try:
        from wheelkit.cli.running import run

        return run(arguments)
    except KeyboardInterrupt as interruption:
        return report_interruption(interruption)
    except RuntimeError as error:
        # Before 3.12, Python wraps whatever is raised while a class is being defined.
        if isinstance(error.__cause__, KeyboardInterrupt):
            return report_interruption(error.__cause__)
        raise


def report_interruption(interruption: KeyboardInterrupt) -> int:
    """Prints a notice, and returns the exit status that a shell gives to the signal."""
    print("Interrupted.", file=sys.stderr)
    return 128 + int(getattr(interruption, "number", 2))
