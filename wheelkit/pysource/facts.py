"""What a wheel's Python files do that bears on loading its binaries."""

import ast
import posixpath
import re
from collections.abc import Iterable, Mapping
from functools import cache, cached_property

from wheelkit.archive import Wheel
from wheelkit.formats import library_stem
from wheelkit.pysource.dll_folders import Added, added_folders
from wheelkit.pysource.handlers import OPENERS, Guard, classify, handler_for, names_in
from wheelkit.pysource.import_graph import ImportGraph
from wheelkit.pysource.imports import parse
from wheelkit.pysource.startup import Step, leading_to, startup_steps, texts_in

_OPENS_LIBRARY = (b"CDLL", b"WinDLL", b"LoadLibrary", b"load_library", b"dlopen")
_SETTINGS_SUFFIXES = (".json", ".txt", ".toml", ".cfg", ".ini", ".yaml", ".yml")
_LARGEST_SETTINGS = 1 << 16
_COMMENT_LINE = re.compile(rb"^[ \t]*#.*", re.M)


class PythonFacts(ImportGraph):
    """Each is worked out when it is first asked for."""

    def __init__(
        self, wheel: Wheel, patched: Mapping[str, bytes], namespaces: Iterable[str]
    ) -> None:
        super().__init__(wheel, patched, namespaces)

        self.startup = cache(self._startup)
        self._dll_folders: dict[str, list[Added]] = {}
        self._mentions: dict[tuple[bytes, ...], dict[str, bytes]] = {}

    def having(self, words: tuple[bytes, ...]) -> dict[str, bytes]:
        """The files, other than tests, that have one of the words outside a comment."""
        if words not in self._mentions:
            rough = ((m, text) for m, text in self.files() if any(word in text for word in words))
            self._mentions[words] = {
                member: code
                for member, text in rough
                if not self.packages.is_in_test_folder(member)
                if (code := _COMMENT_LINE.sub(b"", text)) and any(word in code for word in words)
            }
        return self._mentions[words]

    def is_test_data(self, member: str) -> bool:
        """In a folder of tests or examples, and no module that other code insists on."""
        return self.packages.is_in_test_folder(member) and not self.is_required(member)

    def opens(self, library: str) -> str | None:
        """A file that opens libraries and has this one's name in a string."""
        stem = re.escape(library_stem(library).encode(errors="replace"))
        named = re.compile(
            rb"""["'/\\](lib)?%s(-[\w*]+)?(["']|\.so|\.dll|\.?[*{%%])""" % stem, re.I
        )
        having = self.having(_OPENS_LIBRARY)
        return next((member for member, text in having.items() if named.search(text)), None)

    def opens_files_in(self, folder: str) -> bool:
        return any(names_folder(text, folder) for text in self.having(_OPENS_LIBRARY).values())

    def opens_any(self) -> bool:
        return bool(self.having(_OPENS_LIBRARY))

    def shares_symbols(self) -> bool:
        return bool(self.having((b"RTLD_GLOBAL",)))

    def opening_guard(self, library: str) -> tuple[str, Guard] | None:
        """The file and handler that catch a failure of ctypes to open the library."""
        source = self.opens(library)
        if source is None or (tree := parse(self.read(source))) is None:
            return None
        assigned = [each for each in ast.walk(tree) if isinstance(each, ast.Assign)]
        for node in ast.walk(tree):
            if isinstance(node, ast.Try) and (handler := handler_for(node, "OSError")):
                used = set().union(*map(names_in, node.body))
                parts = [
                    *node.body,
                    *(
                        a
                        for a in assigned
                        if used & names_in(a.targets[0]) and a.lineno < node.lineno
                    ),
                ]
                if used & OPENERS and library_stem(library) in "".join(map(ast.unparse, parts)):
                    return source, classify(node, handler, tree, lambda *_: None)
        return None

    def _startup(
        self,
        markers: tuple[tuple[str, str], ...],
        member: str,
        called: frozenset[str] | None = frozenset(),
    ) -> list[Step]:
        """As `startup_steps`."""
        if (tree := parse(self.read(member))) is None:
            return []
        functions = None if called is None else sorted(called)
        return startup_steps(tree, functions, dict(markers), self.settings_of(member))

    def functions_leading_to(self, member: str, lines: set[int]) -> set[str]:
        tree = parse(self.read(member))
        return leading_to(tree, lines) if tree else set()

    def settings_of(self, member: str) -> list[str]:
        """The texts of the data files, and modules without functions, that it names beside it."""
        folder, source, texts = posixpath.dirname(member), self.read(member), list[str]()
        for other in self._small_files.get(folder, ()):
            if other == member:
                continue
            stem, suffix = posixpath.splitext(name := posixpath.basename(other))
            if suffix in _SETTINGS_SUFFIXES and name.encode() in source:
                texts += re.findall(r"[\w./\\+-]+", self.read(other).decode("latin-1"))
            elif suffix == ".py" and any(e.module.endswith(stem) for e in self.imports_in(member)):
                tree = None if b"def " in self.read(other) else parse(self.read(other))
                texts += texts_in(tree) if tree else ()
        return texts

    @cached_property
    def _small_files(self) -> dict[str, list[str]]:
        by_folder: dict[str, list[str]] = {}
        for name, member in self._wheel.members.items():
            if member.size <= _LARGEST_SETTINGS:
                by_folder.setdefault(name.rpartition("/")[0], []).append(name)
        return by_folder

    def dll_folders(self, member: str, location: str) -> list[Added]:
        """What a file adds to the search for DLLs, when it is installed at `location`."""
        if member not in self._dll_folders:
            source = _COMMENT_LINE.sub(b"", self.read(member))
            self._dll_folders[member] = added_folders(source, location)
        return self._dll_folders[member]


def names_folder(source: bytes, folder: str) -> bool:
    name = re.escape(posixpath.basename(folder).encode())
    return bool(re.search(rb"""["'/\\]%s["'/\\]""" % name, source, re.I))
