"""Finds ELF files in a wheel that is tagged `any`.

Backends give that tag to a wheel whose libraries and programs are only package data.
"""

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
    """Whether the name and mode suggest a program. Asking spares reading most pure wheels."""
    if name.endswith(("/", ".py")) or name.startswith(f"{wheel.dist_info}/"):
        return False
    has_extension = "." in posixpath.basename(name)
    is_executable = bool(wheel.members[name].mode & 0o111)
    return is_executable or not has_extension
