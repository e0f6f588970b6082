"""What a project states that it ships: `--require-arch` and `--only-bundled`."""

from collections.abc import Iterator, Sequence

from wheelkit.analysis import LoadModel
from wheelkit.core.results import Finding
from wheelkit.core.wording import counted, listed
from wheelkit.formats import unhashed
from wheelkit.formats.kernels import in_order, read_containers
from wheelkit.inspection.gpu_coverage import coverage, known_gpus, named, vendor_of
from wheelkit.rules import ARCHITECTURE_NOT_COVERED, UNEXPECTED_LIBRARY


def required_architectures(model: LoadModel, patterns: Sequence[str]) -> Iterator[Finding]:
    gpus, vendors = known_gpus(patterns), set[str]()
    for node in model.graph.nodes if gpus else ():
        containers = [c for c in read_containers(node.file, node.binary.format) if c.is_launched]
        vendors.update(each.vendor for each in containers)
        support = coverage(containers, gpus)
        # A vendor's library has separate kernels for each GPU, and chooses among them.
        chooses = model.is_vendors(node)
        short = {g: s for g, s in support.items() if s.none and not (chooses and s.none < sum(s))}
        fix = "Add it to -gencode or CMAKE_CUDA_ARCHITECTURES, or stop requiring it."
        if short:
            worst = max(short.values(), key=lambda each: each.none)
            has = listed(in_order(e.name for c in containers for e in c.entries), 20)
            yield ARCHITECTURE_NOT_COVERED.finding(
                node.member,
                f"In {node.member}, the kernels of {worst.none:,} of"
                f" {counted(sum(worst), 'source file')} cannot run on {named(short)}."
                f" It has {has}.",
                fix,
            )
        elif any(not each.entries and not each.is_editable for each in containers):
            message = f"{node.member} has GPU code that cannot be read, so its GPUs are unknown."
            fix = "List it with `cuobjdump`, and waive this for the file if it is right."
            yield ARCHITECTURE_NOT_COVERED.finding(node.member, message, fix)
    foreign = [gpu for gpu in gpus if vendor_of(gpu) not in vendors]
    if foreign and vendors:
        message = f"All the wheel's GPU code is for another vendor than that of {named(foreign)}."
        yield ARCHITECTURE_NOT_COVERED.finding(None, message, "Build for it, or stop requiring it.")
    elif foreign:
        message = "The wheel has no GPU code, so --require-arch holds it to nothing."
        yield ARCHITECTURE_NOT_COVERED.finding(None, message, severity="note")


def unexpected_libraries(model: LoadModel, patterns: Sequence[str] | None) -> Iterator[Finding]:
    for node in model.graph.nodes if patterns is not None else ():
        if model.is_bundled(node) and not model.choices.names(patterns or (), node):
            name = unhashed(node.name)
            importers = [k.importer.member for k in model.graph.links if k.provider is node]
            yield UNEXPECTED_LIBRARY.finding(
                node.member,
                f"{node.member} is bundled{f' for {listed(importers, 2)}' * bool(importers)},"
                f" but no --only-bundled matches {name}.",
                "Stop linking it; or check its licence, and add it to the list.",
            )
