"""What a manylinux or musllinux tag spells out."""

import re
from typing import NamedTuple

_TAG = re.compile(r"(manylinux|musllinux)(?:_(\d+)_(\d+)|(1|2010|2014))(?:_(\w+))?", re.ASCII)
_LEGACY_GLIBC = {"1": (2, 5), "2010": (2, 12), "2014": (2, 17)}


class LinuxTag(NamedTuple):
    family: str
    libc_version: tuple[int, int]
    # Empty if the text had none.
    arch: str


def parse_tag(text: str) -> LinuxTag | None:
    match = _TAG.fullmatch(text.lower())
    if not match or (match[4] and match[1] == "musllinux"):
        return None
    version = _LEGACY_GLIBC[match[4]] if match[4] else (int(match[2]), int(match[3]))
    return LinuxTag(match[1], version, match[5] or "")
