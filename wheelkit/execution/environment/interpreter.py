"""A Python interpreter, and which wheels and requirements apply to it."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from wheelkit.analysis import Platform
from wheelkit.archive import Wheel, WheelName
from wheelkit.archive.wheel.metadata import field_values
from wheelkit.core.errors import UsageError
from wheelkit.execution.environment.launcher import Launcher
from wheelkit.execution.process import capture, last_line
from wheelkit.platforms import platform_for_tags

_PROBE = Path(__file__).parents[1] / "child" / "probe.py"
# Wine's first start sets up its prefix.
START_SECONDS = 300
_OLDEST = (3, 9)
_LEGACY_MANYLINUX = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
_32_BIT = {"x86_64": "i686", "aarch64": "armv7l"}


@dataclass(frozen=True, kw_only=True)
class Interpreter:
    executable: Path
    launcher: Launcher
    # The rest is what child/probe.py prints.
    implementation: str
    version: str
    release: list[int]
    free_threaded: bool
    os_name: str
    has_signals: bool
    sys_platform: str
    platform: str
    is_64_bit: bool
    libc: str
    uname: list[str]

    @classmethod
    def probe(cls, executable: Path, scratch: Path) -> Interpreter:
        launcher = Launcher.for_executable(executable)
        _, output = capture(
            launcher.command(executable, "-S", _PROBE),
            variables=launcher.variables(),
            folder=scratch,
            timeout=START_SECONDS,
        )
        fix = "--run needs CPython 3.9 or later. Name one with --python."
        answer = re.search(r"^wheelkit-probe (\{.*\})$", output, re.MULTILINE)
        if answer is None:
            raise UsageError(f"{executable} does not run as Python: {last_line(output)}.", fix)
        found = cls(executable=executable, launcher=launcher, **json.loads(answer[1]))
        if found.implementation != "cpython" or tuple(found.release) < _OLDEST:
            raise UsageError(f"{executable} is {found.implementation} {found.version}.", fix)
        return found

    @cached_property
    def target(self) -> Platform:
        folder = f"python{self.short_version}{'t' * self.free_threaded}"
        return platform_for_tags(self.platform_tags[:1], folder)

    @property
    def under_wine(self) -> bool:
        return self.launcher.wine is not None

    @property
    def arch(self) -> str:
        machine = self.uname[4]
        return machine if self.is_64_bit else _32_BIT.get(machine, machine)

    @property
    def short_version(self) -> str:
        return f"{self.release[0]}.{self.release[1]}"

    @property
    def full_version(self) -> str:
        """Without a pre-release's suffix, as pip compares it."""
        return ".".join(map(str, self.release))

    @property
    def abi(self) -> str:
        return f"cp{self.release[0]}{self.release[1]}{'t' if self.free_threaded else ''}"

    @cached_property
    def platform_tags(self) -> list[str]:
        """The most specific first."""
        if self.sys_platform == "darwin":
            return list(tags.mac_platforms(arch=self.arch))
        if self.sys_platform != "linux":
            return [re.sub(r"[-. ]", "_", self.platform).lower()]
        names = ["musllinux_1_2", "musllinux_1_1"]
        if glibc := re.match(r"glibc 2\.(\d+)", self.libc):
            names = [
                name
                for minor in range(int(glibc[1]), 4, -1)
                for name in (f"manylinux_2_{minor}", _LEGACY_MANYLINUX.get(minor))
                if name
            ]
        return [f"{name}_{self.arch}" for name in (*names, "linux")]

    @cached_property
    def _tags(self) -> frozenset[str]:
        version, platforms = self.release[:2], self.platform_tags
        own = tags.cpython_tags(version, [self.abi], platforms)
        pure = tags.compatible_tags(version, self.abi.removesuffix("t"), platforms)
        return frozenset(map(str, (*own, *pure)))

    @property
    def markers(self) -> dict[str, str]:
        return {
            "implementation_name": self.implementation,
            "implementation_version": self.version.rstrip("+"),
            "os_name": self.os_name,
            "platform_machine": self.arch or self.target.markers.get("platform_machine", ""),
            "platform_python_implementation": "CPython",
            "platform_release": self.uname[2],
            "platform_system": self.uname[0],
            "platform_version": self.uname[3],
            "python_full_version": self.version.rstrip("+"),
            "python_version": self.short_version,
            "sys_platform": self.sys_platform,
        }

    def accepts(self, name: WheelName) -> bool:
        return not self._tags.isdisjoint(tag.lower() for tag in name.tags)

    def misfit(self, wheel: Wheel) -> str | None:
        """What the wheel needs that this interpreter is not, or None if it can be installed."""
        if not self.accepts(wheel.filename):
            return f"is for {wheel.filename.joined_tags}"
        for required in field_values(wheel.metadata, "Requires-Python"):
            try:
                if not SpecifierSet(required).contains(self.full_version):
                    return f"requires Python {required}"
            except InvalidSpecifier:
                continue  # pip ignores it too
        return None

    def __str__(self) -> str:
        build = "free-threaded " if self.free_threaded else ""
        return f"{self.executable} ({build}CPython {self.version}, {self.platform_tags[0]})"
