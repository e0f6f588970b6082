"""What the search for calls needs to know of a binary, in terms that fit every format."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol


class Reference(NamedTuple):
    """An address that an instruction names."""

    # "call" or "jump" to it; "slot" for a call through it; or "argument" and "second argument",
    # which pass it to the next call; or "argument slot", which passes what is stored there.
    kind: str
    address: int
    # The address of the next instruction.
    after: int


class Program(Protocol):
    arch: str
    # By the address of each slot that the loader fills, the symbol's name.
    slots: dict[int, str]
    # The addresses of the functions that it exports, by name.
    exports: dict[str, int]

    def constructors(self) -> Iterable[int]: ...

    def destructors(self) -> Iterable[int]: ...

    def function_around(self, address: int) -> range | None:
        """By the unwind tables, which leave some small functions out."""

    def code_at(self, address: int, size: int) -> bytes:
        """Fewer bytes where the code ends, and none for an address that is not in code."""

    def functions_between(self, start: int, end: int) -> list[int]:
        """The entries of a table of constructors that is passed to the C runtime, if it is one."""
