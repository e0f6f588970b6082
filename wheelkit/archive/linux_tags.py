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
    """Parses a tag such as "manylinux_2_28_x86_64" or "manylinux2014". Any other gives None."""
    match = _TAG.fullmatch(text.lower())
    if not match:
        return None
    family, major, minor, legacy_name, arch = match.groups(default="")
    if not legacy_name:
        return LinuxTag(family, (int(major), int(minor)), arch)
    if family == "musllinux":
        return None
    return LinuxTag(family, _LEGACY_GLIBC[legacy_name], arch)
