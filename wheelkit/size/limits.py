"""`--max-size`: the finding for a repaired wheel that is over it, with what would fit."""

import shlex
from pathlib import Path

from wheelkit.analysis import LoadModel
from wheelkit.core.progress import Progress
from wheelkit.core.results import Finding
from wheelkit.core.size_results import Remedy, Sizes
from wheelkit.core.wording import in_megabytes
from wheelkit.rules import OVER_MAX_SIZE
from wheelkit.size.remedies import sizes_of
from wheelkit.size.splitting import can_split

# How many generations of GPUs the advice may drop.
_MOST_GENERATIONS = 8


def too_large(written: LoadModel, limit: int, scratch: Path, progress: Progress) -> Finding:
    sizes = sizes_of(written, scratch, progress, steps=_MOST_GENERATIONS)
    largest = sizes.members[0]
    tried = "" if written.options.strip is False else " even when stripped"
    message = (
        f"The wheel would have {in_megabytes(sizes.total)}{tried}, which is over the --max-size of"
        f" {in_megabytes(limit)}. Its largest file, {largest.name}, takes"
        f" {in_megabytes(largest.size)}."
    )
    remedies = _fitting_remedies(sizes, limit)
    ways = [
        f"{shlex.join(remedy.options)} (about {in_megabytes(remedy.size)}; costs: {remedy.cost})"
        for remedy in remedies
    ]
    options = remedies[0].options if remedies else None
    if can_split(written, limit):
        split = ("--split", f"{limit / 10**6:g}MB")
        ways.append(" ".join(split))
        options = options or split
    if ways:
        fix = f"The wheel would fit with {', or with '.join(ways)}."
    else:
        fix = "No option of wheelkit makes the wheel fit. Ship less, or raise --max-size."
    return OVER_MAX_SIZE.finding(None, message, fix, remedy=options)


def _fitting_remedies(sizes: Sizes, limit: int) -> list[Remedy]:
    """The cheapest remedy that is enough, and then the cheapest that needs no newer driver."""
    fitting = [remedy for remedy in sizes.remedies if remedy.size <= limit]
    for_old_drivers = [
        remedy for remedy in fitting[1:] if "--compress-kernels" not in remedy.options
    ]
    return [*fitting[:1], *for_old_drivers[:1]]
