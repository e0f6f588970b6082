"""Runs a command, and turns every error into a message."""

import io
import os
import sys
from collections.abc import Sequence

from wheelkit.cli.signals import raise_on_signals
from wheelkit.cli.tuning import tune_process
from wheelkit.core.errors import WheelkitError
from wheelkit.report.terminal import printable


def run(arguments: Sequence[str]) -> int:
    _prepare_streams()
    tune_process()
    try:
        raise_on_signals()
        # This imports most of wheelkit, so its errors have to be caught too.
        from wheelkit.cli.parser import parse

        parsed = parse(arguments)
        status: int = parsed.carry_out(parsed)
        sys.stdout.flush()
    except WheelkitError as error:
        _print_error(str(error))
        return error.exit_code
    except MemoryError:
        _print_error("Out of memory. Allow more, or use fewer threads with --jobs.")
        return 2
    except ImportError as error:
        cause = f"wheelkit cannot load one of its modules: {error}."
        _print_error(f"{cause} Install it again, or allow more memory.")
        return 2
    except OSError as error:
        return _report_system_error(error)
    return status


def _prepare_streams() -> None:
    # A stream that the caller has closed, as `>&-` does, is None.
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: PTH123, SIM115
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: PTH123, SIM115
    original = sys.__stdout__
    if original and original is sys.stdout and isinstance(original.buffer, io.RawIOBase):
        # With PYTHONUNBUFFERED set, Python drops in silence what a full disk does not take.
        buffered = io.BufferedWriter(original.buffer)
        sys.stdout = io.TextIOWrapper(buffered, original.encoding, line_buffering=True)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _report_system_error(error: OSError) -> int:
    """Prints an error that the command has not expected, and returns the exit status."""
    # If stdout is what failed, Python would complain again as it exits.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if isinstance(error, BrokenPipeError):
        # The reader has gone, as with `| head`. This is the status that a shell gives to SIGPIPE.
        return 141
    subject = f"Cannot use {error.filename}" if error.filename else "Cannot write the results"
    _print_error(f"{subject}: {error.strerror}.")
    return 2


def _print_error(message: str) -> None:
    print(f"error: {printable(message)}", file=sys.stderr)
