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
from wheelkit.pysource.packages import Packages
from wheelkit.pysource.walk import Function, PythonFile

# Turns every byte that cannot be part of a name into a space.
_ONLY_WORDS = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))
_PIECE = 1 << 20
# wheelkit's own modules say this in their first line.
_GENERATED = re.compile(rb"[^\n]*(Added|Generated) by wheelkit")


class Site(NamedTuple):
    """An event, and where it happens."""

    member: str
    event: Event
    # None if it happens as the file is imported.
    function: Function | None = None


class Installed(NamedTuple):
    """What the platform makes of a Python file."""

    location_of: Callable[[str], str]
    markers: Mapping[str, str]


class Sources:
    """`patched` replaces members' content. Files that `earlier` has walked are not walked again."""

    def __init__(
        self,
        wheel: Wheel,
        patched: Mapping[str, bytes],
        namespaces: Iterable[str],
        installed: Installed,
        earlier: "Sources | None" = None,
    ) -> None:
        self._wheel, self._patched, self._installed = wheel, patched, installed
        self.packages = Packages(wheel, self.read, namespaces)
        # These two go by a member and its patch, so that later stages of a repair can share them.
        self._files: dict[tuple[str, bytes | None], PythonFile] = earlier._files if earlier else {}
        self._words: dict[tuple[str, bytes | None], bytes] = earlier._words if earlier else {}

    def read(self, member: str) -> bytes:
        try:
            return self._patched.get(member) or self._wheel.read(member)
        except BadWheelError:  # the archive rules report it
            return b""

    def files(self, suffixes: tuple[str, ...] = (".py", ".pth")) -> Iterator[tuple[str, bytes]]:
        return ((m, self.read(m)) for m in self._wheel.members if m.endswith(suffixes))

    def file(self, member: str) -> PythonFile:
        key = member, self._patched.get(member)
        if key not in self._files:
            module, location = (
                self.packages.module_name(member),
                self._installed.location_of(member),
            )
            self._files[key] = PythonFile(
                self.read(member), module, location, self._installed.markers
            )
        return self._files[key]

    def sites_in(self, member: str, words: Iterable[str]) -> Iterator[Site]:
        """All that the file does at import, and in those of its functions that have any word."""
        file = self.file(member)
        yield from (Site(member, event) for event in file.at_import)
        for function in file.functions_with(words):
            yield from (Site(member, event, function) for event in file.events_of(function))

    @cached_property
    def by_module(self) -> dict[str, str]:
        members = (member for member in self._wheel.members if member.endswith(".py"))
        return {self.packages.module_name(member): member for member in members}

    def with_word(self, *words: str) -> list[str]:
        """The files, other than tests and wheelkit's own, that have any of these words."""
        return self.with_text(*(f" {word} ".encode(errors="replace") for word in words))

    def with_text(self, *parts: bytes) -> list[str]:
        """The same for parts of words."""
        members, ends, words = self._index
        numbers = set()
        for part in parts:
            position = words.find(part)
            while position >= 0:
                numbers.add(number := bisect_right(ends, position))
                position = words.find(part, ends[number])
        return [members[number] for number in sorted(numbers)]

    @cached_property
    def _index(self) -> tuple[list[str], list[int], bytes]:
        """The files, where the words of each end, and all those words in one text."""
        sources = (member for member in self._wheel.members if member.endswith((".py", ".pth")))
        members = [member for member in sources if not self.packages.is_in_test_folder(member)]
        words = list(map(self._joined_words, members))
        return members, list(accumulate(map(len, words))), b"".join(words)

    def words_in(self, member: str) -> list[str]:
        return sorted(self._joined_words(member).decode(errors="replace").split())

    def _joined_words(self, member: str) -> bytes:
        key = member, self._patched.get(member)
        if key not in self._words:
            source, words = self.read(member), set[bytes]()
            for start in () if _GENERATED.match(source[:200]) else range(0, len(source), _PIECE):
                # The pieces overlap, so that no word is lost at a border.
                words.update(source[start : start + _PIECE + 256].translate(_ONLY_WORDS).split())
            self._words[key] = b" %s " % b" ".join(words)
        return self._words[key]
