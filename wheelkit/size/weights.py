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
from wheelkit.size.inventory import entries_in

STRIPPED = ("debug information", "symbols")
_REST = ""


class Weights:
    """The compressed size of each kind of content in each binary, by its label.

    A label is a GPU architecture, one of `STRIPPED`, or empty for the rest of a binary.
    """

    def __init__(self, model: LoadModel, progress: Progress) -> None:
        self._members = model.wheel.members
        self.extents: dict[Node, dict[str, list[range]]] = {}
        for node in model.graph.nodes:
            by_label = _labelled(node)
            if len(by_label) > 1:
                self.extents[node] = by_label
        self.plain_bytes = sum(self._members[node.member].size for node in self.extents)
        self.of: dict[Node, Counter[str]] = defaultdict(Counter)
        with progress("Weighing", self.plain_bytes) as advance, Workers(model.options.jobs) as pool:
            tally = Tally(advance)
            for node, by_label in self.extents.items():
                for label, extents in by_label.items():
                    self.of[node][label] = deflated_size(content_of(node, extents), pool)
                    tally.advance(sum(map(len, extents)))

    def by_label(self) -> Counter[str]:
        """Adds up each label over all binaries, scaled to the members' true compressed sizes."""
        total: Counter[str] = Counter()
        for node, weights in self.of.items():
            scale = self._members[node.member].compressed_size / weights.total()
            total.update(
                {label: round(weight * scale) for label, weight in weights.items() if label}
            )
        return total


def _labelled(node: Node) -> dict[str, list[range]]:
    """Divides the whole of a binary into ranges, and returns them by label."""
    with naming(node.member):
        labelled: list[tuple[str, range]] = [*toolkit(node.binary.format).removable(node.file)]
        containers = read_containers(node.file, node.binary.format)
    labelled += ((entry.name, entry.extent) for entry in entries_in(containers))
    by_label = defaultdict(list)
    position = 0
    for label, extent in sorted(labelled, key=lambda pair: pair[1].start):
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
