"""Limits on input, far above any real wheel. docs/archives.md states them."""

MEMBERS = 250_000
DIRECTORY_BYTES = 64 << 20
UNPACKED_BYTES = 64 << 30
RATIO = 200
RATIO_APPLIES_ABOVE = 256 << 20
READ_BYTES = 64 << 20
LINES = 500_000
