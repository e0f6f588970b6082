"""The platforms that fixtures are built for."""

import platform
import sys
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    name: str
    arch: str
    triple: str
    wheel_platform: str

    def __str__(self) -> str:
        return self.name

    @property
    def is_windows(self) -> bool:
        return "windows" in self.triple

    @property
    def module_suffix(self) -> str:
        return ".pyd" if self.is_windows else ".abi3.so"

    def pick(self, *, elf, pe):
        """Whichever value belongs to this target's binary format."""
        return pe if self.is_windows else elf

    def library_name(self, stem: str) -> str:
        return self.pick(elf=f"lib{stem}.so.1", pe=f"{stem}.dll")


LINUX = Target("linux", "x86_64", "x86_64-linux-gnu.2.17", "manylinux_2_28_x86_64")
LINUX_ARM = Target("linux-arm", "aarch64", "aarch64-linux-gnu.2.17", "manylinux_2_28_aarch64")
MUSL = Target("musl", "x86_64", "x86_64-linux-musl", "musllinux_1_2_x86_64")
WINDOWS = Target("windows", "x86_64", "x86_64-windows-msvc", "win_amd64")
WINDOWS_X86 = Target("windows-x86", "x86", "x86-windows-msvc", "win32")
WINDOWS_ARM = Target("windows-arm", "aarch64", "aarch64-windows-msvc", "win_arm64")

_ON_ARM = platform.machine().lower() in ("aarch64", "arm64")
if sys.platform == "win32":
    HOST = WINDOWS_ARM if _ON_ARM else WINDOWS
else:
    HOST = LINUX_ARM if _ON_ARM else LINUX

# The targets whose CPython this host can run.
PYTHON_TARGETS = (LINUX, WINDOWS) if HOST == LINUX else (HOST,)
