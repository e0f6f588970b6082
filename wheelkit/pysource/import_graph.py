"""Which of a wheel's Python files import which, and what a failed import then does."""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property

from wheelkit.archive import Wheel
from wheelkit.core.errors import BadWheelError
from wheelkit.pysource.handlers import Guard
from wheelkit.pysource.imports import Import, modules_of, parse, parse_imports
from wheelkit.pysource.packages import Packages

_IMPORT_STATEMENT = re.compile(
    rb"(?:from|import|import_module|in(?= [(\[]))\b(?:\\\r?\n|\([^()]*\)|[^\n])*"
)


_FUNCTION = re.compile(rb"^([ \t]*)(?:async )?def .*\n(?:(?:\1[ \t].*|[ \t\r]*)\n)*", re.M)
_Counts = Callable[[Import], bool]


class ImportGraph:
    """Each file is parsed when it is first asked about. `patched` replaces members' content."""

    def __init__(
        self, wheel: Wheel, patched: Mapping[str, bytes], namespaces: Iterable[str]
    ) -> None:
        self._wheel = wheel
        self._patched = patched
        self.packages = Packages(wheel, self.read, namespaces)
        self.imports_in: Callable[[str], list[Import]] = cache(self._imports_in)
        self._importers_of = cache(self._find_importers)
        # Roughly, and only to choose the files that are worth parsing.
        self._statements_in = cache(lambda m: b" ".join(_IMPORT_STATEMENT.findall(self.read(m))))
        self._dead_ends: dict[_Counts, set[str]] = defaultdict(set)

    def read(self, member: str) -> bytes:
        try:
            return self._patched.get(member) or self._wheel.read(member)
        except BadWheelError:  # the archive rules report it
            return b""

    def files(self, suffixes: tuple[str, ...] = (".py", ".pth")) -> Iterator[tuple[str, bytes]]:
        return ((m, self.read(m)) for m in self._wheel.members if m.endswith(suffixes))

    def may_import(self, member: str) -> bool:
        """Whether an import statement has the module's own name, in whatever package."""
        word = self.packages.module_name(member).rpartition(".")[2].encode()
        return any(word in self._statements_in(source) for source in self._code_files)

    def is_optional(self, member: str) -> bool:
        """Whether the package imports this extension module, and always copes without it."""
        return bool(self._importers_of(member)) and not self.is_required(member)

    def is_required(self, member: str) -> bool:
        """Whether the package imports this extension module with no way to cope without it."""
        return not all(each.optional for _, each in self._importers_of(member))

    def guards(self, member: str) -> list[tuple[str, Guard | None]]:
        """Each file at which a failure to import the module ends, with its handler if any."""
        # Then no other file's handler gets a say, and in a large package there are thousands.
        if (top := self._imported_by_top(member, _is_unconditional)) and top != member:
            return [(top, None)]
        ends: list[tuple[str, Guard | None]] = []
        queue = [member]
        for current in queue:
            is_package = current.endswith("/__init__.py")
            inside = self.packages.module_name(current) + "."
            sites = [
                (self._sources[name], each)
                for name, each in self._importers_of(current)
                if not (is_package and f"{name}.".startswith(inside))
            ]
            # What is inside a package is reached through it, and users import the outermost.
            is_covered = any(
                each in queue for each in self.packages.enclosing(current) if each != current
            )
            if (not sites and not is_covered) or (current != member and "." not in inside[:-1]):
                ends.append((current, None))
                continue
            for source, each in sites:
                if each.guard or not each.line:
                    ends.append((source, each.guard))
                elif source not in queue:
                    queue.append(source)
        return list(dict.fromkeys(ends))

    def may_run_at_import(self, member: str) -> bool:
        """Much quicker than `runs_at_import`, and true wherever that is."""
        return member in self._near_the_top

    def runs_at_import(self, member: str) -> bool:
        """Whether importing a top-level package fails if this module's import does."""
        return self._imported_by_top(member, _is_fatal) is not None

    def _imported_by_top(self, member: str, counts: _Counts) -> str | None:
        """The top-level module from which imports that all count lead to this one."""
        # Depth first, and the importer nearest the top first, so that few files need parsing.
        path, seen, dead_ends = [iter([member])], set[str](), self._dead_ends[counts]
        while path:
            if (current := next(path[-1], None)) is None:
                path.pop()
            elif self.packages.module_name(current) in self._top_level:
                return current
            elif current not in seen and current not in dead_ends:
                seen.add(current)
                path.append(self._importers_that(counts, current))
        dead_ends |= seen
        return None

    def _importers_that(self, counts: _Counts, member: str) -> Iterator[str]:
        module, dead_ends = self.packages.module_name(member), self._dead_ends[counts]
        for source in sorted(self._mentioning(member, self._near_the_top), key=_depth):
            if source not in dead_ends and any(map(counts, self._imports_of(module, source))):
                yield source

    def early_importers(self, member: str, having: re.Pattern[bytes] | None = None) -> list[str]:
        """Its importers that may run as a top-level package is imported."""
        module = self.packages.module_name(member)
        sources = self._mentioning(member, self._near_the_top)
        likely = (each for each in sources if having is None or having.search(self.read(each)))
        return [each for each in likely if any(self._imports_of(module, each))]

    @cached_property
    def _top_level(self) -> list[str]:
        return self.packages.top_level(())

    def may_precede(self, member: str, *, in_order: bool) -> set[str]:
        """The modules that the package's own code may import before this one.

        `in_order` stops where one of its own packages is sure to have imported it. Failing
        that, its own name is among them, as users may import anything first.
        """
        module = self.packages.module_name(member)
        stack = [(name, False) for each, _ in self._importers_of(member) for name in _lineage(each)]
        stack += ((name, in_order) for name in _lineage(module.rpartition(".")[0]))
        seen = set()
        while stack and stack[-1] != (module, True):
            name, is_certain = stack.pop()
            if name not in seen and name in self._sources:
                for each in reversed(self.imports_in(self._sources[name])):
                    stack += ((n, is_certain and each.is_certain) for n in _lineage(each.module))
            seen.add(name)
        return seen - {module} if stack else seen | {module}

    @cached_property
    def _sources(self) -> dict[str, str]:
        members = (member for member in self._wheel.members if member.endswith(".py"))
        return {self.packages.module_name(member): member for member in members}

    @cached_property
    def _code_files(self) -> list[str]:
        sources = (member for member in self._wheel.members if member.endswith(".py"))
        return [member for member in sources if not self.packages.is_in_test_folder(member)]

    @cached_property
    def _near_the_top(self) -> dict[str, None]:
        """The files that importing a top-level package may run, and some more. None is parsed."""
        inside: dict[str, set[str]] = defaultdict(set)
        for name in (each for source in self._sources for each in _lineage(source)):
            inside[name.rpartition(".")[0]].add(name.rpartition(".")[2])
        found = list(self._top_level)
        seen = set(found)
        for module in found:
            source = self.read(self._sources[module]) if module in self._sources else b""
            text = b" ".join(_IMPORT_STATEMENT.findall(_FUNCTION.sub(b"", source)))
            words = set(re.findall(r"\w+", text.decode(errors="replace")))
            # A relative import may start from any package around the file.
            named = ["", *_lineage(module)]
            for package in named:
                children = (f"{package}.{word}".lstrip(".") for word in inside[package] & words)
                named += [each for each in children if each not in named]
            found += (each for each in named[1:] if each not in seen)
            seen.update(named)
        return {each: None for each in self._code_files if self.packages.module_name(each) in seen}

    def _find_importers(self, member: str) -> list[tuple[str, Import]]:
        module = self.packages.module_name(member)
        return [
            (self.packages.module_name(source), each)
            for source in self._mentioning(member, self._code_files)
            for each in self._imports_of(module, source)
        ]

    def _mentioning(self, member: str, among: Iterable[str]) -> list[str]:
        word = self.packages.module_name(member).rpartition(".")[2].encode()
        whole = re.compile(rb"(?<!\w)%s(?!\w)" % re.escape(word))
        texts = ((source, self._statements_in(source)) for source in among)
        return [s for s, text in texts if word in text and s != member and whole.search(text)]

    def _imports_of(self, module: str, source: str) -> Iterator[Import]:
        return (e for e in self.imports_in(source) if f"{e.module}.".startswith(f"{module}."))

    def _imports_in(self, member: str) -> list[Import]:
        package = posixpath.dirname(self._wheel.installed(member).path).split("/")

        def definition(statement: ast.ImportFrom, name: str) -> ast.AST | None:
            source = self._sources.get(next(modules_of(statement, package)))
            tree = parse(self.read(source)) if source else None
            return next(
                (n for n in (tree.body if tree else ()) if getattr(n, "name", "") == name), None
            )

        return parse_imports(self.read(member), package, definition)


def _is_fatal(statement: Import) -> bool:
    return bool(statement.line) and not statement.optional


def _is_unconditional(statement: Import) -> bool:
    return statement.is_certain and statement.guard is None


def _depth(member: str) -> tuple[int, bool]:
    return member.count("/"), not member.endswith("/__init__.py")


def _lineage(module: str) -> Iterator[str]:
    """The module, then each package above it."""
    while module:
        yield module
        module = module.rpartition(".")[0]
