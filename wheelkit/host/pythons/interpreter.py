"""Asks a Python executable what it is, and derives its wheel tags and environment markers.

`packaging` is given the interpreter's answers. It cannot be run in that interpreter, because its
current releases need Python 3.10, and `--run` takes 3.9.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging import tags

from wheelkit.archive import WheelName
from wheelkit.core.errors import UsageError
from wheelkit.host.processes import capture, last_line
from wheelkit.host.pythons import listing
from wheelkit.host.pythons.launcher import Launcher

_PROBE = Path(__file__).with_name("probe.py")
_PROBE_ANSWER = re.compile(r"^wheelkit-probe (\{.*\})$", re.MULTILINE)
# The old names of manylinux tags, by the minor version of glibc.
_LEGACY_MANYLINUX = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
_OLDEST_GLIBC_MINOR = 5
# The kernel names its own architecture, also to a 32-bit program.
_32_BIT_ARCH = {"x86_64": "i686", "aarch64": "armv7l"}


class NotPythonError(UsageError):
    """An executable did not answer as a Python 3 would."""


@dataclass(frozen=True, kw_only=True)
class Interpreter:
    executable: Path
    launcher: Launcher
    # The other fields are what probe.py prints.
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
    system: str
    system_release: str
    system_version: str
    machine: str

    @classmethod
    def probe(
        cls, executable: Path, launcher: Launcher, *, folder: Path | None, timeout: float
    ) -> Interpreter:
        """Start the executable in `folder` and ask what it is. Raises NotPythonError."""
        _, output = capture(
            launcher.command(executable, "-S", _PROBE),
            variables=launcher.variables(),
            folder=folder,
            timeout=timeout,
        )
        answer = _PROBE_ANSWER.search(output)
        if answer is None:
            raise NotPythonError(f"{executable} does not run as Python: {last_line(output)}.")
        return cls(executable=executable, launcher=launcher, **json.loads(answer[1]))

    @property
    def under_wine(self) -> bool:
        return self.launcher.wine is not None

    @property
    def arch(self) -> str:
        """The architecture as a Linux or macOS tag spells it. It is empty on Windows."""
        if self.is_64_bit:
            return self.machine
        return _32_BIT_ARCH.get(self.machine, self.machine)

    @property
    def short_version(self) -> str:
        """For example, "3.13"."""
        return f"{self.release[0]}.{self.release[1]}"

    @property
    def build_version(self) -> str:
        """For example "3.13", or "3.13t" for a free-threaded build."""
        return f"{self.short_version}t" if self.free_threaded else self.short_version

    @property
    def full_version(self) -> str:
        """The version that pip compares, such as "3.14.0" for 3.14.0rc1."""
        return ".".join(map(str, self.release))

    @property
    def abi(self) -> str:
        """For example, "cp313t"."""
        return "cp" + self.build_version.replace(".", "")

    @cached_property
    def platform_tags(self) -> list[str]:
        """The platform tags of the wheels that it can install, the most specific first."""
        if self.sys_platform == "darwin":
            return list(tags.mac_platforms(arch=self.arch))
        if self.sys_platform != "linux":
            return [re.sub(r"[-. ]", "_", self.platform).lower()]
        return [f"{policy}_{self.arch}" for policy in (*_linux_policies(self.libc), "linux")]

    @cached_property
    def wheel_tags(self) -> frozenset[str]:
        """The tags of all the wheels that it can install, if it is CPython."""
        version = self.release[:2]
        native = tags.cpython_tags(version, [self.abi], self.platform_tags)
        pure = tags.compatible_tags(version, self.abi.removesuffix("t"), self.platform_tags)
        return frozenset(str(tag) for tag in (*native, *pure))

    @property
    def markers(self) -> dict[str, str]:
        """The values of its environment markers, if it is CPython."""
        # A build from between two releases has a version such as 3.13.1+.
        version = self.version.rstrip("+")
        return {
            "implementation_name": self.implementation,
            "implementation_version": version,
            "os_name": self.os_name,
            "platform_machine": self.arch,
            "platform_python_implementation": "CPython",
            "platform_release": self.system_release,
            "platform_system": self.system,
            "platform_version": self.system_version,
            "python_full_version": version,
            "python_version": self.short_version,
            "sys_platform": self.sys_platform,
        }

    def accepts(self, name: WheelName) -> bool:
        return not self.wheel_tags.isdisjoint(tag.lower() for tag in name.tags)

    def __str__(self) -> str:
        build = "free-threaded " if self.free_threaded else ""
        return f"{self.executable} ({build}CPython {self.version}, {self.platform_tags[0]})"


def find_named(
    python: str | Path, probe: Callable[[Path], Interpreter], *, exact_build: bool
) -> Interpreter | None:
    """Find the interpreter that a user means by a path, a program's name or a version.

    `probe` raises UsageError for an unusable executable. In a search for a version, that executable
    is skipped. With `exact_build`, "3.13" does not match a free-threaded 3.13t.
    """
    version = listing.wanted_version(python)
    for executable in listing.named(python):
        if version is None:
            return probe(executable)
        with suppress(UsageError):
            interpreter = probe(executable)
            if version == interpreter.build_version:
                return interpreter
            if version == interpreter.short_version and not exact_build:
                return interpreter
    return None


def _linux_policies(libc: str) -> list[str]:
    """Return the tags, such as "manylinux_2_28", that a C library supports, the newest first.

    `libc` is a text such as "glibc 2.36", and is empty for musl.
    """
    glibc = re.match(r"glibc 2\.(\d+)", libc)
    if glibc is None:
        return ["musllinux_1_2", "musllinux_1_1"]
    policies = []
    for minor in reversed(range(_OLDEST_GLIBC_MINOR, int(glibc[1]) + 1)):
        policies.append(f"manylinux_2_{minor}")
        if minor in _LEGACY_MANYLINUX:
            policies.append(_LEGACY_MANYLINUX[minor])
    return policies
