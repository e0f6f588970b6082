"""Limits on input, far above any real wheel. docs/archives.md states them."""

MEMBERS = 250_000
DIRECTORY_BYTES = 64 << 20
UNPACKED_BYTES = 64 << 30
# How many times its own size an archive may unpack to, once it unpacks to more than the next limit.
RATIO = 200
RATIO_APPLIES_ABOVE = 256 << 20
# The size and the line count of a member that is read whole, such as METADATA.
READ_BYTES = 64 << 20
LINES = 500_000
