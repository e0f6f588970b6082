"""Small wheels, and the modules and libraries that most of them hold."""

from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from tests.support.compilers import extension, library
from tests.support.repairing import repair
from tests.support.targets import LINUX, WINDOWS, Target
from tests.support.wheels import Content, build_wheel, read_members

BOTH = (LINUX, WINDOWS)
DEP = "EXPORT int dep(void) { return 1; }"
USES_DEP = "IMPORT int dep(void); EXPORT int run(void) { return dep(); }"
NOTHING = "EXPORT int run(void) { return 1; }"
BESIDE = ["-Wl,-rpath,$ORIGIN"]


class Wheels:
    """Builds each wheel in a folder of its own."""

    def __init__(self, root: Path) -> None:
        self._folders = (root / f"wheel{number}" for number in count())

    def folder(self) -> Path:
        return next(self._folders)

    def of(self, target: Target | str, files: Mapping[str, Content], *metadata: str) -> Path:
        return build_wheel(self.folder(), target, files, metadata=metadata)

    def package(
        self,
        target: Target | str,
        *binaries: Path,
        init: str = "",
        files: Mapping[str, Content] | None = None,
        metadata: Sequence[str] = (),
    ) -> Path:
        members = {"pkg/__init__.py": init} | {f"pkg/{each.name}": each for each in binaries}
        return self.of(target, members | dict(files or {}), *metadata)

    def pure(self, *metadata: str, files: Mapping[str, Content] | None = None) -> Path:
        return self.package("py3-none-any", files=files, metadata=metadata)

    def edited(self, wheel: Path, changes: Mapping[str, Content | None]) -> Path:
        """With members replaced or removed, and a new RECORD."""
        members = {k: v for k, v in (read_members(wheel) | changes).items() if v is not None}
        return self.of(wheel.stem.split("-", 2)[2], members_without_record(members))

    def renamed(self, wheel: Path, name: str) -> Path:
        folder = self.folder()
        folder.mkdir()
        (folder / name).write_bytes(wheel.read_bytes())
        return folder / name

    def repaired(self, wheel: Path, **options: object) -> Path:
        return repair(wheel, self.folder(), **options).wheel


def members_without_record(members: Mapping[str, Content]) -> dict[str, Content]:
    return {name: each for name, each in members.items() if not name.endswith("/RECORD")}


def dep(target: Target, source: str = DEP, name: str = "", **options) -> Path:
    return library(target, name or target.library_name("dep"), source, **options)


def dep_user(target: Target, provider: Path | None = None, **options) -> Path:
    """A module that needs `dep`, and looks for it beside itself."""
    options.setdefault("ldflags", target.pick(elf=BESIDE, pe=[]))
    return extension(target, USES_DEP, links=[provider or dep(target)], **options)


def plain(target: Target, **options) -> Path:
    return extension(target, NOTHING, **options)
