"""Backends tag a wheel `any` when its libraries and programs are only package data."""

import posixpath
import re
from pathlib import Path

from wheelkit.archive import Wheel
from wheelkit.formats import sniff


def holds_binaries(wheel: Wheel, scratch: Path) -> bool:
    if any(re.search(r"\.so(\.\d+)*$", name) for name in wheel.members):
        return True
    if not any(_may_be_program(wheel, name) for name in wheel.members):
        return False
    return bool(wheel.unpack(scratch, lambda _, head: sniff(head) == "elf", verify=False))


def _may_be_program(wheel: Wheel, name: str) -> bool:
    """Spares most pure wheels a pass over their members."""
    if name.endswith(("/", ".py")) or name.startswith(f"{wheel.dist_info}/"):
        return False
    return "." not in posixpath.basename(name) or bool(wheel.members[name].mode & 0o111)
