"""glibc keeps large freed blocks for each thread, which can double the peak."""

import ctypes
import sys

_M_MMAP_THRESHOLD = -3


def return_large_blocks() -> None:
    """From now on, each is a mapping of its own, which goes back to the system when freed."""
    if sys.platform == "linux" and (configure := getattr(ctypes.CDLL(None), "mallopt", None)):
        configure(_M_MMAP_THRESHOLD, 3 << 20)
