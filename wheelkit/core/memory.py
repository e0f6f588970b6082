"""glibc keeps large freed blocks for each thread, which multiplies the peak by the threads."""

import ctypes
import sys

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8


def return_large_blocks() -> None:
    """From now on, each is a mapping of its own, which goes back to the system when freed."""
    _configure(_M_MMAP_THRESHOLD, 3 << 20)


def share_one_heap() -> None:
    """From now on, new threads reuse what others have freed."""
    _configure(_M_ARENA_MAX, 1)


def _configure(parameter: int, value: int) -> None:
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(parameter, value)
