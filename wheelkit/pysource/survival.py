"""Whether any of a package's code may survive a failure, such as that of an import.

Code that survives has usually chosen another path, so the failure must go on happening. Where the
source does not show what becomes of a failure, it counts as survived.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from wheelkit.pysource import texts
from wheelkit.pysource.doubts import Doubts
from wheelkit.pysource.events import MODULE_FAILS, Event, Handler, outcome_of
from wheelkit.pysource.import_graph import Folders, ImportGraph, lineage
from wheelkit.pysource.sources import Site, Sources
from wheelkit.pysource.walk import Function

Errors = frozenset[str]
# Calls are followed by name, so in a large package they soon lead everywhere. A failure that
# reaches too many functions counts as survived. The search for dead ends has a limit too.
_MOST_FUNCTIONS, _MOST_DEAD_ENDS = 100, 30


class Survivor(NamedTuple):
    member: str
    # 0 if it is not known, as in an extension module.
    line: int
    # The code may only be about this failure: what it imports is unknown, or cannot be read.
    is_possible: bool = False
    is_unread: bool = False

    def __str__(self) -> str:
        if self.is_unread:
            return (
                f"{self.member}:{self.line} cannot be read as Python, and may handle that failure"
            )
        place = f"{self.member}:{self.line}" if self.line else self.member
        return f"{place} may handle that failure"


class _Failure(NamedTuple):
    """A file's import, or a call of one of its functions, that raises."""

    member: str
    function: Function | None
    errors: Errors
    is_possible: bool = False


