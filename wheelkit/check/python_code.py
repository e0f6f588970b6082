"""What a wheel's Python files do that bears on loading its binaries. Nothing is executed."""

from __future__ import annotations

import ast
import posixpath
import re
import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from wheelkit.archive import Wheel
from wheelkit.errors import BadWheelError
from wheelkit.graph.model import unhashed

_OPENS_LIBRARY = (b"CDLL", b"WinDLL", b"LoadLibrary", b"load_library", b"dlopen")
_ADDS_DLL_FOLDER = (b"add_dll_directory", b"AddDllDirectory", b"SetDllDirectory")
_CATCH_IMPORT_ERRORS = {"ImportError", "Exception", "BaseException"}
_IMPORT_STATEMENT = re.compile(rb"(?:from|import)\b(?:\\\r?\n|\([^()]*\)|[^\n])*")
_TEST_FOLDER = re.compile(r"(^|/)(_?tests?|test_?data|test_?files|examples?|samples?)/", re.I)
# Parsing takes about a hundred times a file's size in memory.
_LARGEST_PARSED = 1 << 20


class Import(NamedTuple):
    module: str
    # In a `try` that survives an ImportError.
    optional: bool


def is_test_file(member: str) -> bool:
    return bool(_TEST_FOLDER.search(member))


def library_stem(name: str) -> str:
    """How Python code would name it: "foo" for libfoo-1a2b3c4d.so.1 or foo.dll."""
    return unhashed(posixpath.basename(name)).partition(".")[0].removeprefix("lib")


class PythonCode:
    def __init__(self, wheel: Wheel) -> None:
        self._wheel = wheel
        self._imports: dict[str, list[Import]] = {}
        self._importers: dict[str, list[tuple[str, bool]]] = {}

    def files(self, suffixes: tuple[str, ...] = (".py", ".pth")) -> Iterator[tuple[str, bytes]]:
        for member in self._wheel.members:
            if member.endswith(suffixes):
                yield member, self._read(member)

    def module_name(self, member: str) -> str:
        folder, file = posixpath.split(self._wheel.installed(member).path)
        parts = [*folder.split("/"), file.partition(".")[0]]
        return ".".join(part for part in parts if part not in ("", "__init__"))

    def opens(self, library: str) -> str | None:
        """A file that opens libraries and has this one's name in a string."""
        stem = re.escape(library_stem(library).encode(errors="replace"))
        named = re.compile(
            rb"""["'/\\](lib)?%s(-[\w*]+)?(["']|\.so|\.dll|\.?[*{%%])""" % stem, re.I
        )
        having = self._having(_OPENS_LIBRARY)
        return next((member for member, text in having.items() if named.search(text)), None)

    def adds_dll_folders(self) -> bool:
        return bool(self._having(_ADDS_DLL_FOLDER))

    def adds_dll_folder(self, folder: str) -> bool:
        """Whether a file that adds to the DLL search path names this folder, or lies in it."""
        name = posixpath.basename(folder).lower()
        return any(
            _names_folder(text, name) or member.lower().split("/")[-2:-1] == [name]
            for member, text in self._having(_ADDS_DLL_FOLDER).items()
        )

    def opens_files_in(self, folder: str) -> bool:
        name = posixpath.basename(folder)
        return any(_names_folder(text, name) for text in self._having(_OPENS_LIBRARY).values())

    def shares_symbols(self) -> bool:
        return bool(self._having((b"RTLD_GLOBAL",)))

    def is_optional(self, member: str) -> bool:
        """Whether the package imports this extension module, and always copes without it."""
        guards = [optional for _, optional in self._importers_of(member)]
        return bool(guards) and all(guards)

    def is_required(self, member: str) -> bool:
        """Whether the package imports this extension module with no way to cope without it."""
        return not all(optional for _, optional in self._importers_of(member))

    def may_precede(self, member: str) -> set[str]:
        """The modules that the package's own code may import before this one."""
        starts = [name for name, _ in self._importers_of(member)]
        package = self.module_name(member).rpartition(".")[0]
        queue = list(dict.fromkeys(_with_parents([package, *starts])))
        seen = set(queue)
        for name in queue:
            if source := self._sources.get(name):
                imported = _with_parents(each.module for each in self._imports_in(source))
                queue += (new := set(imported) - seen)
                seen |= new
        return seen

    @cached_property
    def _sources(self) -> dict[str, str]:
        members = (member for member in self._wheel.members if member.endswith(".py"))
        return {self.module_name(member): member for member in members}

    @cached_property
    def _import_statements(self) -> dict[str, bytes]:
        """Roughly, and only to choose the files that are worth parsing."""
        return {
            member: b" ".join(_IMPORT_STATEMENT.findall(text))
            for member, text in self.files((".py",))
            if not is_test_file(member)
        }

    @cached_property
    def _loaders(self) -> dict[str, bytes]:
        words = (*_OPENS_LIBRARY, *_ADDS_DLL_FOLDER, b"RTLD_GLOBAL")
        return {
            member: text
            for member, text in self.files()
            if not is_test_file(member) and any(word in text for word in words)
        }

    def _having(self, words: tuple[bytes, ...]) -> dict[str, bytes]:
        return {name: text for name, text in self._loaders.items() if any(w in text for w in words)}

    def _read(self, member: str) -> bytes:
        try:
            return self._wheel.read(member)
        except BadWheelError:  # the archive rules report it
            return b""

    def _importers_of(self, member: str) -> list[tuple[str, bool]]:
        module = self.module_name(member)
        if module not in self._importers:
            word = module.rpartition(".")[2].encode()
            self._importers[module] = [
                (self.module_name(source), each.optional)
                for source, text in self._import_statements.items()
                if word in text
                for each in self._imports_in(source)
                if each.module == module
            ]
        return self._importers[module]

    def _imports_in(self, member: str) -> list[Import]:
        if member not in self._imports:
            package = posixpath.dirname(self._wheel.installed(member).path).split("/")
            small = self._wheel.members[member].size <= _LARGEST_PARSED
            self._imports[member] = _parse_imports(self._read(member) if small else b"", package)
        return self._imports[member]


