"""The wheel under test, seen from a run: which installed files are its own."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wheelkit.analysis import LoadModel
from wheelkit.execution.hiding import GpuLibraries
from wheelkit.execution.observing.observations import Frame


class Installation(NamedTuple):
    model: LoadModel
    gpu: GpuLibraries

    @property
    def members(self) -> Mapping[str, str]:
        return self.model.code.packages.site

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
