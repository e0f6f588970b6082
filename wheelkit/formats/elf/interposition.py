"""Definitions that the loader may replace with another file's of the same name."""

import re
from pathlib import Path

from wheelkit.core.fileview import open_view
from wheelkit.formats.elf import layout as elf
from wheelkit.formats.elf.image import Image, Symbol

_STB_GNU_UNIQUE = 10
# Copies of these are interchangeable: the linker's markers, type information, and std's constants.
_HARMLESS = re.compile(
    r"_(init|fini|end|edata|_bss_start|_end__|_?bss_end__|_bss_start__)$|_ZT|_ZZ?N?K?St"
)


def _matters(symbol: Symbol) -> bool:
    # The loader gives a unique symbol one definition per process, whatever the order.
    return symbol.binding != _STB_GNU_UNIQUE and not _HARMLESS.match(symbol.name)


def replaceable(path: Path) -> set[str]:
    """What the file defines but reaches through the loader."""
    with open_view(path) as view:
        image = Image(view)
        used = {
            position for calls in (True, False) for position, _ in image.relocations(calls=calls)
        }
        return {s.name for s in image.symbols(defined=True) if s.position in used and _matters(s)}


def replacements(path: Path) -> set[str]:
    """What the file defines, apart from inline functions, whose copies are all the same."""
    with open_view(path) as view:
        return {
            symbol.name
            for symbol in Image(view).symbols(defined=True)
            if (symbol.binding, symbol.type) != (elf.STB_WEAK, elf.STT_FUNC) and _matters(symbol)
        }
