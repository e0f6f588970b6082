"""Chooses and fetches what a wheel requires, usually without the wheels of GPU libraries.

pip cannot do this alone: it has no way to leave out a requirement's requirement, and it evaluates
markers for the interpreter that it runs in.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from resolvelib import (
    AbstractProvider,
    BaseReporter,
    ResolutionImpossible,
    ResolutionTooDeep,
    Resolver,
)

from wheelkit.archive import Wheel, open_wheel
from wheelkit.catalog import Catalog
from wheelkit.core.errors import BadWheelError
from wheelkit.core.wording import listed
from wheelkit.execution.environment.downloads import InstallError, build, download
from wheelkit.execution.environment.interpreter import Interpreter

# Each version tried is a download.
_MOST_VERSIONS = 12
_MOST_ROUNDS = 2000

# A distribution's name and extras.
Key = tuple[str, frozenset[str]]


@dataclass(frozen=True)
class Candidate:
    name: str
    version: Version
    path: Path
    requirements: tuple[str, ...]
    extras: frozenset[str] = frozenset()

    @classmethod
    def of(cls, wheel: Wheel) -> Candidate:
        try:
            version = Version(wheel.filename.version)
        except InvalidVersion:
            raise InstallError(f"{wheel.path.name} has an invalid version") from None
        return cls(
            canonicalize_name(wheel.filename.distribution), version, wheel.path, wheel.requirements
        )


def wheels_to_install(
    wheel: Wheel, interpreter: Interpreter, catalog: Catalog, scratch: Path, extra: str | None
) -> list[Path]:
    """With an extra, nothing is left out. The wheel itself comes last, so that its files win."""
    root = Candidate.of(wheel)
    provider = _Provider(root, interpreter, None if extra else catalog, scratch)
    resolver = Resolver(provider, BaseReporter[Requirement, Candidate, Key]())
    try:
        wanted = Requirement(f"{root.name}[{extra}]" if extra else root.name)
        chosen = resolver.resolve([wanted], _MOST_ROUNDS).mapping.values()
    except InvalidRequirement:
        raise InstallError(f"{root.name} is not a valid name") from None
    except ResolutionTooDeep:
        raise InstallError("no versions of the requirements were found that agree") from None
    except ResolutionImpossible as error:
        wants = [f"{(by or root).name} requires {wanted}" for wanted, by in error.causes if by]
        failures = [
            provider.failures.get(canonicalize_name(wanted.name)) for wanted, _ in error.causes
        ]
        cause = next(filter(None, failures), "no version satisfies that")
        raise InstallError(f"{listed(wants)}, but {cause}") from None
    return [*sorted({each.path for each in chosen} - {root.path}), *wheel.files]


class _Provider(AbstractProvider[Requirement, Candidate, Key]):
    def __init__(
        self, root: Candidate, interpreter: Interpreter, catalog: Catalog | None, scratch: Path
    ) -> None:
        """The wheels of the catalog's GPU libraries are left out."""
        self._interpreter = interpreter
        self._catalog = catalog
        self._scratch = scratch
        self._fetched: dict[str, list[Candidate]] = defaultdict(list, {root.name: [root]})
        # A distribution with one of these has no other version.
        self._fixed = {root.name}
        self._exhausted: set[str] = set()
        self.failures: dict[str, str] = {}

    def identify(self, requirement_or_candidate: Requirement | Candidate) -> Key:
        item = requirement_or_candidate
        return canonicalize_name(item.name), frozenset(map(canonicalize_name, item.extras))

    def get_preference(self, identifier: Key, *_: object, **__: object) -> str:
        return identifier[0]

    def is_satisfied_by(self, requirement: Requirement, candidate: Candidate) -> bool:
        return requirement.specifier.contains(candidate.version, prereleases=True)

    def find_matches(
        self,
        identifier: Key,
        requirements: Mapping[Key, Iterator[Requirement]],
        incompatibilities: Mapping[Key, Iterator[Candidate]],
    ) -> Callable[[], Iterable[Candidate]]:
        name, extras = identifier
        allowed = SpecifierSet()
        for key in {identifier, (name, frozenset[str]())}:
            for requirement in requirements.get(key, ()):
                allowed &= requirement.specifier
        rejected = {candidate.version for candidate in incompatibilities[identifier]}
        return lambda: (
            replace(candidate, extras=extras)
            for candidate in islice(self._versions(name, allowed), _MOST_VERSIONS)
            if candidate.version not in rejected
        )

    def get_dependencies(self, candidate: Candidate) -> list[Requirement]:
        needs = [need for need in self._requirements(candidate) if not self._is_for_gpu(need)]
        new = {
            canonicalize_name(need.name): need
            for need in needs
            if not self._fetched[canonicalize_name(need.name)]
        }
        for name, need in new.items():
            if need.url:
                self._keep([build(need.url, self._interpreter, self._scratch)])
                self._fixed.add(name)
        together = [f"{name}{need.specifier}" for name, need in new.items() if not need.url]
        if len(together) > 1:
            # This only saves starts of pip: what it misses is asked for singly.
            with suppress(InstallError):
                self._keep(download(together, self._interpreter, self._scratch))
        if candidate.extras:
            needs.append(Requirement(f"{candidate.name}=={candidate.version}"))
        return needs

    def _requirements(self, candidate: Candidate) -> Iterator[Requirement]:
        settings = [{**self._interpreter.markers, "extra": e} for e in candidate.extras or [""]]
        for text in candidate.requirements:
            try:
                need = Requirement(text)
                applies = not need.marker or any(map(need.marker.evaluate, settings))
            except (InvalidRequirement, UndefinedComparison, UndefinedEnvironmentName):
                raise InstallError(
                    f"{candidate.path.name} has the invalid requirement {text!r}"
                ) from None
            if applies:
                need.marker = None
                yield need

    def _is_for_gpu(self, requirement: Requirement) -> bool:
        supplied = self._catalog.supplied_by(requirement) if self._catalog else ()
        return any(library.in_group("gpu") for library in supplied)

    def _versions(self, name: str, allowed: SpecifierSet) -> Iterator[Candidate]:
        """Those at hand, and then pip's best choice among the rest, one at a time."""
        given: list[Version] = []

        def at_hand() -> Candidate | None:
            fitting = (c for c in self._fetched[name] if allowed.contains(c.version, True))
            fresh = (each for each in fitting if each.version not in given)
            return max(fresh, key=lambda each: each.version, default=None)

        while True:
            rest = allowed & ",".join(f"!={version}" for version in given)
            request = f"{name}{rest}"
            if not at_hand() and name not in self._fixed and request not in self._exhausted:
                self._exhausted.add(request)
                try:
                    self._keep(download([request], self._interpreter, self._scratch))
                except InstallError as error:
                    if not given:
                        self.failures[name] = str(error)
            if (candidate := at_hand()) is None:
                return
            given.append(candidate.version)
            yield candidate

    def _keep(self, paths: Sequence[Path]) -> None:
        for path in paths:
            try:
                with open_wheel(path) as wheel:
                    candidate = Candidate.of(wheel)
            except BadWheelError as error:
                raise InstallError(error.message.rstrip(".")) from error
            self._fetched[candidate.name].append(candidate)
