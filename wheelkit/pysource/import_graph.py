"""Which of a wheel's Python files import which modules, and which call which functions."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from wheelkit.formats import has_module_suffix
from wheelkit.pysource import texts
from wheelkit.pysource.events import IMPORTERS, MODULE_FAILS, Event, outcome_of
from wheelkit.pysource.sources import Site, Sources
from wheelkit.pysource.walk import Function

_IMPORTS_ALL = re.compile(rb"[ \t]from [\w.]+ import \*")
_IMPORTING_WORDS = ("import", *sorted(IMPORTERS))
# To the end of the line, or of the brackets, in which a comment may hold a bracket too.
_IMPORT_STATEMENT = re.compile(rb"\b(?:from|import)\b(?:\\\r?\n|\((?:#[^\n]*|[^)#])*|[^\n(])*")

# Each ends in a slash.
Folders = tuple[str, ...]


class _ComputedImports(NamedTuple):
    """The calls of `import_module` and its like."""

    by_name: dict[str, list[Site]]
    # Where only a part of the name is known.
    by_glob: dict[str, list[Site]]


class ImportGraph:
    def __init__(self, sources: Sources) -> None:
        self._sources, self._packages = sources, sources.packages
        self._imports: dict[tuple[str, Function | None], Mapping[str, list[Site]]] = {}
        self._imported_words: dict[str, set[str]] = {}
        self._importers: dict[tuple[str, Folders], list[Site]] = {}
        self._calls: dict[str, dict[str, list[Site]]] = {}
        self._callers: dict[tuple[str, Folders], list[Site]] = {}
        self._computed: dict[Folders, _ComputedImports] = {}
        # The files that no top-level import is sure to fail with.
        self._dead_ends: set[str] = set()

    def imports_in(self, member: str) -> Iterator[Site]:
        """Each import of the file, and each statement that cannot be read and may be one."""
        for site in self._sources.sites_in(member, _IMPORTING_WORDS):
            if site.event.kind in ("import", "unread"):
                yield site

    def importers(self, member: str, skipped: Folders = ()) -> list[Site]:
        """The imports that name a module, or anything inside it."""
        if (member, skipped) not in self._importers:
            self._importers[member, skipped] = self._find_importers(member, skipped)
        return self._importers[member, skipped]

    def _find_importers(self, member: str, skipped: Folders) -> list[Site]:
        module = self._packages.module_name(member)
        sites: list[Site] = []
        for source, word in self._likely_importers(member, skipped):
            sites += self._imports_of(member, source, None)
            for function in self._sources.file(source).functions_with([word]):
                if function.statement.has_in_block("import"):
                    sites += self._imports_of(member, source, function)
        return sites + self._computed_imports(skipped).by_name.get(module, [])

    def _importers_at_import(self, member: str) -> list[Site]:
        """Those that are outside any function. To find them, no function has to be walked."""
        module = self._packages.module_name(member)
        sites: list[Site] = []
        for source, _ in self._likely_importers(member, ()):
            sites += self._imports_of(member, source, None)
        computed = self._computed_imports(()).by_name.get(module, [])
        return sites + [site for site in computed if site.function is None]

    def _likely_importers(self, member: str, skipped: Folders) -> Iterator[tuple[str, str]]:
        """The files that may import the module, each with a word that such an import has."""
        module = self._packages.module_name(member)
        last_name = module.rpartition(".")[2]
        for source in self._sources.with_word(last_name):
            if source == member or source.startswith(skipped):
                continue
            # A relative import does not spell out the packages above its file.
            if self._packages.module_name(source).startswith(module):
                yield source, "import"
            elif last_name in self._words_of_imports(source):
                yield source, last_name

    def _imports_of(self, member: str, source: str, function: Function | None) -> list[Site]:
        """The statements of a function, or else of the source file, that import the member."""
        module = self._packages.module_name(member)
        last_name = module.rpartition(".")[2]
        names = [module]
        # An extension module is often imported by its bare name, after a change of `sys.path`.
        if not member.endswith(".py") and last_name != module:
            names.append(last_name)
        names += [f"unread {last_name}", f"unread {texts.UNKNOWN}"]
        by_module = self._by_module(source, function)
        return [site for name in names for site in by_module.get(name, ())]

    def possible_importers(self, member: str, skipped: Folders = ()) -> list[Site]:
        """The imports whose name is only partly known, and may be this module's."""
        module = self._packages.module_name(member)
        return [
            site
            for glob, sites in self._computed_imports(skipped).by_glob.items()
            if texts.may_be(glob, module) or glob.startswith(f"{module}.")
            for site in sites
        ]

    def callers(self, name: str, skipped: Folders = ()) -> list[Site]:
        """Every call of a function with this name, whichever file defines it."""
        if (name, skipped) not in self._callers:
            sites = []
            for source in self._sources.with_word(name):
                if not source.startswith(skipped):
                    sites += self._calls_in(source, name)
            self._callers[name, skipped] = sites
        return self._callers[name, skipped]

    def callers_that_import(self, site: Site) -> Iterator[Site]:
        """The calls of the site's function in its own file, and in the files that import that."""
        name = site.function.name if site.function else ""
        word = self._packages.module_name(site.member).rpartition(".")[2]
        for source in self._sources.with_word(name):
            if source == site.member or {word, name} & self._words_of_imports(source):
                yield from self._calls_in(source, name)

    def texts_of(self, site: Site) -> set[str]:
        """The event's texts, with what the function's callers pass for its parameters."""
        function, found = site.function, set(site.event.texts)
        if function is None or not any(map(texts.PARAMETER.search, found)):
            return set(map(texts.as_glob, found))
        calls = [caller.event for caller in self.callers(function.name)]
        # A call that was followed has events of its own.
        given = [function.given(call) for call in calls if "followed" not in call.marks]
        parameters = list(function.parameters)
        results = set() if calls else set(found)
        for text in found:
            first, *others = texts.PARAMETER.split(text)
            used = [ord(mark) - texts.FIRST_PARAMETER for mark in texts.PARAMETER.findall(text)]
            for arguments in given if used else [{}]:
                parts = [frozenset({first})]
                for number, piece in zip(used, others, strict=True):
                    passed = arguments[parameters[number]] if number < len(parameters) else None
                    parts += [passed or texts.ANYTHING, frozenset({piece})]
                results |= texts.joined("", parts)
        return set(map(texts.as_glob, results))

    def is_required(self, member: str) -> bool:
        """Whether the package imports this module somewhere with no handler around it."""
        sites = self.importers(member)
        return any(outcome_of(site.event, MODULE_FAILS).survivor is None for site in sites)

    def runs_at_import(self, member: str, errors: frozenset[str] = MODULE_FAILS) -> bool:
        """Whether importing a top-level package fails if this module's import does."""
        waiting, seen = [member], {member}
        while waiting:
            current = waiting.pop()
            if self._packages.module_name(current) in self.top_level:
                return True
            sources = [
                site.member
                for site in self._importers_at_import(current)
                if outcome_of(site.event, errors).survivor is None
            ]
            # The importer that is nearest the top comes first, so that few files are walked.
            for source in sorted(set(sources) - seen - self._dead_ends, key=_depth, reverse=True):
                seen.add(source)
                waiting.append(source)
        if errors == MODULE_FAILS:
            self._dead_ends |= seen
        return False

    @cached_property
    def top_level(self) -> list[str]:
        return self._packages.top_level(())

    def may_precede(self, member: str, *, in_order: bool) -> set[str]:
        """The modules that the package's own code may import before this one.

        `in_order` stops where one of its own packages is sure to have imported it. Failing
        that, its own name is among them, as users may import anything first.
        """
        module, sources = self._packages.module_name(member), self._sources.by_module
        importers = (self._packages.module_name(site.member) for site in self.importers(member))
        stack = [(name, False) for importer in importers for name in lineage(importer)]
        stack += ((name, in_order) for name in lineage(module.rpartition(".")[0]))
        seen = set()
        while stack and stack[-1] != (module, True):
            name, is_certain = stack.pop()
            if name not in seen and name in sources:
                # What a function imports may come first of all.
                sites = sorted(self.imports_in(sources[name]), key=lambda site: not site.function)
                for _, event, function in reversed(sites):
                    is_sure = is_certain and event.is_certain and not (function or event.handlers)
                    for imported in reversed(event.texts):
                        stack += ((package, is_sure) for package in lineage(imported))
            seen.add(name)
        return seen - {module} if stack else seen | {module}

    def _words_of_imports(self, member: str) -> set[str]:
        """A quick look, which spares walking the files that only use a module's name."""
        if member not in self._imported_words:
            found = _IMPORT_STATEMENT.findall(self._sources.read(member))
            text = b" ".join(found).decode(errors="replace")
            self._imported_words[member] = set(re.findall(r"\w+", text))
        return self._imported_words[member]

    def _by_module(self, member: str, function: Function | None) -> Mapping[str, list[Site]]:
        """The imports of a function, or else of the file, by each module and package they name."""
        if (member, function) not in self._imports:
            file, by_module = self._sources.file(member), defaultdict(list)
            for event in file.events_of(function) if function else file.at_import:
                for name in _named_by(event):
                    by_module[name].append(Site(member, event, function))
            self._imports[member, function] = by_module
        return self._imports[member, function]

    def _calls_in(self, member: str, name: str) -> list[Site]:
        file = self._sources.file(member)
        if member not in self._calls:
            self._calls[member] = defaultdict(list)
            for event in file.at_import:
                self._calls[member][event.name].append(Site(member, event))
        sites = list(self._calls[member].get(name, ()))
        # A function may be called under another name, so any that has a `try` may be the caller.
        for function in file.functions_with([name, "try"] if name in file.functions else [name]):
            events = file.events_of(function)
            sites += (Site(member, event, function) for event in events if event.name == name)
        return sites

    def _computed_imports(self, skipped: Folders) -> _ComputedImports:
        if skipped not in self._computed:
            natives = {}
            for member in filter(has_module_suffix, self._packages.site.values()):
                module = self._packages.module_name(member)
                natives[module.rpartition(".")[2]] = module
            computed = _ComputedImports(defaultdict(list), defaultdict(list))
            for text, site in self._importing_calls(skipped):
                if texts.UNKNOWN in text:
                    computed.by_glob[text].append(site)
                    continue
                for name in {*lineage(text), natives.get(text, text)}:
                    computed.by_name[name].append(site)
            self._computed[skipped] = computed
        return self._computed[skipped]

    def _importing_calls(self, skipped: Folders) -> list[tuple[str, Site]]:
        """Each call that imports, with each name that it may import."""
        found: list[tuple[str, Site]] = []
        guarding = (
            m for m in self._sources.with_word("try") if _IMPORTS_ALL.search(self._sources.read(m))
        )
        for member in dict.fromkeys([*self._sources.with_word(*IMPORTERS), *guarding]):
            if member.startswith(skipped):
                continue
            # Any function may call one that imports.
            words = [*_IMPORTING_WORDS, *self._importing_functions(member)]
            for site in self._sources.sites_in(member, words):
                if site.event.kind == "import" and site.event.name:
                    found += ((text, site) for text in self.texts_of(site))
                elif site.event.kind == "unread" and {"*", *IMPORTERS} & {*site.event.texts}:
                    found.append((texts.UNKNOWN, site))
        return found

    def _importing_functions(self, member: str) -> list[str]:
        return [function.name for function in self._sources.file(member).functions_with(IMPORTERS)]


def _named_by(event: Event) -> set[str]:
    if event.kind == "unread":
        return {f"unread {word}" for word in event.texts}
    is_statement = event.kind == "import" and not event.name
    return {name for module in event.texts if is_statement for name in lineage(module)}


def lineage(module: str) -> Iterator[str]:
    """The module, then each package above it."""
    while module:
        yield module
        module = module.rpartition(".")[0]


def _depth(member: str) -> tuple[int, bool]:
    return member.count("/"), not member.endswith("/__init__.py")
