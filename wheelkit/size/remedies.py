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
from wheelkit.core.size_results import Remedy, Sizes, SizeShare
from wheelkit.formats.kernels import in_order, names_in
from wheelkit.inspection.gpu_coverage import coverage, losses
from wheelkit.size import inventory
from wheelkit.size.duplicates import copies
from wheelkit.size.estimate import Estimator
from wheelkit.size.inventory import Kernels
from wheelkit.size.shrinking import Shrinker
from wheelkit.size.weights import STRIPPED
from wheelkit.stages.output import changes_for
from wheelkit.stages.plan import Plan

# Up to this much in the binaries concerned, each remedy is tried for real. Above it, the remedies
# are estimated from one measurement, since trying each would compress the same bytes many times.
_SMALL = 1 << 20


def sizes_of(model: LoadModel, scratch: Path, progress: Progress, steps: int = 3) -> Sizes:
    """Returns where the wheel's bytes go, and which options would save some.

    `steps` limits how many generations of GPUs the remedies drop.
    """
    wheel = model.wheel
    estimator = Estimator(model, progress)
    members = sorted(
        wheel.members.values(), key=lambda member: (-member.compressed_size, member.name)
    )
    labels = estimator.weights.by_label()
    kinds = {label: labels.pop(label, 0) for label in STRIPPED}
    has_symbols = any(kinds.values())
    kinds["duplicates"] = _size_of_duplicates(model)

    is_small = estimator.weights.plain_bytes <= _SMALL
    remedies = []
    for options, cost in _candidates(model, estimator, has_symbols, steps):
        size = _tried(model, options, scratch) if is_small else estimator.estimate(options)
        if size < wheel.source.size:
            arguments = tuple(as_arguments(options))
            remedies.append(Remedy(arguments, wheel.source.size - size, size, cost))
    return Sizes(
        wheel.source.size,
        tuple(SizeShare(member.name, member.compressed_size) for member in members),
        tuple(SizeShare(name, labels[name]) for name in in_order(labels)),
        tuple(SizeShare(kind, size) for kind, size in kinds.items()),
        tuple(remedies),
    )


def _size_of_duplicates(model: LoadModel) -> int:
    size = 0
    for _, *repeats in copies(model):
        size += sum(model.wheel.members[node.member].compressed_size for node in repeats)
    return size


def _candidates(
    model: LoadModel, estimator: Estimator, has_symbols: bool, steps: int
) -> Iterator[tuple[Options, str]]:
    """Yields the options that could help, with their cost: alone, cheapest first, then together."""
    kernels = estimator.kernels
    containers = inventory.every(inventory.own(model, kernels))
    names = names_in(container for container in containers if container.is_editable)
    together = Options(
        dedupe=True if estimator.spare else None,
        strip=True if has_symbols else None,
        compress_kernels=any(map(inventory.is_compressible, names)),
    )
    singles = list(_one_by_one(model, kernels, together))
    for options, cost in singles:
        yield options, cost or "nothing"
    costs = [cost for _, cost in singles if cost]
    if len(singles) > 1:
        yield together, "; ".join(costs) or "nothing"

    drops = list(_drops(model, kernels, names, steps))
    for dropped, cost in drops:
        yield Options(drop_arch=dropped), cost
    if singles:
        for dropped, cost in drops:
            yield replace(together, drop_arch=dropped), "; ".join([*costs, cost])


def _one_by_one(
    model: LoadModel, kernels: Kernels, together: Options
) -> Iterator[tuple[Options, str]]:
    """Yields each option of `together` alone, with its cost, or "" if it has none."""
    if together.dedupe:
        yield Options(dedupe=True), ""
    if together.strip:
        yield Options(strip=True), "debuggers and profilers lose their symbols"
    if together.compress_kernels:
        cost = "" if inventory.costs_nothing(model, kernels) else "needs driver 550"
        yield Options(compress_kernels=True), cost


def _drops(
    model: LoadModel, kernels: Kernels, names: tuple[str, ...], steps: int
) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yields the architectures of the oldest generation, the oldest two, and so on, with the cost.

    The newest generation always stays, and no source file may lose all of its code.
    """
    machine_code = (name for name in names if name.startswith(("sm_", "gfx")))
    generations = [tuple(group) for _, group in groupby(machine_code, _generation)]
    before = inventory.own(model, kernels)
    served = coverage(inventory.every(before))
    for dropped in accumulate(generations[:-1][:steps]):
        selection = inventory.selection_for(Options(drop_arch=dropped), before)
        after = inventory.pruned(before, selection)
        if inventory.emptied(inventory.every(before), inventory.every(after)):
            continue
        still_served = coverage(inventory.every(after), served)
        yield dropped, losses(served, still_served) or "some GPUs run code for an older chip"


def _generation(name: str) -> str:
    """Returns an architecture's generation, such as sm_8 for sm_86, or gfx9 for gfx90a."""
    # Turing is a generation of its own, although it has the major of Volta.
    if name == "sm_75":
        return name
    return re.sub(r"(?<=_)(\d+)\d[af]?$|(?<=gfx)(\d+?)\w\w\b.*", r"\1\2", name)


def _tried(model: LoadModel, options: Options, scratch: Path) -> int:
    """Writes the wheel with these options to a scratch folder, and returns its size."""
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        shrinker = Shrinker(options, Path(name), no_progress)
        plan = Plan(model.with_options(options)).then(*shrinker.asked_stages())
        changes = changes_for(plan.model.view)
        return write_wheel(model.wheel, changes, Path(name), model.wheel.filename).stat().st_size