class Survival:
    def __init__(self, sources: Sources, graph: ImportGraph) -> None:
        self._sources, self._graph, self._packages = sources, graph, sources.packages
        self._doubts = Doubts(sources, graph)
        self._top_level_sources = sources.by_module.keys() & graph.top_level
        self._survivors: dict[str, Survivor | None] = {}
        self._startups: dict[str, _Startup] = {}
        # Failures that are known to end every path that they lead to.
        self._unsurvived: set[_Failure] = set()

    def of_import(self, member: str) -> Survivor | None:
        """The code that may survive if this extension module cannot be imported."""
        if member not in self._survivors:
            self._survivors[member] = self._survivor_of_import(member)
        return self._survivors[member]

    def _survivor_of_import(self, member: str) -> Survivor | None:
        module = self._packages.module_name(member)
        first = self._startup_of(self._top_of(member)).first_import(module)
        if isinstance(first, Survivor):
            return first
        # If its own package is sure to fail with it, only another package can survive.
        failure = (
            self._failure_of_package(member) if first else _Failure(member, None, MODULE_FAILS)
        )
        return self._search([failure], [failure], module, self._failed_packages([failure]))

    def _failed_packages(self, failures: list[_Failure]) -> Folders:
        """The top-level packages whose own import is among the failures.

        None of their other files can run, so those need not be read. In torch they are thousands.
        """
        folders = []
        for member, function, *_ in failures:
            is_top_level = self._packages.module_name(member) in self._top_level_sources
            if function is None and is_top_level and member.endswith("/__init__.py"):
                folders.append(member.removesuffix("__init__.py"))
        return tuple(dict.fromkeys(folders))

    def _failure_of_package(self, member: str) -> _Failure:
        return _Failure(self._sources.by_module[self._top_of(member)], None, MODULE_FAILS)

    def is_insisted_on(self, member: str) -> bool:
        """Whether a file cannot be imported without it, and the package does not try it first."""
        module = self._packages.module_name(member)
        if isinstance(self._startup_of(self._top_of(member)).first_import(module), Survivor):
            return False
        sites = (site for site in self._graph.importers(member) if site.function is None)
        return any(outcome_of(site.event, MODULE_FAILS).survivor is None for site in sites)

    def fails_with(self, member: str, module: str) -> bool:
        """Whether the member's top-level package is sure to import the module, with no handler."""
        return self._startup_of(self._top_of(member)).first_import(module) is True

    def is_essential(self, module: str) -> bool:
        """Whether any top-level package is sure to import the module, with no handler."""
        tops = self._graph.top_level
        return any(self._startup_of(top).first_import(module) is True for top in tops)

    def of_events(self, sites: Iterable[Site], errors: Errors) -> Survivor | None:
        """The code that may survive if any of these events raises."""
        failures, sure = [], []
        for site in sites:
            outcome = _outcome(site, errors, is_possible=False)
            if isinstance(outcome, Survivor):
                return outcome
            failures.append(outcome)
            # Without parameters, one call of a function does what another does.
            if site.function and not site.function.parameters:
                sure.append(outcome)
        return self._search(failures, sure, skipped=self._failed_packages(failures))

    def _top_of(self, member: str) -> str:
        module = self._packages.module_name(member)
        return next((name for name in lineage(module) if name in self._graph.top_level), module)

    def _startup_of(self, top: str) -> "_Startup":
        if top not in self._startups:
            self._startups[top] = _Startup(self._sources, top)
        return self._startups[top]

    def _search(
        self,
        failures: list[_Failure],
        sure: list[_Failure],
        module: str = "",
        skipped: Folders = (),
    ) -> Survivor | None:
        """Follows failures up to whatever imports or calls the code that fails.

        Those that are `sure` happen whenever their code runs. `module` is the one at fault, if any.
        No code in the `skipped` folders can run.
        """
        seen, possible = set(failures), None
        dead_ends: dict[str, list[Site]] | None = None
        functions = 0
        for failure in failures:
            functions += failure.function is not None
            if failure.function and functions > _MOST_FUNCTIONS:
                line = failure.function.statement.line
                possible = possible or Survivor(failure.member, line, is_possible=True)
                continue
            if failure in self._unsurvived:
                continue
            for site, is_possible in self._users(failure, skipped):
                outcome = _outcome(site, failure.errors, is_possible or failure.is_possible)
                # No code of a package runs if its own import has failed by then.
                if module and self.fails_with(site.member, module):
                    outcome = self._failure_of_package(site.member)
                if isinstance(outcome, _Failure):
                    if outcome not in seen:
                        seen.add(outcome)
                        failures.append(outcome)
                    continue
                if dead_ends is None:
                    dead_ends = self._dead_ends(sure, skipped)
                if any(_is_after(site, end) for end in dead_ends.get(site.member, ())):
                    continue
                if not outcome.is_possible:
                    return outcome
                possible = possible or outcome
        if module and self.is_essential(module):
            return possible
        possible = possible or self._doubt(failures)
        if dead_ends is None and possible is None:
            self._unsurvived |= seen
        return possible

    def _doubt(self, failures: list[_Failure]) -> Survivor | None:
        """None if the failure ends the import of a top-level package, before other code runs."""
        at_import = (each for each in failures if each.function is None and not each.is_possible)
        modules = {self._packages.module_name(each.member) for each in at_import}
        if not modules.isdisjoint(self._top_level_sources):
            return None
        for member, function, *_ in (each for each in failures if each not in self._unsurvived):
            if function:
                place = self._doubts.about_function(member, function)
            else:
                place = self._doubts.about_module(member)
            if place:
                return Survivor(*place, is_possible=True)
        return None

    def _dead_ends(self, sure: list[_Failure], skipped: Folders) -> dict[str, list[Site]]:
        """By file, the first statement of each function, and of the file, that is sure to raise."""
        failures, ends = list(sure), dict[tuple[str, Function | None], Site]()
        for failure in islice(failures, _MOST_DEAD_ENDS):
            for site, is_possible in self._users(failure, skipped):
                outcome = _outcome(site, failure.errors, is_possible)
                event, key = site.event, (site.member, site.function)
                is_sure = event.is_certain and not is_possible and not event.caller
                if is_sure and isinstance(outcome, _Failure) and _has_one_meaning(event):
                    failures += [] if key in ends else [outcome]
                    ends[key] = min(site, ends.get(key, site), key=lambda each: each.event.line)
        by_member = defaultdict(list)
        for site in ends.values():
            by_member[site.member].append(site)
        return by_member

    def _users(self, failure: _Failure, skipped: Folders) -> Iterator[tuple[Site, bool]]:
        """Each with whether it only may be one."""
        member, function = failure.member, failure.function
        if function and function.name != "__getattr__":
            for site in self._graph.callers(function.name, skipped):
                # A call that was followed is among the sites already, with its own arguments.
                if not ("followed" in site.event.marks and failure.is_possible):
                    yield site, False
            return
        # A package's own files run only once its import is under way. Its `__getattr__` runs later.
        is_package = member.endswith("/__init__.py") and function is None
        inside = member.removesuffix("__init__.py") if is_package else None
        for sites, is_possible in (
            (self._graph.importers(member, skipped), False),
            (self._graph.possible_importers(member, skipped), True),
        ):
            for site in sites:
                if inside is None or not site.member.startswith(inside):
                    yield site, is_possible


