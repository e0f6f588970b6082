"""The program's entry. It imports nothing until it can catch Ctrl-C."""

import sys


def main(arguments: list[str] | None = None) -> int:
    try:
        from wheelkit.cli.running import run

        return run(arguments)
    except KeyboardInterrupt as interruption:
        return report_interruption(interruption)


def report_interruption(interruption: KeyboardInterrupt) -> int:
    """Prints a notice, and returns the exit status that a shell gives to the signal."""
    print("Interrupted.", file=sys.stderr)
    return 128 + int(getattr(interruption, "number", 2))
