"""What a wheel's Python files do that bears on loading its binaries.

A `Site` is one such action, like an import or a call, together with its file and function. A
"location" is a path in the environment in which the wheel is installed.
"""

import posixpath
import re
from collections.abc import Iterable, Mapping
from functools import cached_property

from wheelkit.archive import Wheel
from wheelkit.formats import has_module_suffix, library_stem
from wheelkit.pysource import texts
from wheelkit.pysource.dll_folders import CALLS, Added, added_folders
from wheelkit.pysource.events import CTYPES_OPENERS, FILE_IS_MISSING, MODULE_FAILS, OPENERS
from wheelkit.pysource.failing import Failing
from wheelkit.pysource.import_graph import ImportGraph
from wheelkit.pysource.sources import Installed, Site, Sources
from wheelkit.pysource.survival import Survival, Survivor

_OPENS_LIBRARY = (
    b"CDLL",
    b"WinDLL",
    b"PyDLL",
    b"LoadLibrary",
    b"load_library",
    b"dlopen",
    b"cdll",
    b"windll",
)
_OPENING_WORDS = (*OPENERS, "cdll", "windll")
_SETTINGS_SUFFIXES = (".json", ".txt", ".toml", ".cfg", ".ini", ".yaml", ".yml")
_LARGEST_SETTINGS = 1 << 16
_COMMENT_LINE = re.compile(rb"\n[ \t]*#.*")
_QUOTED_WORD = re.compile(rb"""["']([\w./\\+*{}-]{1,256})["']""")
_BARE_WORD = re.compile(rb"[\w./\\+-]+")
_FORMAT_FIELD = re.compile(r"\{\w*\}")


