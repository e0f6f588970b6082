"""What a project states that it ships: `--require-arch` and `--only-bundled`."""

from collections.abc import Iterator, Sequence

from wheelkit.analysis import LoadModel, Node
from wheelkit.core.results import Finding
from wheelkit.core.wording import counted, listed
from wheelkit.formats import unhashed
from wheelkit.formats.kernels import in_order, read_containers
from wheelkit.formats.kernels.records import Container
from wheelkit.inspection.gpu_coverage import coverage, known_gpus, named, vendor_of
from wheelkit.rules import ARCHITECTURE_NOT_COVERED, UNEXPECTED_LIBRARY


def required_architectures(model: LoadModel, patterns: Sequence[str]) -> Iterator[Finding]:
    """Yields a finding wherever the GPU code does not cover the GPUs of `--require-arch`."""
    gpus = known_gpus(patterns)
    if not gpus:
        return
    vendors: set[str] = set()
    for node in model.graph.nodes:
        containers = read_containers(node.file, node.binary.format)
        launched = [container for container in containers if container.is_launched]
        vendors.update(container.vendor for container in launched)
        if finding := _uncovered(model, node, launched, gpus) or _unreadable(node, launched):
            yield finding
    foreign = [gpu for gpu in gpus if vendor_of(gpu) not in vendors]
    if foreign and vendors:
        message = f"All the wheel's GPU code is for another vendor than that of {named(foreign)}."
        yield ARCHITECTURE_NOT_COVERED.finding(None, message, "Build for it, or stop requiring it.")
    elif foreign:
        message = "The wheel has no GPU code, so --require-arch holds it to nothing."
        yield ARCHITECTURE_NOT_COVERED.finding(None, message, severity="note")


def _uncovered(
    model: LoadModel, node: Node, containers: list[Container], gpus: Sequence[str]
) -> Finding | None:
    """Returns a finding if some of this binary's kernels cannot run on one of the GPUs."""
    # A vendor's library has separate kernels for each GPU, and chooses among them.
    chooses = model.is_vendors(node)
    lacking = {}
    for gpu, support in coverage(containers, gpus).items():
        has_some_kernels = support.none < sum(support)
        if support.none and not (chooses and has_some_kernels):
            lacking[gpu] = support
    if not lacking:
        return None
    worst = max(lacking.values(), key=lambda support: support.none)
    architectures: list[str] = []
    for container in containers:
        architectures += (entry.name for entry in container.entries)
    return ARCHITECTURE_NOT_COVERED.finding(
        node.member,
        f"In {node.member}, the kernels of {worst.none:,} of"
        f" {counted(sum(worst), 'source file')} cannot run on {named(lacking)}."
        f" It has {listed(in_order(architectures), 20)}.",
        "Add it to -gencode or CMAKE_CUDA_ARCHITECTURES, or stop requiring it.",
    )


def _unreadable(node: Node, containers: list[Container]) -> Finding | None:
    """Returns a finding if some of this binary's GPU code does not show what it was built for."""
    if all(container.entries or container.is_editable for container in containers):
        return None
    message = f"{node.member} has GPU code that cannot be read, so its GPUs are unknown."
    fix = "List it with `cuobjdump`, and waive this for the file if it is right."
    return ARCHITECTURE_NOT_COVERED.finding(node.member, message, fix)


def unexpected_libraries(model: LoadModel, patterns: Sequence[str] | None) -> Iterator[Finding]:
    """Yields a finding for each bundled library that `--only-bundled` does not list."""
    if patterns is None:
        return
    for node in model.graph.nodes:
        if not model.is_bundled(node) or model.choices.names(patterns, node):
            continue
        importers = [link.importer.member for link in model.graph.links if link.provider is node]
        purpose = f" for {listed(importers, 2)}" if importers else ""
        yield UNEXPECTED_LIBRARY.finding(
            node.member,
            f"{node.member} is bundled{purpose},"
            f" but no --only-bundled matches {unhashed(node.name)}.",
            "Stop linking it; or check its licence, and add it to the list.",
        )
