"""A wheel's Python files, and an index of the words in them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import NamedTuple
from weakref import WeakSet

from wheelkit.archive import Wheel
from wheelkit.core.errors import BadWheelError
from wheelkit.pysource.file import PythonFile, Site
from wheelkit.pysource.packages import Packages
from wheelkit.pysource.statements import forget_trees
from wheelkit.pysource.words import WordIndex, distinct_words, imported_words

__all__ = ["Installed", "Site", "Sources"]

# So many characters of the files that were last asked for stay in memory. Most packages need fewer.
_MOST_IN_MEMORY = 2 << 20

# A member, and its patch if a stage has edited it.
_Version = tuple[str, bytes | None]


def _read(wheel: Wheel, member: str) -> bytes:
    try:
        return wheel.read(member)
    except BadWheelError:  # The archive rules report it.
        return b""


class Installed(NamedTuple):
    """Where the platform installs each member, and the platform's environment markers."""

    location_of: Callable[[str], str]
    markers: Mapping[str, str]


class _Input:
    """What is known of the wheel as it came in. All stages of a repair share it.

    "Siblings" are wheels that are read together, as the builds of a merge are. Most of their Python
    files are equal, so each takes over what another has worked out of such a file.
    """

    def __init__(self, wheel: Wheel, namespaces: Iterable[str], sibling: _Input | None) -> None:
        self.wheel = wheel
        self._siblings: WeakSet[_Input] = sibling._siblings if sibling else WeakSet()
        self._siblings.add(self)
        self.packages = Packages(wheel, partial(_read, wheel), namespaces)
        self.files: dict[_Version, PythonFile] = {}
        self.imported_words: dict[_Version, bytes] = {}
        # The files whose text is in memory, with the one that was last asked for at the end.
        self._in_memory: dict[_Version, PythonFile] = {}
        self._characters = 0

    def read(self, member: str, patch: bytes | None) -> bytes:
        return patch or _read(self.wheel, member)

    @cached_property
    def index(self) -> WordIndex:
        """The words of the wheel's Python files, other than tests."""
        members = [
            member
            for member in self.wheel.members
            if member.endswith((".py", ".pth")) and not self.packages.is_in_test_folder(member)
        ]
        # A cached property is in `vars` once it has been computed. So this builds no other index.
        indexed = [sibling for sibling in self._siblings if "index" in vars(sibling)]
        return WordIndex(members, partial(self._words_of, indexed))

    def _words_of(self, indexed: list[_Input], member: str) -> bytes:
        source = self.read(member, None)
        for sibling in indexed:
            words = sibling.index.words_of(member)
            if words and sibling.read(member, None) == source:
                return words
        return distinct_words(source)

    def file_of_sibling(self, version: _Version, source: bytes) -> PythonFile | None:
        for sibling in self._siblings:
            if version in sibling.files and sibling.read(*version) == source:
                return sibling.files[version]
        return None

    def note_use(self, version: _Version) -> None:
        """Makes room for this file's text, by setting aside those that were used longest ago."""
        file = self.files[version]
        if self._in_memory.pop(version, None) is None:
            self._characters += file.length
        self._set_aside_until(_MOST_IN_MEMORY)
        self._in_memory[version] = file

    def free_memory(self) -> None:
        self._set_aside_until(0)
        forget_trees()
        self.imported_words.clear()
        self.packages.forget_module_names()
        vars(self).pop("by_module", None)
        vars(self).pop("index", None)

    def _set_aside_until(self, characters: int) -> None:
        while self._characters > characters and self._in_memory:
            oldest = next(iter(self._in_memory))
            unused = self._in_memory.pop(oldest)
            unused.set_aside(partial(self.read, *oldest))
            self._characters -= unused.length

    @cached_property
    def by_module(self) -> dict[str, str]:
        members = (member for member in self.wheel.members if member.endswith(".py"))
        return {self.packages.module_name(member): member for member in members}


class Sources:
    """Reads, searches and analyses the wheel's Python files.

    `patched` has new content for the members that a repair has edited. `earlier` is the instance of
    an earlier stage of that repair, or of another wheel for the same platform. Its work on equal
    files is reused.
    """

    def __init__(
        self,
        wheel: Wheel,
        patched: Mapping[str, bytes],
        namespaces: Iterable[str],
        installed: Installed,
        earlier: Sources | None = None,
    ) -> None:
        self._wheel = wheel
        self._patched = patched
        self._installed = installed
        self._input: _Input
        if earlier and earlier._wheel is wheel:
            self._input = earlier._input
        else:
            self._input = _Input(wheel, namespaces, earlier._input if earlier else None)
        self.packages = self._input.packages

    def read(self, member: str) -> bytes:
        return self._input.read(member, self._patched.get(member))

    def free_memory(self) -> None:
        """Frees the index and the files' texts. A later question would read them again."""
        self._wheel.forget_python_files()
        self._input.free_memory()

    def files(self, suffixes: tuple[str, ...] = (".py", ".pth")) -> Iterator[tuple[str, bytes]]:
        """Yields the name and the content of each member with one of the suffixes."""
        for member in self._wheel.members:
            if member.endswith(suffixes):
                yield member, self.read(member)

    def file(self, member: str) -> PythonFile:
        files = self._input.files
        key = member, self._patched.get(member)
        if key not in files:
            source = self.read(member)
            files[key] = self._input.file_of_sibling(key, source) or self._new_file(member, source)
        self._input.note_use(key)
        return files[key]

    def _new_file(self, member: str, source: bytes) -> PythonFile:
        module = self.packages.module_name(member)
        location = self._installed.location_of(member)
        return PythonFile(member, source, module, location, self._installed.markers)

    def build_index(self) -> WordIndex:
        """The words of each file as it came in. Only the first call has to read them."""
        return self._input.index

    def imports_word(self, member: str, word: str) -> bool:
        """Whether an import statement of the file may have the word. This test parses nothing."""
        known = self._input.imported_words
        key = member, self._patched.get(member)
        if key not in known:
            known[key] = imported_words(self.read(member))
        return f" {word} ".encode(errors="replace") in known[key]

    def sites_in(self, member: str, words: Iterable[str]) -> Iterator[Site]:
        """Yields what the file does at import, then in each function that has any of the words."""
        file = self.file(member)
        for event in file.at_import:
            yield Site(member, event)
        for function in file.functions_with(words):
            for event in file.events_of(function):
                yield Site(member, event, function)

    @property
    def by_module(self) -> dict[str, str]:
        """Maps the name of each module that has a `.py` file to that member."""
        return self._input.by_module

    def with_word(self, *words: str) -> list[str]:
        """The files, other than tests and wheelkit's own, that have any of these words."""
        between_spaces = [f" {word} ".encode(errors="replace") for word in words]
        return self.with_text(*between_spaces)

    def with_text(self, *parts: bytes) -> list[str]:
        """The files, other than tests and wheelkit's own, with any of these inside a word."""
        index = self.build_index()
        numbers: set[int] = set()
        for part in parts:
            numbers.update(index.numbers_with(part))
        # The index has the words of each file as it came in.
        for number, words in self._patched_words.items():
            numbers.discard(number)
            if any(part in words for part in parts):
                numbers.add(number)
        return [index.members[number] for number in sorted(numbers)]

    @cached_property
    def _patched_words(self) -> dict[int, bytes]:
        """The words of each edited file, by its number in the index."""
        return {
            number: distinct_words(self.read(member))
            for number, member in enumerate(self.build_index().members)
            if member in self._patched
        }

    def words_in(self, member: str) -> list[str]:
        return sorted(distinct_words(self.read(member)).decode(errors="replace").split())
