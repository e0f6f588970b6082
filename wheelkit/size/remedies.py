"""The options that would make a wheel smaller, each with its saving and its cost."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, groupby
from pathlib import Path

from wheelkit.analysis import LoadModel
from wheelkit.archive import write_wheel
from wheelkit.config import Options
from wheelkit.config.options import as_arguments
from wheelkit.core.progress import Progress, no_progress
from wheelkit.core.results import Remedy, Sizes, SizeShare
from wheelkit.formats.kernels import in_order
from wheelkit.inspection.gpu_coverage import coverage, losses
from wheelkit.size import inventory
from wheelkit.size.duplicates import copies
from wheelkit.size.estimate import Estimator
from wheelkit.size.shrinking import Shrinker
from wheelkit.size.weights import STRIPPED
from wheelkit.stages.output import changes_for
from wheelkit.stages.plan import Plan

# Up to this much in the binaries concerned, each remedy is tried for real.
_SMALL = 8 << 20


def sizes_of(model: LoadModel, scratch: Path, progress: Progress, steps: int = 3) -> Sizes:
    """`steps` limits how many generations of GPUs the remedies drop."""
    wheel, estimator = model.wheel, Estimator(model, progress)
    members = sorted(wheel.members.values(), key=lambda each: (-each.compressed_size, each.name))
    labels = estimator.weights.by_label()
    kinds = {label: labels.pop(label, 0) for label in STRIPPED}
    repeated = (node for group in copies(model) for node in group[1:])
    kinds["duplicates"] = sum(wheel.members[node.member].compressed_size for node in repeated)

    remedies = []
    for options, cost in _candidates(model, estimator, any(map(kinds.get, STRIPPED)), steps):
        is_small = estimator.weights.plain_bytes <= _SMALL
        size = _tried(model, options, scratch) if is_small else estimator.estimate(options)
        if size < wheel.source.size:
            arguments = tuple(as_arguments(options))
            remedies.append(Remedy(arguments, wheel.source.size - size, size, cost))
    return Sizes(
        wheel.source.size,
        tuple(SizeShare(each.name, each.compressed_size) for each in members),
        tuple(SizeShare(name, labels[name]) for name in in_order(labels)),
        tuple(SizeShare(*each) for each in kinds.items()),
        tuple(remedies),
    )


def _candidates(
    model: LoadModel, estimator: Estimator, has_symbols: bool, steps: int
) -> Iterator[tuple[Options, str]]:
    """Each alone, the cheapest first, and then together."""
    code, is_spare = estimator.kernels, bool(estimator.spare)
    ours = inventory.own(model, code)
    names = inventory.names_in(each for each in inventory.every(ours) if each.is_editable)
    symbols = "debuggers and profilers lose their symbols"
    driver = "" if inventory.costs_nothing(model, code) else "needs driver 550"
    is_compressible = any(map(inventory.is_compressible, names))
    singles = [
        *[(Options(dedupe=True), "")] * is_spare,
        *[(Options(strip=True), symbols)] * has_symbols,
        *[(Options(compress_kernels=True), driver)] * is_compressible,
    ]
    yield from ((options, cost or "nothing") for options, cost in singles)
    together = Options(dedupe=is_spare, strip=has_symbols, compress_kernels=is_compressible)
    costs = [cost for _, cost in singles if cost]
    if len(singles) > 1:
        yield together, "; ".join(costs) or "nothing"

    machine_code = (name for name in names if name.startswith(("sm_", "gfx")))
    generations = [tuple(its) for _, its in groupby(machine_code, _generation)]
    served, drops = coverage(inventory.every(ours)), []
    for dropped in accumulate(generations[:-1][:steps]):
        after = inventory.pruned(model, code, inventory.keeping(Options(drop_arch=dropped)))
        if not inventory.emptied(inventory.every(code), inventory.every(after)):
            lost = losses(served, coverage(inventory.every(inventory.own(model, after))))
            drops.append((dropped, lost or "some GPUs run code for an older chip"))
    yield from ((Options(drop_arch=dropped), cost) for dropped, cost in drops)
    for dropped, cost in drops if singles else ():
        yield replace(together, drop_arch=dropped), "; ".join([*costs, cost])


def _generation(name: str) -> str:
    """Turing has the major of Volta."""
    return (
        name
        if name == "sm_75"
        else re.sub(r"(?<=_)(\d+)\d[af]?$|(?<=gfx)(\d+?)\w\w\b.*", r"\1\2", name)
    )


def _tried(model: LoadModel, options: Options, scratch: Path) -> int:
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        shrinker = Shrinker(Path(name), no_progress)
        plan = Plan(model.with_options(options)).then(*shrinker.stages)
        changes = changes_for(plan.model.view)
        return write_wheel(model.wheel, changes, Path(name), model.wheel.filename).stat().st_size