def _names_folder(source: bytes, name: str) -> bool:
    return bool(re.search(rb"""["'/\\]%s["'/\\]""" % re.escape(name.encode()), source, re.I))


def _with_parents(modules: Iterable[str]) -> Iterator[str]:
    for module in modules:
        while module:
            yield module
            module = module.rpartition(".")[0]


def _parse_imports(source: bytes, package: list[str]) -> list[Import]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    imports: list[Import] = []
    stack: list[tuple[ast.AST, bool]] = [(tree, False)]
    while stack:
        node, optional = stack.pop()
        if isinstance(node, ast.Import):
            imports += (Import(alias.name, optional) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = package[: len(package) - node.level + 1] if node.level else []
            base = ".".join(filter(None, [*parent, node.module]))
            names = [base, *(f"{base}.{alias.name}" for alias in node.names)]
            imports += (Import(name, optional) for name in names)
        elif not isinstance(node, ast.expr):
            guarded = _guarded_statements(node)
            stack += ((each, optional or each in guarded) for each in ast.iter_child_nodes(node))
    return imports


def _guarded_statements(node: ast.AST) -> list[ast.stmt]:
    """The body of a `try` or a `with suppress(...)` that survives an ImportError."""
    if isinstance(node, ast.With):
        calls = (item.context_expr for item in node.items)
        if any(
            "suppress" in _names(call) and _names(call) & _CATCH_IMPORT_ERRORS for call in calls
        ):
            return node.body
    if isinstance(node, ast.Try):
        for handler in node.handlers:
            if handler.type is None or _names(handler.type) & _CATCH_IMPORT_ERRORS:
                raises = any(isinstance(each, ast.Raise) for each in ast.walk(handler))
                return [] if raises else node.body
    return []


def _names(expression: ast.expr) -> set[str]:
    parts = [each for each in ast.walk(expression) if isinstance(each, ast.Name | ast.Attribute)]
    return {each.id if isinstance(each, ast.Name) else each.attr for each in parts}
