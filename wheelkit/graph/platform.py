"""The platform that a wheel is for, and where an installer puts its files there."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass

from wheelkit.archive import InstalledPath, WheelName
from wheelkit.core.binary import Binary, Format
from wheelkit.proxy.hook import System

WINDOWS_TAGS = {"x86_64": "win_amd64", "aarch64": "win_arm64", "i686": "win32"}
# What `platform.machine()` says under each tag.
WINDOWS_MACHINES = {"win_amd64": "AMD64", "win_arm64": "ARM64", "win32": "x86"}
_WINDOWS = {tag: arch for arch, tag in WINDOWS_TAGS.items()}
_LINUX = re.compile(r"(linux|manylinux(?:\d+|_\d+_\d+)|musllinux_\d+_\d+)_(\w+)")
_SAME_MACHINE = {"armv6l": "armv7l", "armv8l": "armv7l", "i386": "i686", "i586": "i686"}
_GLIBC = re.compile(r"libc\.so\.6|ld-linux.*|ld64\.so\.\d")
UNKNOWN_PYTHON = "python3.x"


@dataclass(frozen=True)
class Platform:
    system: System
    arch: str
    # The folder that holds site-packages on Linux; `UNKNOWN_PYTHON` if the wheel serves several.
    python: str = UNKNOWN_PYTHON

    @property
    def format(self) -> Format:
        return "pe" if self.system == "windows" else "elf"

    @property
    def name(self) -> str:
        return "windows" if self.system == "windows" else "linux"

    @property
    def site(self) -> str:
        """Locations are paths in an environment whose prefix is `/prefix`."""
        return f"/prefix/{'Lib' if self.format == 'pe' else 'lib/' + self.python}/site-packages"

    def location(self, installed: InstalledPath) -> str:
        root = {
            "site": self.site,
            "scripts": "/prefix/Scripts" if self.format == "pe" else "/prefix/bin",
            "data": "/prefix",
            "headers": "/prefix/include",
        }[installed.scheme]
        return posixpath.join(root, installed.path)

    def in_site(self, location: str) -> bool:
        return (location + "/").startswith(self.site + "/")

    def runs(self, binary: Binary) -> bool:
        return (binary.format, binary.arch) == (self.format, self.arch)


def is_pure(filename: WheelName) -> bool:
    return set(filename.platform_tags) == {"any"}


def platform_of(filename: WheelName, binaries: Iterable[Binary] = ()) -> Platform | None:
    """None unless all its tags name one Linux or Windows architecture."""
    found = {_system_and_arch(tag.lower()) for tag in filename.platform_tags}
    arches = {arch for _, arch in found}
    systems = {system for system, _ in found} - {"linux"}
    if "" in arches or len(arches) != 1 or ("windows" in systems and len(found) > 1):
        return None
    system: System = "windows" if "windows" in systems else libc_of(binaries)
    if len(systems) == 1 and system != "windows":
        system = "musl" if "musl" in systems else "glibc"
    version = re.fullmatch(r"cp3(\d+)m?(t?)", ".".join(filename.abi_tags))
    return Platform(
        system, arches.pop(), f"python3.{version[1]}{version[2]}" if version else UNKNOWN_PYTHON
    )


def linked_libc(binary: Binary) -> System | None:
    """glibc's own libc.so.6 links only the loader."""
    names = [need.name for need in binary.needed]
    if any(map(_GLIBC.fullmatch, names)):
        return "glibc"
    return "musl" if any(name == "libc.so" or "musl-" in name for name in names) else None


def libc_of(binaries: Iterable[Binary]) -> System:
    """A file that links no libc says nothing, so glibc is assumed unless musl shows."""
    return "musl" if set(map(linked_libc, binaries)) - {None} == {"musl"} else "glibc"


def _system_and_arch(tag: str) -> tuple[str, str]:
    if tag in _WINDOWS:
        return "windows", _WINDOWS[tag]
    match = _LINUX.fullmatch(tag)
    if not match:
        return "", ""
    system = {"many": "glibc", "musl": "musl"}.get(match[1][:4], "linux")
    return system, _SAME_MACHINE.get(match[2], match[2])
