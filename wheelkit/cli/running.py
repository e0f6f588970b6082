"""Runs a command, and turns every error into a message."""

import atexit
import gc
import io
import os
import sys
import threading
from collections.abc import Sequence

from wheelkit.cli.signals import raise_on_signals
from wheelkit.core.errors import WheelkitError
from wheelkit.report.terminal import printable

_MEMORY_TO_START = 40 << 20


def run(arguments: Sequence[str] | None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    _tune_interpreter()
    try:
        raise_on_signals()
        # Short of memory, an import fails with any error at all. This touches no page.
        bytes(_MEMORY_TO_START)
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
    except OSError as error:
        # If stdout is what failed, Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):  # the reader has gone, as with `| head`
            return 141
        subject = f"Cannot use {error.filename}" if error.filename else "Cannot write the results"
        print(f"error: {printable(subject)}: {error.strerror}.", file=sys.stderr)
        return 2
    return status


def _tune_interpreter() -> None:
    # Large tables make many objects and few cycles; the default would rescan them often.
    gc.set_threshold(100_000)
    # Collecting every class and module at exit would be a tenth of a short run.
    atexit.register(gc.freeze)
    # A thread that inflates or hashes needs the GIL between chunks, and would wait 5 ms for it.
    sys.setswitchinterval(0.0002)
    # The default follows `ulimit -s`, which can be more than a limited address space holds.
    threading.stack_size(1 << 20)
