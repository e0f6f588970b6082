"""A wheel's Python files, and an index of the words in them."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from wheelkit.archive import Wheel
from wheelkit.core.errors import BadWheelError
from wheelkit.pysource.events import Event
from wheelkit.pysource.functions import Function
from wheelkit.pysource.packages import Packages
from wheelkit.pysource.walk import PythonFile

# This table turns every byte that cannot be part of a name into a space.
_ONLY_WORDS = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))
# A file is split into words a piece at a time. The pieces overlap, so that no word is lost.
_PIECE = 1 << 20
_OVERLAP = 256
# wheelkit's own modules say this in their first line.
_GENERATED = re.compile(rb"[^\n]*(Added|Generated) by wheelkit")


class Site(NamedTuple):
    """An event, such as an import or a call, and where it happens."""

    member: str
    event: Event
    # The function that it happens in, or None if it happens as the file is imported.
    function: Function | None = None


class Installed(NamedTuple):
    """Where the platform installs each member, and the platform's environment markers."""

    location_of: Callable[[str], str]
    markers: Mapping[str, str]


class _WordIndex(NamedTuple):
    """The words of many files in one text, which is quick to search."""

    members: list[str]
    # For each member, the offset in `words` at which its words end.
    ends: list[int]
    words: bytes


class Sources:
    """Reads, searches and analyses the wheel's Python files.

    `patched` has new content for the members that a repair has edited. `earlier` is the instance of
    an earlier stage of that repair, whose work on unchanged files is reused.
    """

    def __init__(
        self,
        wheel: Wheel,
        patched: Mapping[str, bytes],
        namespaces: Iterable[str],
        installed: Installed,
        earlier: "Sources | None" = None,
    ) -> None:
        self._wheel = wheel
        self._patched = patched
        self._installed = installed
        self.packages = Packages(wheel, self.read, namespaces)
        # A key is a member and its patch, so that the stages of a repair can share these caches.
        self._files: dict[tuple[str, bytes | None], PythonFile] = earlier._files if earlier else {}
        self._words: dict[tuple[str, bytes | None], bytes] = earlier._words if earlier else {}

    def read(self, member: str) -> bytes:
        try:
            return self._patched.get(member) or self._wheel.read(member)
        except BadWheelError:  # The archive rules report it.
            return b""

    def files(self, suffixes: tuple[str, ...] = (".py", ".pth")) -> Iterator[tuple[str, bytes]]:
        """Yields the name and the content of each member with one of the suffixes."""
        for member in self._wheel.members:
            if member.endswith(suffixes):
                yield member, self.read(member)

    def file(self, member: str) -> PythonFile:
        key = member, self._patched.get(member)
        if key not in self._files:
            module = self.packages.module_name(member)
            location = self._installed.location_of(member)
            source = self.read(member)
            self._files[key] = PythonFile(source, module, location, self._installed.markers)
        return self._files[key]

    def sites_in(self, member: str, words: Iterable[str]) -> Iterator[Site]:
        """Yields what the file does at import, then in each function that has any of the words."""
        file = self.file(member)
        for event in file.at_import:
            yield Site(member, event)
        for function in file.functions_with(words):
            for event in file.events_of(function):
                yield Site(member, event, function)

    @cached_property
    def by_module(self) -> dict[str, str]:
        """Maps the name of each module that has a `.py` file to that member."""
        members = (member for member in self._wheel.members if member.endswith(".py"))
        return {self.packages.module_name(member): member for member in members}

    def with_word(self, *words: str) -> list[str]:
        """The files, other than tests and wheelkit's own, that have any of these words."""
        between_spaces = [f" {word} ".encode(errors="replace") for word in words]
        return self.with_text(*between_spaces)

    def with_text(self, *parts: bytes) -> list[str]:
        """The files, other than tests and wheelkit's own, with any of these inside a word."""
        members, ends, words = self._index
        numbers = set()
        for part in parts:
            position = words.find(part)
            while position >= 0:
                number = bisect_right(ends, position)
                numbers.add(number)
                # One hit in a file is enough, so the search goes on with the next file.
                position = words.find(part, ends[number])
        return [members[number] for number in sorted(numbers)]

    @cached_property
    def _index(self) -> _WordIndex:
        members = [
            member
            for member in self._wheel.members
            if member.endswith((".py", ".pth")) and not self.packages.is_in_test_folder(member)
        ]
        words_by_file = [self._joined_words(member) for member in members]
        ends = list(accumulate(len(words) for words in words_by_file))
        return _WordIndex(members, ends, b"".join(words_by_file))

    def words_in(self, member: str) -> list[str]:
        return sorted(self._joined_words(member).decode(errors="replace").split())

    def _joined_words(self, member: str) -> bytes:
        """The file's distinct words, each with a space on both sides."""
        key = member, self._patched.get(member)
        if key not in self._words:
            self._words[key] = b" %s " % b" ".join(_words_of(self.read(member)))
        return self._words[key]


def _words_of(source: bytes) -> set[bytes]:
    """The distinct words of a file. One that wheelkit has generated counts as empty."""
    words: set[bytes] = set()
    if _GENERATED.match(source[:200]):
        return words
    for start in range(0, len(source), _PIECE):
        piece = source[start : start + _PIECE + _OVERLAP]
        words.update(piece.translate(_ONLY_WORDS).split())
    return words
