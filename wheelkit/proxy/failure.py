"""How a call behaves when its lazily loaded library is missing.

The "hook", the native code that loads such libraries, carries this out.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple


@dataclass(frozen=True)
class Write:
    """A store through an out-parameter, skipped when the caller passed NULL."""

    # The parameter's position, from 0. Every earlier argument must be an integer or a pointer.
    argument: int
    # For a text, a pointer to that text is stored.
    value: int | str
    # Bytes to store: 1, 2, 4 or 8, or None for the size of a pointer.
    size: int | None = 4


class Zeros(NamedTuple):
    """A result of `size` zero bytes: a pointer to them, or a struct of over 16 bytes by value."""

    size: int
    by_value: bool = False


@dataclass(frozen=True)
class NullObject:
    """A pointer to a C++ object whose first 64 virtual methods do nothing and return 0."""


@dataclass(frozen=True)
class Throw:
    """Throws a std::runtime_error with the reason, in place of returning a result."""


@dataclass(frozen=True)
class Failure:
    """How a function reports an error. 0 also serves for void, NULL, false and 0.0."""

    returns: int | str | Zeros | NullObject | Throw
    writes: tuple[Write, ...] = ()


class Registration(NamedTuple):
    """A call that compilers emit at load time, such as one that registers GPU kernels.

    The hook records it, and replays it once the library is loaded. `open` returns a handle; `use`
    and `close` take that as their first argument.
    """

    role: Literal["open", "use", "close"]
    # The number of arguments, at most 12. All must be integers or pointers.
    arguments: int


class Handout(NamedTuple):
    """How a function gives its caller another function, which the caller asks for by name."""

    # These are positions, from 0. Without a pointer argument, the function is the call's result.
    name_argument: int
    pointer_argument: int | None
    # Names or globs of the functions that are handed out even while the library is missing.
    functions: tuple[str, ...]
