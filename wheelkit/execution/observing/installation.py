"""The wheel under test, seen from a run: which installed files are its own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from wheelkit.execution.hiding import GpuLibraries
from wheelkit.execution.observing.observations import Frame
from wheelkit.graph.model import Graph


@dataclass(frozen=True)
class Installation:
    # For each path under site-packages, the member installed there.
    members: Mapping[str, str]
    graph: Graph | None
    gpu: GpuLibraries

    def member_at(self, frame: Frame | None) -> str | None:
        return self.members.get(frame.file) if frame and frame.installed else None

    def culprit(self, stack: Sequence[Frame]) -> Frame | None:
        """The innermost line of the wheel, unless another package's import lies further in."""
        fallback = None
        for frame in reversed(stack):
            if self.member_at(frame):
                return frame
            if frame.installed:
                fallback = fallback or frame
                if frame.function == "<module>":
                    break
        return fallback or next((f for f in reversed(stack) if f.file == "<code>"), None)
