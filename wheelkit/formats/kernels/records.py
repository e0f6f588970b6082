"""What both vendors' containers have in common."""

from typing import Literal, NamedTuple


class Entry(NamedTuple):
    """The code of one source file for one architecture."""

    # As the compiler spells it. Empty for what is not GPU code.
    name: str
    # In the file. The entries of a compressed bundle share one stream, so each has its share of it.
    extent: range
    is_zstd: bool = False


class Container(NamedTuple):
    """Host code points at its start, so that never moves."""

    vendor: Literal["nvidia", "amd"]
    extent: range
    entries: tuple[Entry, ...]
    # False if its version is unknown or it does not add up.
    is_editable: bool = True
    is_launched: bool = True
