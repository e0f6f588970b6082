"""Where a wheel's compressed bytes go. Each kind of content is compressed on its own."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.nodes import Node
from wheelkit.archive.deflate.compress import deflated_size
from wheelkit.archive.workers import Tally, Workers
from wheelkit.core.fileview import open_view
from wheelkit.core.progress import Progress
from wheelkit.formats import naming, toolkit
from wheelkit.formats.kernels import read_containers

STRIPPED = ("debug information", "symbols")
_REST = ""


class Weights:
    """A label is a GPU architecture, one of `STRIPPED`, or empty for the rest of a binary."""

    def __init__(self, model: LoadModel, progress: Progress) -> None:
        self._members = model.wheel.members
        every = ((node, _labelled(node)) for node in model.graph.nodes)
        self.extents = {node: its for node, its in every if len(its) > 1}
        self.plain_bytes = sum(self._members[node.member].size for node in self.extents)
        self.of: dict[Node, Counter[str]] = defaultdict(Counter)
        with progress("Weighing", self.plain_bytes) as advance, Workers(model.options.jobs) as pool:
            tally = Tally(advance)
            for node, by_label in self.extents.items():
                for label, extents in by_label.items():
                    self.of[node][label] = deflated_size(content_of(node, extents), pool)
                    tally.advance(sum(map(len, extents)))

    def by_label(self) -> Counter[str]:
        """As shares of the members' true sizes."""
        total: Counter[str] = Counter()
        for node, weights in self.of.items():
            scale = self._members[node.member].compressed_size / weights.total()
            total.update({label: round(n * scale) for label, n in weights.items() if label})
        return total


def _labelled(node: Node) -> dict[str, list[range]]:
    with naming(node.member):
        labelled: list[tuple[str, range]] = [*toolkit(node.binary.format).removable(node.file)]
        containers = read_containers(node.file, node.binary.format)
    labelled += ((entry.name, entry.extent) for each in containers for entry in each.entries)
    by_label, position = defaultdict(list), 0
    for label, extent in sorted(labelled, key=lambda each: each[1].start):
        if extent and extent.start >= position:
            by_label[_REST].append(range(position, extent.start))
            by_label[label].append(extent)
            position = extent.stop
    by_label[_REST].append(range(position, node.file.stat().st_size))
    return by_label


def content_of(node: Node, extents: Iterable[range]) -> Iterator[bytes]:
    with open_view(node.file) as view:
        for extent in extents:
            for start in extent[:: 1 << 20]:
                yield view.read(start, min(1 << 20, extent.stop - start), "its content")
