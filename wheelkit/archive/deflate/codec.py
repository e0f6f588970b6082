"""The deflate implementations: zlib-ng and libdeflate where installed, otherwise Python's zlib."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import zlib
else:
    try:
        from zlib_ng import zlib_ng as zlib
    except ImportError:
        import zlib

try:
    from deflate import deflate_compress as libdeflate
except ImportError:
    libdeflate = None  # type: ignore[assignment, unused-ignore]

__all__ = ["RAW", "WINDOW", "libdeflate", "zlib"]

# The `wbits` of a stream with no zlib header, as ZIP stores it.
RAW = -15
# How far back a deflate match can reach.
WINDOW = 1 << 15
