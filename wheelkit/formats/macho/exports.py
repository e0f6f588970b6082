"""What a file exports, from the trie in which dyld looks symbols up."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from wheelkit.core.binary import SymbolId, SymbolKind
from wheelkit.core.errors import BadBinaryError
from wheelkit.core.fileview import open_view
from wheelkit.formats.macho import layout, symbols
from wheelkit.formats.macho.image import Image, images


def read_exports(path: Path) -> dict[SymbolId, SymbolKind]:
    """Of any slice. The trie does not tell functions from variables."""
    with open_view(path) as view:
        return {SymbolId(name): "unproven" for each in images(view) for name in exported(each)}


def not_exported(path: Path, arch: str, names: Collection[str]) -> set[str]:
    with open_view(path) as view:
        own = (each for each in images(view) if each.arch == arch)
        return set(names).difference(*(exported(each, names, whole=True) for each in own))


def exported(image: Image, starts: Iterable[str] = ("",), *, whole: bool = False) -> Iterator[str]:
    """At least the names that start with one of these or, if `whole`, that are one of them."""
    if command := image.single(layout.LC_DYLD_EXPORTS_TRIE):
        offset, size = command.words(2)
    elif command := image.single(*layout.LC_DYLD_INFO):
        offset, size = command.words(2, 40)
    else:  # built for Mac OS X 10.5
        yield from symbols.defined(image)
        return
    texts = [each.encode(errors="surrogateescape") for each in starts]
    wanted = sorted([*texts, *(b"_" + each for each in texts)])
    trie = image.read(offset, size, "its exports") if size else b""
    try:
        for name in _walk(image, trie, wanted, () if whole else tuple(wanted)):
            yield name.decode(errors="surrogateescape").removeprefix("_")
    except (IndexError, ValueError):
        raise BadBinaryError("an entry of its exports lies outside their table") from None


def _walk(
    image: Image, trie: bytes, wanted: list[bytes], subtrees: tuple[bytes, ...]
) -> Iterator[bytes]:
    pending, edges_left = [(0, b"")] if trie else [], len(trie)
    while pending:
        position, name = pending.pop()
        size, position = _number(trie, position)
        if size:
            yield name
        position += size + 1
        for _ in range(trie[position - 1]):
            end = trie.index(b"\0", position)
            longer = name + trie[position:end]
            edges_left -= end - position + 2
            child, position = _number(trie, end + 1)
            if edges_left < 0:
                raise BadBinaryError("its exports form a loop")
            place = bisect_left(wanted, longer)
            leads_on = place < len(wanted) and wanted[place].startswith(longer)
            if leads_on or longer.startswith(subtrees):
                image.view.names.count(len(longer) // 4)  # a name has several nodes on its way
                pending.append((child, longer))


def _number(data: bytes, position: int) -> tuple[int, int]:
    """A ULEB128, and the position after it."""
    value = 0
    for shift in range(0, 70, 7):
        byte = data[position]
        value, position = value | (byte & 0x7F) << shift, position + 1
        if byte < 0x80:
            return value, position
    raise ValueError
