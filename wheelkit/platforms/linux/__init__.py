"""Linux, with glibc or musl. `platform.py` lists its parts."""

TAG_PREFIXES = ("linux", "manylinux", "musllinux")
