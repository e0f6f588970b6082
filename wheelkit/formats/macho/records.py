"""What a Mach-O file tells, and the edits that can be asked of one."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from wheelkit.core.binary import Binary, Edits, ImportedSymbol, NeededLibrary
from wheelkit.formats.macho import layout

Version = tuple[int, int]
MORE_PADDING = "Link it with -Wl,-headerpad_max_install_names."
# Ends the `arch` of a slice for another of Apple's systems, such as iOS.
NOT_MACOS = "-not-macos"
_APPLE_NAMES = {"aarch64": "arm64", "i686": "i386"}


def apple_name(arch: str) -> str:
    return _APPLE_NAMES.get(arch, arch)


@dataclass(frozen=True)
class MachOEdits(Edits):
    soname: str | None = None
    drop_run_paths: tuple[str, ...] = ()
    add_run_paths: tuple[str, ...] = ()
    # The slices to edit. Whatever else is asked, each loses repeated run paths and is signed anew.
    arches: frozenset[str] = frozenset()


class PathCommand(NamedTuple):
    """A load command that ends in a path."""

    text: str
    head_size: int
    size: int

    def holding(self, text: str | None, alignment: int) -> PathCommand:
        if text is None or text == self.text:
            return self
        length = self.head_size + len(text.encode(errors="surrogateescape")) + 1
        return PathCommand(text, self.head_size, layout.aligned(length, alignment))


@dataclass(frozen=True)
class Slice:
    arch: str
    pointer_size: int
    is_library: bool
    # One for each of `links`.
    needed: tuple[NeededLibrary, ...]
    unattributed: tuple[ImportedSymbol, ...]
    reexports: frozenset[str]
    links: tuple[PathCommand, ...]
    identity: PathCommand | None
    rpaths: tuple[PathCommand, ...]
    # Of macOS; (0, 0) if it does not say.
    minimum: Version
    sdk: Version
    has_signature: bool
    # The free bytes after its load commands. Negative if planned edits do not fit.
    padding: int

    @property
    def run_paths(self) -> list[str]:
        return [each.text for each in self.rpaths]

    @property
    def needs_signature(self) -> bool:
        return self.arch.startswith(("aarch64", "arm64"))

    def edited(self, edits: MachOEdits) -> Slice:
        if self.arch not in edits.arches:
            return self
        width, renames = self.pointer_size, edits.rename_needed
        links = tuple(each.holding(renames.get(each.text), width) for each in self.links)
        identity = self.identity and self.identity.holding(edits.soname, width)
        rpaths: dict[str, PathCommand] = {}
        for each in (each for each in self.rpaths if each.text not in edits.drop_run_paths):
            rpaths.setdefault(each.text, each)
        for text in edits.add_run_paths:
            rpaths.setdefault(text, PathCommand("", layout.RPATH_HEAD, 0).holding(text, width))
        freed = _size(*self.links, self.identity, *self.rpaths)
        taken = _size(*links, identity, *rpaths.values())
        gains_signature = self.needs_signature and not self.has_signature
        return replace(
            self,
            needed=tuple(each.renamed(renames.get(each.name)) for each in self.needed),
            reexports=frozenset(renames.get(name, name) for name in self.reexports),
            links=links,
            identity=identity,
            rpaths=tuple(rpaths.values()),
            has_signature=self.has_signature or gains_signature,
            padding=self.padding + freed - taken - layout.SIGNATURE_COMMAND * gains_signature,
        )


@dataclass(frozen=True)
class MachOBinary(Binary):
    """Its links and imports are those of all its slices. `signed` means with a certificate."""

    format = "macho"
    no_edits = MachOEdits()

    slices: tuple[Slice, ...] = ()

    @property
    def arches(self) -> list[str]:
        return [each.arch for each in self.slices]

    def with_slices(self, slices: Iterable[Slice]) -> MachOBinary:
        slices, needed = tuple(slices), dict[str, NeededLibrary]()
        for each in chain.from_iterable(each.needed for each in slices):
            if first := needed.get(each.name):
                symbols = tuple(dict.fromkeys(first.symbols + each.symbols))
                each = replace(first, symbols=symbols, indirect=first.indirect and each.indirect)
            needed[each.name] = each
        return replace(
            self,
            slices=slices,
            needed=tuple(needed.values()),
            unattributed=tuple(dict.fromkeys(s for each in slices for s in each.unattributed)),
            soname=next((each.identity.text for each in slices if each.identity), ""),
        )

    def only(self, arches: Collection[str]) -> MachOBinary:
        """Without the slices that no Python of these architectures loads, if any is left."""
        kept = [each for each in self.slices if each.arch in arches]
        return self.with_slices(kept) if 0 < len(kept) < len(self.slices) else self

    def edited(self, edits: MachOEdits) -> MachOBinary:
        return self.with_slices(each.edited(edits) for each in self.slices)


def joined_arch(arches: Iterable[str]) -> str:
    ordered = sorted(set(arches))
    return "universal2" if ordered == ["aarch64", "x86_64"] else "+".join(ordered)


def _size(*commands: PathCommand | None) -> int:
    return sum(each.size for each in commands if each)
