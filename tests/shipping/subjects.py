"""Wheels that cannot be imported until they are repaired."""

from dataclasses import dataclass
from pathlib import Path

from tests.real.requirements import requirement_sites
from tests.support import fakes
from tests.support.interpreters import python_for
from tests.support.processes import Outcome
from tests.support.published import published_wheel
from tests.support.targets import HOST, LINUX, WINDOWS
from tests.support.wheels import unpack

_PUBLISHED = {
    LINUX: ("tensorrt-cu12-bindings", "tensorrt_bindings"),
    WINDOWS: ("cumm-cu126", "cumm.tensorview"),
}


@dataclass(frozen=True)
class Subject:
    wheel: Path
    module: str
    requirements: list[Path]

    def assert_repaired_by(self, repaired: Path, scratch: Path) -> None:
        assert "ImportError" in self._import(self.wheel, scratch / "stock-site").stderr
        assert self._import(repaired, scratch / "site").lines[-1] == "imported"

    def _import(self, wheel: Path, site: Path) -> Outcome:
        code = f"import {self.module}; print('imported')"
        return python_for(HOST).run(code, unpack(wheel, site), *self.requirements)


def real_wheel(folder: Path) -> Subject:
    """A published wheel for this host. None is pinned for Arm, which gets a compiled fixture."""
    if HOST not in _PUBLISHED:
        return Subject(fixture_wheel(folder), "pkg", [])
    name, module = _PUBLISHED[HOST]
    return Subject(published_wheel(name, HOST), module, requirement_sites(name, HOST))


def fixture_wheel(folder: Path, **options) -> Path:
    return fakes.package(folder, HOST, fakes.cublas_caller(HOST), **options)