class PythonFacts(Sources):
    """Answers questions about the Python files. Each answer is worked out when first asked for."""

    def __init__(
        self,
        wheel: Wheel,
        patched: Mapping[str, bytes],
        namespaces: Iterable[str],
        installed: Installed,
        earlier: Sources | None = None,
    ) -> None:
        super().__init__(wheel, patched, namespaces, installed, earlier)
        self._mentions: dict[tuple[bytes, ...], dict[str, bytes]] = {}
        self._texts: dict[str, list[str]] = {}
        self._stems: dict[str, set[str]] = {}
        self._openers: dict[str, list[Site]] = {}
        self._dll_folders: dict[str, list[Added]] = {}

    @cached_property
    def imports(self) -> ImportGraph:
        return ImportGraph(self)

    @cached_property
    def survival(self) -> Survival:
        return Survival(self, self.imports)

    @cached_property
    def failing(self) -> Failing:
        return Failing(self, self.imports)

    # --- Imports

    def may_import(self, member: str) -> bool:
        return any(self.imports.importers(member))

    def is_required(self, member: str) -> bool:
        """Whether some import of this module has no `except` clause that would survive it."""
        return self.imports.is_required(member)

    def is_optional(self, member: str) -> bool:
        """Whether the package imports this extension module, and always copes without it."""
        return self.may_import(member) and not self.is_required(member)

    def is_test_data(self, member: str) -> bool:
        """Whether the member is among tests or examples, and no other code requires it."""
        return self.packages.is_in_test_folder(member) and not self.is_required(member)

    # --- Opened libraries

    def having(self, words: tuple[bytes, ...]) -> dict[str, bytes]:
        """The files, other than tests, that have one of the words outside a comment line.

        Each is mapped to its content without the comment lines.
        """
        if words not in self._mentions:
            # The index knows only single words, so a phrase is looked up by its last one.
            last_words = [word.split()[-1] for word in words]
            found = {}
            for member in self.with_text(*last_words):
                code = _COMMENT_LINE.sub(b"\n", b"\n" + self.read(member))[1:]
                if any(word in code for word in words):
                    found[member] = code
            self._mentions[words] = found
        return self._mentions[words]

    def opens(self, library: str) -> str | None:
        """The first file that opens libraries and has this one's name in a string, if any."""
        for member, code in self.having(_OPENS_LIBRARY).items():
            if names_library(code, library):
                return member
        return None

    def opens_files_in(self, folder: str) -> bool:
        return any(names_folder(text, folder) for text in self.having(_OPENS_LIBRARY).values())

    def opens_any_library(self) -> bool:
        return bool(self.having(_OPENS_LIBRARY))

    def shares_symbols(self) -> bool:
        """Whether any code names RTLD_GLOBAL, which lets later libraries use a binary's symbols."""
        return bool(self.having((b"RTLD_GLOBAL",)))

    def openings(self) -> list[tuple[Site, set[str]]]:
        """Each call that opens a binary, with the names or paths that it may be given."""
        return self._openings

    @cached_property
    def _openings(self) -> list[tuple[Site, set[str]]]:
        openings = []
        for member in self.with_word(*_OPENING_WORDS):
            # A function also opens a binary if it calls one of the file's functions that do.
            file = self.file(member)
            if not file.uses(_OPENING_WORDS):
                continue
            helpers = [function.name for function in file.functions_with(OPENERS)]
            for site in self.sites_in(member, [*_OPENING_WORDS, *helpers]):
                if site.event.kind == "open":
                    openings.append((site, self.imports.texts_of(site)))
                elif site.event.may_hide_call_of(OPENERS):
                    openings.append((site, {texts.UNKNOWN}))
        return openings

    def openers_of(self, location: str) -> list[Site]:
        """The calls that may open the binary that is installed at this location."""
        if location not in self._openers:
            self._openers[location] = self._find_openers_of(location)
        return self._openers[location]

    def _find_openers_of(self, location: str) -> list[Site]:
        openers = []
        for site, paths in self.openings():
            if any(self._may_open(site, path, location) for path in paths):
                openers.append(site)
        return openers

    def survivor_of_opening(self, location: str) -> Survivor | None:
        """The code that may catch the error and carry on if this binary cannot be opened."""
        return self.survival.of_events(self.openers_of(location), FILE_IS_MISSING | MODULE_FAILS)

    def _may_open(self, site: Site, path: str, location: str) -> bool:
        """Whether the call at `site`, when given `path`, may open the binary at `location`."""
        folder, name = posixpath.split(location.lower())
        glob = texts.file_name_of(path).lower()
        if glob.endswith(texts.SPEC_SUFFIX):
            module = glob.removesuffix(texts.SPEC_SUFFIX).rpartition(".")[2]
            return texts.may_be(module, name.partition(".")[0])
        if has_module_suffix(name) and site.event.name in CTYPES_OPENERS:
            # An extension module needs its whole file name. Otherwise ctypes opening the library
            # `nccl*` would be taken for opening CuPy's module `nccl`.
            is_whole_name = glob.endswith((".so", ".pyd")) and not texts.says_nothing(glob)
            return is_whole_name and texts.may_be(glob, name)
        if not texts.says_nothing(glob):
            # Windows supplies the extension, and some helpers the prefix too.
            return texts.may_be(glob, name) or glob in (name.partition(".")[0], library_stem(name))
        # The file name is computed, so only its folder and the strings near the call can tell.
        is_in_folder = posixpath.dirname(posixpath.normpath(path.lower())) == folder
        return is_in_folder or library_stem(name) in self._stems_known_to(site.member)

    def _stems_known_to(self, member: str) -> set[str]:
        """The library stems, such as "foo" for libfoo.so.1, of the strings that the file knows."""
        if member not in self._stems:
            names = (texts.file_name_of(text).lower() for text in self.texts_known_to(member))
            self._stems[member] = set(map(library_stem, names))
        return self._stems[member]

    def texts_known_to(self, member: str) -> list[str]:
        """The strings from which this file may build a library's name.

        They are the short strings of the file itself, and of the small files in the same folder
        that it imports or names, such as a JSON file of settings.
        """
        if member not in self._texts:
            self._texts[member] = self._find_texts_known_to(member)
        return self._texts[member]

    def _find_texts_known_to(self, member: str) -> list[str]:
        source = self.read(member)
        words = _QUOTED_WORD.findall(source)
        for neighbor in self._small_files.get(posixpath.dirname(member), ()):
            name = posixpath.basename(neighbor)
            if name.endswith(_SETTINGS_SUFFIXES) and name.encode() in source:
                words += _BARE_WORD.findall(self.read(neighbor))
            elif name.endswith(".py") and self.imports.is_imported_by(neighbor, member):
                words += _QUOTED_WORD.findall(self.read(neighbor))
        found = (_FORMAT_FIELD.sub(texts.UNKNOWN, word.decode()) for word in words)
        return list(dict.fromkeys(found))

    @cached_property
    def _small_files(self) -> dict[str, list[str]]:
        """The members that are small enough to be settings, by folder."""
        by_folder: dict[str, list[str]] = {}
        for name, member in self._wheel.members.items():
            if member.size <= _LARGEST_SETTINGS:
                by_folder.setdefault(name.rpartition("/")[0], []).append(name)
        return by_folder

    # --- Added folders

    def dll_folders(self, member: str) -> list[Added]:
        """What a file adds to the search for DLLs."""
        if member not in self._dll_folders:
            is_relevant = member in self.having(CALLS)
            self._dll_folders[member] = added_folders(self.file(member)) if is_relevant else []
        return self._dll_folders[member]


def names_library(source: bytes, library: str) -> bool:
    """Whether a string in the source names the library, as "foo" or "lib/libfoo.so.1" would."""
    stem = library_stem(library).encode(errors="replace")
    if stem.lower() not in source.lower():
        return False
    named = rb"""["'/\\](lib)?%s(-[\w*]+)?(["']|\.so|\.dll|\.?[*{%%])""" % re.escape(stem)
    return bool(re.search(named, source, re.I))


def names_folder(source: bytes, folder: str) -> bool:
    """Whether the folder's last part is a string in the source, or a part of a path in one."""
    name = re.escape(posixpath.basename(folder).encode())
    return bool(re.search(rb"""["'/\\]%s["'/\\]""" % name, source, re.I))
