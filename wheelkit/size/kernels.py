"""`--drop-arch`, `--keep-arch` and `--compress-kernels`."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from wheelkit.analysis import LoadModel, Node, Objection, Step
from wheelkit.analysis.changes import Change, Remember
from wheelkit.archive.problems import writing
from wheelkit.archive.workers import Tally, usable_cores
from wheelkit.core.progress import Progress
from wheelkit.core.results import Action
from wheelkit.core.wording import counted, listed
from wheelkit.formats import naming
from wheelkit.formats.kernels import in_order
from wheelkit.formats.kernels.edit import rewrite
from wheelkit.inspection.gpu_coverage import coverage, described, losses
from wheelkit.rules import (
    GPU_ARCHITECTURE_DROPPED,
    KERNELS_RECOMPRESSED,
    KERNELS_UNTOUCHED,
    NO_GPU_CODE_LEFT,
    UNUSED_PATTERN,
)
from wheelkit.size.copies import copy_of, swapped
from wheelkit.size.inventory import (
    DEFAULT_LEVEL,
    Kernels,
    costs_nothing,
    emptied,
    every,
    keeping,
    kernels_of,
    names_in,
    own,
    pruned,
)

# The first driver that reads zstd came with CUDA 12.4. On Windows it is 551.61.
OLDEST_DRIVER = "550.54.14"
_UNPROVEN = "No edited kernel has been launched on a GPU by wheelkit's tests, so test this wheel."


def edit_kernels(model: LoadModel, scratch: Path, progress: Progress) -> Step:
    """The stage that drops GPU architectures and recompresses kernels."""
    options = model.options
    before = kernels_of(model)
    after = pruned(model, before, keeping(options))
    own_names = names_in(every(own(model, before)))
    objections = [*_unused(model, own_names), *_emptied(before, after)]
    yield from objections
    if any(objection.is_error for objection in objections):
        return
    yield from _untouched(model, before)
    has_recompressed = yield from _edit_binaries(model, before, after, scratch, progress)
    if after != before:
        yield _coverage(own(model, before), own(model, after))
    if options.kernel_compression_level and not options.compress_kernels:
        message = "--kernel-compression-level does nothing without --compress-kernels."
        yield Objection(UNUSED_PATTERN, None, message, "Pass both, or neither.")
    if has_recompressed:
        yield Remember("needs_driver", frozenset([OLDEST_DRIVER]))
        yield _driver_notice(model, before)


def _edit_binaries(
    model: LoadModel, before: Kernels, after: Kernels, scratch: Path, progress: Progress
) -> Generator[Change | Action | Objection, None, bool]:
    """Edits each binary that needs it, and returns whether any kernel was recompressed."""
    options = model.options
    wanted = {
        node: containers
        for node, containers in before.items()
        if after[node] != containers or (options.compress_kernels and not model.is_vendors(node))
    }
    total = sum(len(container.extent) for container in every(wanted))
    level = options.kernel_compression_level or DEFAULT_LEVEL
    has_recompressed = False
    pool = ThreadPoolExecutor(options.jobs or usable_cores(), "wheelkit")
    try:
        with progress("Editing GPU code", total) as advance:
            edit = partial(
                rewrite,
                keeps=keeping(options),
                recompress=(level, pool) if options.compress_kernels else None,
                advance=Tally(advance).advance,
            )
            for node in wanted:
                is_pruned = after[node] != before[node]
                count = yield from _edit(node, edit, is_pruned, scratch)
                if is_pruned:
                    dropped = set(names_in(before[node])) - set(names_in(after[node]))
                    yield Action("drop-arch", node.member, ", ".join(in_order(dropped)))
                    yield Remember("dropped_architectures", frozenset(dropped))
                if count:
                    has_recompressed = True
                    detail = f"{counted(count, 'entry', 'entries')}, zstd level {level}"
                    yield Action("compress-kernels", node.member, detail)
    finally:
        pool.shutdown(cancel_futures=True)
    return has_recompressed


def _driver_notice(model: LoadModel, kernels: Kernels) -> Objection:
    message = f"The recompressed kernels need NVIDIA driver {OLDEST_DRIVER} (CUDA 12.4) or later."
    if costs_nothing(model, kernels):
        message += " The wheel needed that already."
        return Objection(KERNELS_RECOMPRESSED, None, message, _UNPROVEN, severity="note")
    fix = f"Say so in the release notes. {_UNPROVEN}"
    return Objection(KERNELS_RECOMPRESSED, None, message, fix)


def _edit(
    node: Node, edit: Callable[..., int], is_pruned: bool, scratch: Path
) -> Generator[Change | Action | Objection, None, int]:
    """Edits a copy of one binary, and returns how many entries were recompressed."""
    with naming(node.member), writing(node.member, scratch, "TMPDIR"):
        copy = copy_of(node, scratch)
        count = edit(node.file, copy, node.binary.format)
        if count or is_pruned:
            yield from swapped(node, copy)
    return count


def _unused(model: LoadModel, names: tuple[str, ...]) -> Iterator[Objection]:
    """Objects to each pattern that matches no architecture that the wheel has or once had."""
    options = model.options
    known = (*names, *model.choices.manifest.dropped_architectures)
    for flag, patterns in (("--drop-arch", options.drop_arch), ("--keep-arch", options.keep_arch)):
        for pattern in patterns:
            if any(fnmatchcase(name, pattern) for name in known):
                continue
            message = f"{flag} {pattern} matches none of the wheel's GPU code."
            fix = f"It has {listed(names, 40)}." if names else "Drop the option."
            # A slip there would remove what was meant to stay.
            is_fatal = flag == "--keep-arch" and bool(names)
            yield Objection(
                UNUSED_PATTERN, None, message, fix, severity="error" if is_fatal else None
            )


def _emptied(before: Kernels, after: Kernels) -> Iterator[Objection]:
    for node in before:
        if lost := emptied(before[node], after[node]):
            message = (
                f"{node.member} would have no code left for the kernels of"
                f" {counted(len(lost), 'source file')}, built only for"
                f" {listed(names_in(lost), 12)}."
            )
            yield Objection(NO_GPU_CODE_LEFT, node, message, "Keep one of those architectures.")


def _untouched(model: LoadModel, kernels: Kernels) -> Iterator[Objection]:
    for node, containers in kernels.items():
        if model.is_vendors(node):
            message = f"{node.member} is the GPU vendor's own library, so its code is left alone."
            yield Objection(KERNELS_UNTOUCHED, node, message, "Require it instead of bundling it.")
        elif unknown := sum(not container.is_editable for container in containers):
            message = (
                f"{node.member} has {counted(unknown, 'container')} of GPU code in a layout that"
                " wheelkit does not know, which are left alone."
            )
            yield Objection(KERNELS_UNTOUCHED, node, message, "Upgrade wheelkit, or rebuild.")


def _coverage(before: Kernels, after: Kernels) -> Objection:
    """Says which GPUs the wheel served before pruning, and which it serves now."""
    was = coverage(every(before))
    now = coverage(every(after))
    lost = losses(was, now)
    message = f"Pruning {lost}." if lost else "Every GPU still has code, if for an older chip."
    message += f" The wheel ran on {described(was)}."
    if described(now) != described(was):
        message += f" It now runs on {described(now)}."
    fix = f"Say so in the release notes. {_UNPROVEN}"
    return Objection(
        GPU_ARCHITECTURE_DROPPED, None, message, fix, severity=None if lost else "note"
    )
