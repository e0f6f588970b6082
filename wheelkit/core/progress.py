"""How long work tells its caller how far it has come."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

# Takes the bytes done so far, on any thread.
Advance = Callable[[int], None]
# Takes a description and the total bytes.
Progress = Callable[[str, int], AbstractContextManager[Advance | None]]


def no_progress(description: str, total: int) -> AbstractContextManager[Advance | None]:
    return nullcontext()
