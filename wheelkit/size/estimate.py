"""A wheel's size under other options, without writing it."""

from functools import cached_property, partial
from itertools import accumulate

from wheelkit.analysis import LoadModel, Node
from wheelkit.archive.deflate.compress import deflated_size
from wheelkit.archive.workers import Workers
from wheelkit.config import Options
from wheelkit.core.progress import Progress
from wheelkit.formats import naming
from wheelkit.formats.kernels import cuda
from wheelkit.formats.kernels.records import Entry
from wheelkit.size import inventory
from wheelkit.size.duplicates import spare_copies
from wheelkit.size.weights import STRIPPED, Weights, content_of

_LARGE_ENTRY = 2 << 20
_SAMPLES = 48
# Deflate still spends a byte on this many zeros.
_ZEROS_PER_BYTE = 900


class Estimator:
    def __init__(self, model: LoadModel, progress: Progress) -> None:
        self._model, self.kernels = model, inventory.kernels_of(model)
        self.spare = {node for node, _ in spare_copies(model)}
        self.weights = Weights(model, progress)

    def estimate(self, options: Options) -> int:
        model, keeps = self._model, inventory.keeping(options)
        size, members = float(model.wheel.source.size), model.wheel.members
        gone = self.spare if options.dedupe else set()
        size -= sum(members[node.member].compressed_size for node in gone)
        for node, weights in (each for each in self.weights.of.items() if each[0] not in gone):
            is_ours, new = not model.is_vendors(node), {}
            for label, weight in weights.items():
                zeros = sum(map(len, self.weights.extents[node][label])) / _ZEROS_PER_BYTE
                if label in STRIPPED:
                    new[label] = 0.0 if options.strip else weight
                elif label and is_ours and not keeps(label):
                    new[label] = zeros
                elif is_ours and options.compress_kernels and inventory.is_compressible(label):
                    new[label] = self._ratio * weight + (1 - self._ratio) * zeros
            if any(new[label] != weights[label] for label in new):
                size += sum({**weights, **new}.values()) - members[node.member].compressed_size
        return round(size)

    @cached_property
    def _ratio(self) -> float:
        """What zstd leaves, by entries picked at even steps through all their bytes."""
        entries = [
            (node, entry)
            for node, containers in inventory.own(self._model, self.kernels).items()
            for each in containers
            for entry in each.entries
            if each.is_editable and inventory.is_compressible(entry.name)
        ]
        entries.sort(key=lambda each: len(each[1].extent))
        ends = list(accumulate(len(entry.extent) for _, entry in entries))
        marks = [0, *(round(end * _SAMPLES / ends[-1]) for end in ends)]
        level = self._model.options.kernel_compression_level or inventory.DEFAULT_LEVEL
        samples = [
            (after - before, partial(_shares, node, entry, level), len(entry.extent) > _LARGE_ENTRY)
            for (node, entry), before, after in zip(entries, marks, marks[1:], strict=False)
            if after > before
        ]
        # A thread holds its entry several times over, so the large ones take turns on this one.
        with Workers(min(self._model.options.jobs or 2, 2)) as pool:
            small = [(n, pool.submit(work)) for n, work, is_large in samples if not is_large]
            shares = [(n, future.result()) for n, future in small]
        shares += ((n, work()) for n, work, is_large in samples if is_large)
        old, new = (sum(n * each[i] for n, each in shares) for i in (0, 1))
        return new / old if samples else 1.0


def _shares(node: Node, entry: Entry, level: int) -> tuple[float, float]:
    """What each of its bytes weighs in a wheel, before and after."""
    old = b"".join(content_of(node, [entry.extent]))
    with naming(node.member):
        new = cuda.recompressed(old, level)
    return deflated_size([old]) / len(old), deflated_size([new]) / len(old)
