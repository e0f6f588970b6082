"""The place in a package's code that may catch a failure and carry on, or "survive" it."""

from typing import NamedTuple


class Survivor(NamedTuple):
    member: str
    # The handler's line, or 0 if it is not known, as in an extension module.
    line: int
    # It is not certain that this failure reaches the code, as when an imported name is unknown.
    is_possible: bool = False
    # The code cannot be parsed.
    is_unread: bool = False

    def __str__(self) -> str:
        if self.is_unread:
            return (
                f"{self.member}:{self.line} cannot be read as Python, and may handle that failure"
            )
        place = f"{self.member}:{self.line}" if self.line else self.member
        return f"{place} may handle that failure"
