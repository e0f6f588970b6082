"""A split wheel and its companions, read as the one wheel that they install.

`--split` moves some files of a main wheel into further wheels, its "companions".
"""

from collections.abc import Callable, Sequence
from pathlib import Path

from wheelkit.archive.problems import Problem
from wheelkit.archive.wheel.compose import in_data_of
from wheelkit.archive.wheel.reader import Wheel
from wheelkit.core.errors import BadWheelError
from wheelkit.core.names import canonicalize_name


class JoinedWheel(Wheel):
    """A main wheel together with the members of its companions.

    It can be read and unpacked, but not written. The caller must close the wheels that it passed.
    """

    is_joined = True

    def __init__(self, main: Wheel, companions: Sequence[Wheel]) -> None:
        # This takes over all that has been read of the main wheel, which `Wheel` would read again.
        vars(self).update(vars(main))
        self.parts = [main, *companions]
        members = dict(main.members)
        # For each member of a companion, that wheel and the member's name there.
        self._elsewhere: dict[str, tuple[Wheel, str]] = {}
        for companion in companions:
            for own_name, member in companion.members.items():
                if own_name.startswith(f"{companion.dist_info}/"):
                    continue
                name = in_data_of(main.dist_info, own_name)
                if name in members:
                    cause = f"{companion.path.name} and another split wheel both hold {name}."
                    raise BadWheelError(cause, "Use only wheels from one run of --split.")
                members[name] = member._replace(name=name)
                self._elsewhere[name] = companion, own_name
        self.members = members

        version = main.filename.version
        pins = {
            f"{canonicalize_name(part.filename.distribution)}=={version}" for part in companions
        }
        self.requirements = tuple(text for text in main.requirements if text not in pins)

    def read(self, name: str) -> bytes:
        wheel, own_name = self._elsewhere.get(name, (self.parts[0], name))
        return wheel.read(own_name)

    def unpack(
        self,
        scratch: Path,
        wanted: Callable[[str, bytes], bool],
        *,
        jobs: int | None = None,
        verify: bool = True,
        progress: Callable[[int], None] | None = None,
        problems: list[Problem] | None = None,
        meanwhile: Callable[[], object] | None = None,
    ) -> dict[str, Path]:
        main, *companions = self.parts
        files = main.unpack(
            scratch,
            wanted,
            jobs=jobs,
            verify=verify,
            progress=progress,
            problems=problems,
            meanwhile=meanwhile,
        )
        for companion in companions:
            unpacked = companion.unpack(scratch, wanted, jobs=jobs, verify=verify)
            for own_name, file in unpacked.items():
                files[in_data_of(main.dist_info, own_name)] = file
        return files

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    @property
    def files(self) -> list[Path]:
        return [part.path for part in self.parts]
