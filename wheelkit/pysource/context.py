"""The state of a walk at one point of a Python file."""

from __future__ import annotations

from collections.abc import MutableMapping
from typing import NamedTuple

from wheelkit.pysource.events import Event, Handler, Mark
from wheelkit.pysource.texts import NOTHING, Texts, union


class Context(NamedTuple):
    """The variables that are in scope, and the branches and handlers around the current code."""

    # The texts that each variable may hold.
    names: MutableMapping[str, Texts]
    # Every event here starts as a copy of this one.
    model: Event
    # A branch may leave a name as it was, so an assignment adds to its texts.
    is_in_branch: bool = False

    def where(self, **fields: object) -> Context:
        """A copy whose events have these fields."""
        return self._replace(model=self.model._replace(**fields))  # type: ignore[arg-type]

    def guarded_by(self, handlers: tuple[Handler, ...]) -> Context:
        if not handlers:
            return self
        return self.where(handlers=(handlers, *self.model.handlers))

    def marked(self, mark: Mark) -> Context:
        return self.where(marks=self.model.marks | {mark})

    def in_branch(self) -> Context:
        return self.where(is_certain=False)._replace(is_in_branch=True)

    def in_unknown_code(self, line: int) -> Context:
        """A copy for code that may never run, and whose failures may be survived at this line."""
        return self.in_branch().guarded_by((Handler(line),))

    def bind(self, name: str, values: Texts) -> None:
        """Assigns the texts to a variable."""
        kept = self.names.get(name, NOTHING) if self.is_in_branch else NOTHING
        self.names[name] = union([values, kept])
