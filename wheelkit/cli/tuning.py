"""Tunes the process for wheelkit's work. The Python API leaves its caller's process alone."""

import ctypes
import gc
import sys
import threading

# These are the numbers of three settings of glibc's `mallopt`.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8


def tune_process() -> None:
    _tune_interpreter()
    if sys.platform == "linux":
        _tune_malloc()


def _tune_interpreter() -> None:
    # Planning makes many objects and frees few; the default would rescan them often.
    gc.set_threshold(700_000, 1)
    # A thread that inflates needs the GIL for a moment a dozen times in each chunk. While another
    # runs Python code, it would wait 5 ms each time.
    sys.setswitchinterval(0.00001)
    # The default follows `ulimit -s`, which can be more than a limited address space holds.
    threading.stack_size(1 << 20)


def _tune_malloc() -> None:
    """glibc keeps large freed blocks for each thread, which multiplies the peak by the threads."""
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None)
    if mallopt is None:  # musl has no such function.
        return
    # A large block becomes a mapping of its own, which goes back to the system when it is freed.
    mallopt(_M_MMAP_THRESHOLD, 3 << 20)
    # The heap would otherwise shrink and grow again for each chunk that is inflated.
    mallopt(_M_TRIM_THRESHOLD, 6 << 20)
    # All threads share one heap, so each can reuse what another has freed.
    mallopt(_M_ARENA_MAX, 1)
