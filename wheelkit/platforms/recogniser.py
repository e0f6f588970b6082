"""How a platform tells that a wheel is its own, where the wheel's tags do not say it all."""

from collections.abc import Sequence
from pathlib import Path

from wheelkit.analysis import Node, Platform
from wheelkit.analysis.platform import Part
from wheelkit.archive import Wheel
from wheelkit.config import Options


class Recogniser(Part):
    def refined(self, tags: Sequence[str], nodes: Sequence[Node], options: Options) -> Platform:
        """The exact platform, which the tags may have left open until the binaries were read."""
        return self.platform

    def selected(self, nodes: Sequence[Node], options: Options) -> Sequence[Node]:
        """The wheel's files that count, each narrowed to the platform's architectures."""
        return nodes

    def claims_pure(self, wheel: Wheel, scratch: Path) -> bool:
        """Whether a wheel that is tagged `any` holds this platform's binaries."""
        return False

    def requested_tag(self, options: Options) -> str | None:
        """The platform tag that the options give to a wheel that is tagged `any`, if they do."""
        return None