def _is_after(site: Site, dead_end: Site) -> bool:
    """Whether the site cannot be reached, since a statement before it in its file has raised."""
    block, inner = dead_end.function, site.function
    if block is None:
        # Where the file calls one of its functions earlier, that call has sites of its own.
        return inner is not None or site.event.top_line > dead_end.event.top_line
    event = site.event
    while event.caller:
        event = event.caller
    is_inside = inner is not None and block.statement.encloses(inner.statement)
    return is_inside and event.line > dead_end.event.line


def _outcome(site: Site, errors: Errors, is_possible: bool) -> Survivor | _Failure:
    handler, errors = outcome_of(site.event, errors)
    if handler:
        return Survivor(site.member, handler.line, is_possible, site.event.kind == "unread")
    return _Failure(site.member, site.function, errors, is_possible)


class _Step(NamedTuple):
    """Code that is running during the import of a top-level package."""

    member: str
    # Its events, or the modules that one import statement loads in turn.
    events: Iterator[Event | str]
    is_certain: bool
    # What surrounds the statement that led here.
    guard: Survivor | None


class _Startup:
    """Follows the import of a top-level package, in order, only as far as a question needs."""

    def __init__(self, sources: Sources, top: str) -> None:
        self._sources = sources
        # By module, how it is first imported: True if surely and with no handler.
        self._first: dict[str, Survivor | bool] = {}
        # Guarded imports whose name is only partly known, in their order.
        self._guarded_globs: dict[str, Survivor] = {}
        self._functions: dict[str, list[str]] = {}
        self._seen: set[tuple[object, bool, bool]] = set()
        self._stack: list[_Step] = []
        self._enter_module(top, True, None)

    def first_import(self, module: str) -> Survivor | bool:
        """False if the package may be imported without it."""
        while module not in self._first and self._stack:
            step = self._stack[-1]
            if (event := next(step.events, None)) is None:
                self._stack.pop()
            elif isinstance(event, str):
                self._import(event, step.is_certain, step.guard)
            else:
                self._follow(step, event)
        return self._first.get(module, False)

    def _follow(self, step: _Step, event: Event) -> None:
        handler = outcome_of(event, MODULE_FAILS).survivor
        guard = _survivor(step, event, handler) if handler else step.guard
        is_certain = step.is_certain and event.is_certain
        if event.kind == "import":
            modules = (name for text in event.texts for name in _loaded_by(texts.as_glob(text)))
            self._stack.append(_Step("", modules, is_certain and _has_one_meaning(event), guard))
        elif event.kind == "unread" and guard:
            for word in event.texts:
                self._guarded_globs.setdefault(f"*.{word}", guard)
        elif event.kind == "call" and guard and not event.marks & {"followed", "passed"}:
            self._call(event.name, guard)

    def _import(self, module: str, is_certain: bool, guard: Survivor | None) -> None:
        if texts.UNKNOWN in module:
            # With no known part, it is far more likely to be another package's module.
            if guard and module.strip("*."):
                self._guarded_globs.setdefault(module, guard)
            return
        if module not in self._first and (guard or is_certain):
            globs = self._guarded_globs.items()
            earlier = next((its for glob, its in globs if texts.may_be(glob, module)), None)
            self._first[module] = guard or earlier or True
        self._enter_module(module, is_certain, guard)

    def _enter_module(self, module: str, is_certain: bool, guard: Survivor | None) -> None:
        member = self._sources.by_module.get(module)
        is_running = any(step.member == member for step in self._stack)
        if member is None or is_running or (member, True, False) in self._seen:
            return
        if self._is_new(member, is_certain, guard):
            file = self._sources.file(member)
            for name in file.functions:
                self._functions.setdefault(name, []).append(member)
            self._stack.append(_Step(member, iter(file.at_import), is_certain, guard))

    def _call(self, name: str, guard: Survivor) -> None:
        for member in self._functions.get(name, ()):
            file = self._sources.file(member)
            for function in file.functions[name]:
                if self._is_new(function, False, guard):
                    self._stack.append(_Step(member, iter(file.events_of(function)), False, guard))

    def _is_new(self, code: object, is_certain: bool, guard: Survivor | None) -> bool:
        key = code, is_certain, guard is not None
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new


def _survivor(step: _Step, event: Event, handler: Handler) -> Survivor:
    return Survivor(step.member, handler.line, is_unread=event.kind == "unread")


def _loaded_by(module: str) -> list[str]:
    """The packages above it come first."""
    return [module] if texts.UNKNOWN in module else list(lineage(module))[::-1]


def _has_one_meaning(event: Event) -> bool:
    """A statement imports all its names, and a call of `import_module` only one of them."""
    return event.kind == "call" or not event.name or len(event.texts) == 1
