"""Runs a command, and turns every error into a message."""

import io
import os
import sys
from collections.abc import Sequence

from wheelkit.cli.signals import raise_on_signals
from wheelkit.cli.tuning import tune_process
from wheelkit.core.errors import WheelkitError
from wheelkit.report.terminal import printable


def run(arguments: Sequence[str] | None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    tune_process()
    try:
        raise_on_signals()
        from wheelkit.cli.parser import parse

        parsed = parse(arguments)
        status: int = parsed.carry_out(parsed)
        sys.stdout.flush()
    except WheelkitError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return error.exit_code
    except MemoryError:
        print(
            "error: Out of memory. Allow more, or use fewer threads with --jobs.", file=sys.stderr
        )
        return 2
    except ImportError as error:
        cause = f"wheelkit cannot load one of its modules: {printable(str(error))}."
        print(f"error: {cause} Install it again, or allow more memory.", file=sys.stderr)
        return 2
    except OSError as error:
        # If stdout is what failed, Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):  # the reader has gone, as with `| head`
            return 141
        subject = f"Cannot use {error.filename}" if error.filename else "Cannot write the results"
        print(f"error: {printable(subject)}: {error.strerror}.", file=sys.stderr)
        return 2
    return status
