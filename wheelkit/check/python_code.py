"""What a wheel's Python files do that bears on loading its binaries. Nothing is executed."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from wheelkit.archive import Wheel
from wheelkit.archive.filename import normalized
from wheelkit.check.python_imports import Import, parse_imports
from wheelkit.core.errors import BadWheelError
from wheelkit.graph.model import unhashed

_OPENS_LIBRARY = (b"CDLL", b"WinDLL", b"LoadLibrary", b"load_library", b"dlopen")
_ADDS_DLL_FOLDER = (b"add_dll_directory", b"AddDllDirectory", b"SetDllDirectory")
_IMPORT_STATEMENT = re.compile(rb"(?:from|import)\b(?:\\\r?\n|\([^()]*\)|[^\n])*")
_TEST_FOLDER = re.compile(r"(^|/)(_?tests?|test_?data|test_?files|examples?|samples?)/", re.I)
_COMMENT_LINE = re.compile(rb"^[ \t]*#.*", re.M)
# Parsing takes about a hundred times a file's size in memory.
_LARGEST_PARSED = 1 << 20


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

    def is_test_data(self, member: str) -> bool:
        """In a folder of tests or examples, and no module that other code insists on."""
        return self.is_in_test_folder(member) and not self.is_required(member)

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

    def is_in_test_folder(self, member: str) -> bool:
        top, _, rest = member.partition("/")
        return bool(_TEST_FOLDER.search(rest if top in self._own_packages else member))

    @cached_property
    def _own_packages(self) -> set[str]:
        """The project itself may be called `example`."""
        tops = {member.partition("/")[0] for member in self._wheel.members}
        packages = {top for top in tops if not top.endswith((".dist-info", ".data", ".libs"))}
        if len(packages) == 1:
            return packages
        return {
            top
            for top in packages
            if normalized(top) == normalized(self._wheel.filename.distribution)
        }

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
            if not self.is_in_test_folder(member)
        }

    @cached_property
    def _loaders(self) -> dict[str, bytes]:
        words = (*_OPENS_LIBRARY, *_ADDS_DLL_FOLDER, b"RTLD_GLOBAL")
        return {
            member: _COMMENT_LINE.sub(b"", text)
            for member, text in self.files()
            if not self.is_in_test_folder(member) and any(word in text for word in words)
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
            self._imports[member] = parse_imports(self._read(member) if small else b"", package)
        return self._imports[member]


def _names_folder(source: bytes, name: str) -> bool:
    return bool(re.search(rb"""["'/\\]%s["'/\\]""" % re.escape(name.encode()), source, re.I))


def _with_parents(modules: Iterable[str]) -> Iterator[str]:
    for module in modules:
        while module:
            yield module
            module = module.rpartition(".")[0]
