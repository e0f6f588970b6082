"""Puts off all work on a wheel's Python files, even importing `pysource`, until it is needed.

Many repairs never ask a question about those files.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from wheelkit.analysis.changes import WheelView
from wheelkit.analysis.platform import Platform

if TYPE_CHECKING:
    from wheelkit.pysource.facts import PythonFacts


class PythonCode:
    """The wheel's Python files at one stage of a repair."""

    def __init__(
        self,
        view: WheelView,
        platform: Platform,
        namespaces: Iterable[str],
        earlier: PythonCode | None = None,
    ) -> None:
        """`earlier` is code whose work on equal files is shared.

        It is that of the repair's first stage, or of another build in the same merge.
        """
        self._wheel = view.wheel
        self._patches = _patches_of(view)
        self._platform = platform
        self._namespaces = namespaces
        self._earlier = earlier
        self._facts: PythonFacts | None = None

    def as_in(self, view: WheelView, platform: Platform) -> PythonCode:
        """The code of a later stage or another build. It is this object if nothing differs."""
        if platform.markers != self._platform.markers:
            # They decide which branches run, so nothing that has been worked out still holds.
            return PythonCode(view, platform, self._namespaces)
        if view.wheel is self._wheel and _patches_of(view) == self._patches:
            return self
        return PythonCode(view, platform, self._namespaces, self._first_stage())

    def _first_stage(self) -> PythonCode:
        """The code of this wheel as it came in."""
        if self._earlier and self._earlier._wheel is self._wheel:
            return self._earlier
        # Nothing came earlier, or what did is another build's code.
        return self

    def facts(self) -> PythonFacts:
        if self._facts is None:
            self._facts = self._new_facts()
        return self._facts

    def free_memory(self) -> None:
        """Frees what is kept of the files' texts. A later question would read them again."""
        first = self._first_stage()
        if first._facts is None:
            self._wheel.forget_python_files()
        else:
            first._facts.free_memory()

    def _new_facts(self) -> PythonFacts:
        from wheelkit.pysource.facts import PythonFacts
        from wheelkit.pysource.sources import Installed

        # The facts must not refer back to this object, or only a collection could free them.
        wheel = self._wheel
        platform = self._platform

        def location_of(member: str) -> str:
            return platform.location(wheel.installed(member))

        installed = Installed(location_of, platform.markers)
        earlier = self._earlier.facts() if self._earlier else None
        return PythonFacts(wheel, self._patches, self._namespaces, installed, earlier)


def _patches_of(view: WheelView) -> dict[str, bytes]:
    """The new content of each Python file that the repair writes."""
    patches = {}
    for member, written in view.written.items():
        if isinstance(written.content, bytes) and member.endswith((".py", ".pth")):
            patches[member] = written.content
    return patches
