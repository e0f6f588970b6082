"""Which of a wheel's Python files import which modules, and which call which functions.

A `Site` is one import or call (its `event`), with the file and function that it is in. An event's
`texts` are the names that it may be about, in which `*` stands for an unknown part.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from wheelkit.formats import has_module_suffix
from wheelkit.pysource import texts
from wheelkit.pysource.events import IMPORTERS, MODULE_FAILS, Event, outcome_of
from wheelkit.pysource.functions import Function
from wheelkit.pysource.sources import Site, Sources

_IMPORTS_ALL = re.compile(rb"[ \t]from [\w.]+ import \*")
_IMPORTING_WORDS = ("import", *sorted(IMPORTERS))
# An import runs to the end of its line or its brackets. A comment in those may hold a bracket too.
_IMPORT_STATEMENT = re.compile(rb"\b(?:from|import)\b(?:\\\r?\n|\((?:#[^\n]*|[^)#])*|[^\n(])*")

# Folders of the wheel, each with a slash at its end.
Folders = tuple[str, ...]


class _ComputedImports(NamedTuple):
    """The calls of `import_module` and its like."""

    # The calls that import each module, where its whole name is known.
    by_name: dict[str, list[Site]]
    # The calls for each pattern such as "pkg.*", where only a part of the name is known.
    by_glob: dict[str, list[Site]]


class ImportGraph:
    """Finds importers and callers. Where a method takes `skipped`, it ignores those folders."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._packages = sources.packages
        self._imports: dict[tuple[str, Function | None], Mapping[str, list[Site]]] = {}
        self._imported_words: dict[str, set[str]] = {}
        self._importers: dict[tuple[str, Folders], list[Site]] = {}
        self._calls: dict[str, dict[str, list[Site]]] = {}
        self._callers: dict[tuple[str, Folders], list[Site]] = {}
        self._computed: dict[Folders, _ComputedImports] = {}
        # The files whose failure is known not to fail the import of any top-level package.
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
        """The importers that are outside any function. Finding them is much less work."""
        module = self._packages.module_name(member)
        sites: list[Site] = []
        for source, _ in self._likely_importers(member, ()):
            sites += self._imports_of(member, source, None)
        computed = self._computed_imports(()).by_name.get(module, [])
        return sites + [site for site in computed if site.function is None]

    def _likely_importers(self, member: str, skipped: Folders) -> Iterator[tuple[str, str]]:
        """Yields each file that may import the module, with a word that the import must have."""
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
        """The statements that import the member, in a function of `source` or at its top level."""
        module = self._packages.module_name(member)
        last_name = module.rpartition(".")[2]
        names = [module]
        # An extension module is often imported by its bare name, after a change of `sys.path`.
        if not member.endswith(".py") and last_name != module:
            names.append(last_name)
        names += [f"unread {last_name}", f"unread {texts.UNKNOWN}"]
        by_module = self._by_module(source, function)
        sites: list[Site] = []
        for name in names:
            sites += by_module.get(name, ())
        return sites

    def possible_importers(self, member: str, skipped: Folders = ()) -> list[Site]:
        """The imports whose name is only partly known, and may be this module's."""
        module = self._packages.module_name(member)
        importers: list[Site] = []
        for glob, sites in self._computed_imports(skipped).by_glob.items():
            if texts.may_be(glob, module) or glob.startswith(f"{module}."):
                importers += sites
        return importers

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
        """The calls of the site's enclosing function, in its file and in files that import it."""
        name = site.function.name if site.function else ""
        word = self._packages.module_name(site.member).rpartition(".")[2]
        for source in self._sources.with_word(name):
            if source == site.member or {word, name} & self._words_of_imports(source):
                yield from self._calls_in(source, name)

    def texts_of(self, site: Site) -> set[str]:
        """The event's texts as globs, with what its function's callers pass for the parameters."""
        function = site.function
        own_texts = set(site.event.texts)
        with_parameters = {text for text in own_texts if texts.PARAMETER.search(text)}
        if function is None or not with_parameters:
            return {texts.as_glob(text) for text in own_texts}

        calls = [caller.event for caller in self.callers(function.name)]
        # Where a call was followed into the function, its arguments are filled in already.
        given = [function.given(call) for call in calls if "followed" not in call.marks]
        # If nothing in the wheel calls the function, its parameters may be anything.
        results = set() if calls else set(own_texts)
        for text in own_texts - with_parameters:
            results |= _with_arguments(text, [])
        for text in with_parameters:
            for arguments in given:
                results |= _with_arguments(text, list(arguments.values()))
        return {texts.as_glob(text) for text in results}

    def is_required(self, member: str) -> bool:
        """Whether the package imports this module somewhere with no handler around it."""
        sites = self.importers(member)
        return any(outcome_of(site.event, MODULE_FAILS).survivor is None for site in sites)

    def runs_at_import(self, member: str, errors: frozenset[str] = MODULE_FAILS) -> bool:
        """Whether importing a top-level package fails if this module's import does."""
        waiting = [member]
        seen = {member}
        while waiting:
            current = waiting.pop()
            if self._packages.module_name(current) in self.top_level:
                return True
            failing = {
                site.member
                for site in self._importers_at_import(current)
                if outcome_of(site.event, errors).survivor is None
            }
            unseen = failing - seen - self._dead_ends
            seen |= unseen
            # The importer that is nearest the top is taken first, so that few files are walked.
            waiting += sorted(unseen, key=_depth, reverse=True)
        if errors == MODULE_FAILS:
            self._dead_ends |= seen
        return False

    @cached_property
    def top_level(self) -> list[str]:
        return self._packages.top_level(())

    def may_precede(self, member: str, *, in_order: bool) -> set[str]:
        """The modules that the package's own code may import before this one.

        With `in_order`, imports are followed in order, up to where a package above the module is
        sure to import it. If that point is never reached, the result includes the module itself, as
        a sign that users may import anything first.
        """
        module = self._packages.module_name(member)
        # Each entry is a module's name, and whether that module is sure to be imported.
        stack: list[tuple[str, bool]] = []
        for site in self.importers(member):
            importer = self._packages.module_name(site.member)
            stack += [(name, False) for name in lineage(importer)]
        package = module.rpartition(".")[0]
        stack += [(name, in_order) for name in lineage(package)]

        seen: set[str] = set()
        while stack:
            name, is_certain = stack.pop()
            if name == module and is_certain:
                return seen - {module}
            if name not in seen and name in self._sources.by_module:
                stack += self._imported_last_first(self._sources.by_module[name], is_certain)
            seen.add(name)
        return seen | {module}

    def _imported_last_first(self, member: str, is_certain: bool) -> Iterator[tuple[str, bool]]:
        """Yields the modules that a file imports, last first, and whether it is sure to."""
        # What a function imports may come first of all.
        sites = sorted(self.imports_in(member), key=lambda site: site.function is None)
        for _, event, function in reversed(sites):
            is_unconditional = event.is_certain and not function and not event.handlers
            for imported in reversed(event.texts):
                for name in lineage(imported):
                    yield name, is_certain and is_unconditional

    def _words_of_imports(self, member: str) -> set[str]:
        """The words in the file's import statements.

        This quick look spares walking the files that use a module's name without importing it.
        """
        if member not in self._imported_words:
            found = _IMPORT_STATEMENT.findall(self._sources.read(member))
            text = b" ".join(found).decode(errors="replace")
            self._imported_words[member] = set(re.findall(r"\w+", text))
        return self._imported_words[member]

    def _by_module(self, member: str, function: Function | None) -> Mapping[str, list[Site]]:
        """The imports of a function, or else of the file, by each module and package they name."""
        if (member, function) not in self._imports:
            file = self._sources.file(member)
            events = file.events_of(function) if function else file.at_import
            by_module = defaultdict(list)
            for event in events:
                for name in _named_by(event):
                    by_module[name].append(Site(member, event, function))
            self._imports[member, function] = by_module
        return self._imports[member, function]

    def _calls_in(self, member: str, name: str) -> list[Site]:
        """The file's calls of any function with this name."""
        file = self._sources.file(member)
        if member not in self._calls:
            self._calls[member] = defaultdict(list)
            for event in file.at_import:
                self._calls[member][event.name].append(Site(member, event))
        sites = list(self._calls[member].get(name, ()))
        words = [name]
        if name in file.functions:
            # The file may call its function under another name, so any `try` may be around a call.
            words.append("try")
        for function in file.functions_with(words):
            for event in file.events_of(function):
                if event.name == name:
                    sites.append(Site(member, event, function))
        return sites

    def _computed_imports(self, skipped: Folders) -> _ComputedImports:
        if skipped not in self._computed:
            computed = _ComputedImports(defaultdict(list), defaultdict(list))
            for text, site in self._importing_calls(skipped):
                if texts.UNKNOWN in text:
                    computed.by_glob[text].append(site)
                    continue
                full_name = self._extension_modules.get(text, text)
                for name in {*lineage(text), full_name}:
                    computed.by_name[name].append(site)
            self._computed[skipped] = computed
        return self._computed[skipped]

    @cached_property
    def _extension_modules(self) -> dict[str, str]:
        """Maps the bare name of each extension module to its full name."""
        full_names = {}
        for member in self._packages.site.values():
            if has_module_suffix(member):
                module = self._packages.module_name(member)
                full_names[module.rpartition(".")[2]] = module
        return full_names

    def _importing_calls(self, skipped: Folders) -> list[tuple[str, Site]]:
        """Each name that a call may import, paired with that call."""
        found: list[tuple[str, Site]] = []
        for member in self._files_with_computed_imports():
            if member.startswith(skipped):
                continue
            # A function also imports if it calls one of the file's functions that do.
            words = [*_IMPORTING_WORDS, *self._importing_functions(member)]
            for site in self._sources.sites_in(member, words):
                if site.event.kind == "import" and site.event.name:
                    found += [(text, site) for text in self.texts_of(site)]
                elif site.event.may_hide_call_of(IMPORTERS):
                    found.append((texts.UNKNOWN, site))
        return found

    def _files_with_computed_imports(self) -> list[str]:
        """The files that name an importing function, or may have `import *` inside a `try`."""
        members = self._sources.with_word(*IMPORTERS)
        for member in self._sources.with_word("try"):
            if _IMPORTS_ALL.search(self._sources.read(member)):
                members.append(member)
        return list(dict.fromkeys(members))

    def _importing_functions(self, member: str) -> list[str]:
        return [function.name for function in self._sources.file(member).functions_with(IMPORTERS)]


def _with_arguments(text: str, arguments: list[texts.Texts]) -> texts.Texts:
    """The text with each parameter filled in. `arguments` are in the order of the parameters."""
    first, *pieces = texts.PARAMETER.split(text)
    parts = [frozenset({first})]
    for placeholder, piece in zip(texts.PARAMETER.findall(text), pieces, strict=True):
        number = ord(placeholder) - texts.FIRST_PARAMETER
        passed = arguments[number] if number < len(arguments) else None
        parts += [passed or texts.ANYTHING, frozenset({piece})]
    return texts.joined("", parts)


def _named_by(event: Event) -> set[str]:
    """The modules and packages that an import statement names.

    For code that could not be parsed, it gives "unread WORD" for each of that code's words.
    """
    if event.kind == "unread":
        return {f"unread {word}" for word in event.texts}
    names: set[str] = set()
    is_import_statement = event.kind == "import" and not event.name
    if is_import_statement:
        for module in event.texts:
            names.update(lineage(module))
    return names


def lineage(module: str) -> Iterator[str]:
    """The module, then each package above it."""
    while module:
        yield module
        module = module.rpartition(".")[0]


def _depth(member: str) -> tuple[int, bool]:
    return member.count("/"), not member.endswith("/__init__.py")
