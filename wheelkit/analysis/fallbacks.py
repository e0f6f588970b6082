"""Imports whose failure other code relies on, and which a lazy library would let succeed."""

import re
from collections.abc import Iterator

from wheelkit.analysis.library_options import Precision
from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.module_names import import_path
from wheelkit.analysis.nodes import Link, Node, Objection
from wheelkit.archive.filename import normalized
from wheelkit.core.fileview import mentioned
from wheelkit.core.wording import listed
from wheelkit.formats import sections_named, unhashed
from wheelkit.rules import GPU_BACKEND, IMPORT_GUARD, NEEDED_AT_IMPORT

_GPU_WORDS = re.compile(
    r"\b(gpu|(cu|cuda|rocm|hip)-?(\d+x?)?|opencl|ocl|vulkan|sycl|xpu|directml|dml|backend|plugin|\d+)\b"
)
GATE_MARK = b"Added by wheelkit, in front of the extension module of the same name."


def gate_member(module: Node) -> str:
    """Python prefers a package to a module of the same name beside it."""
    return f"{import_path(module.member)}/__init__.py"


def gated(model: LoadModel, module: Node) -> list[Link]:
    """The lazy links whose absence fails the module's import."""
    member = gate_member(module)
    text = (
        model.code.read(member)
        if member in model.wheel.members or member in model.view.written
        else b""
    )
    links = load_time_links(model, module) if GATE_MARK in text else ()
    return [link for link in links if link.proxy and ascii(link.proxy.name)[1:].encode() in text]


def load_time_links(model: LoadModel, entry: Node) -> list[Link]:
    """Those that the linker left eager, whatever a repair has made of them."""
    key = model.platform.key

    def was_eager(link: Link) -> bool:
        delayed = (each.name for each in link.importer.original.needed if each.delayed)
        return key(unhashed(link.name)) not in (key(unhashed(name)) for name in delayed)

    nodes = model.graph.closure([entry], was_eager)
    return [link for node in nodes for link in model.graph.links_of(node) if was_eager(link)]


def may_be_absent(model: LoadModel, link: Link) -> bool:
    return not (link.provider or link.is_system) and (
        link.is_proxied or model.choices.is_lazy(link)
    )


def reason_to_need(model: LoadModel, entry: Node) -> str:
    """Why, with no option given, its load must go on failing without its libraries."""
    if not entry.is_module:
        found = None if entry.binary.executable else model.code.opening_guard(entry.name)
        guards = [found] if found else []
    elif _starts_kokkos(model, entry):
        return "Kokkos ends the process if it starts without them"
    else:
        guards = [(file, guard) for file, guard in model.code.guards(entry.member) if guard]
        guards *= len(guards) == len(model.code.guards(entry.member))
    if guards and all(guard.kind == "replaces" for _, guard in guards):
        return f"{guards[0][0]}:{guards[0][1].line} falls back on that"
    return ""


def is_default(model: LoadModel, link: Link) -> bool:
    """No option speaks of how the library loads."""
    choice = model.choices.loading(link)
    return choice is not None and choice.precision == Precision.DEFAULT


def lacks_gate(model: LoadModel, link: Link) -> str:
    """Why the link must be needed but cannot be, which keeps it eager."""
    is_asked, entries = model.choices.is_needed(link), model.starts(link.importer)
    can_gate = [e for e in entries if e.is_module and not e.name.startswith("__init__.")]
    if is_asked and not (can_gate and all(e in can_gate for e in entries if e.is_module)):
        return "only an extension module's import can be made to fail, and no such import loads it"
    if is_default(model, link) and not (link.provider or link.needed.delayed):
        for entry in (each for each in entries if each not in can_gate):
            if reason := reason_to_need(model, entry):
                return f"{entry.name} must fail to load without it, as {reason}"
    return ""


def objections(model: LoadModel) -> Iterator[Objection]:
    if not any(may_be_absent(model, link) for link in model.graph.links):
        return
    host, told = _host_package(model), set[object]()
    for module in (each for each in model.importable if each in model.imported):
        absent = [k for k in load_time_links(model, module) if may_be_absent(model, k)]
        kept = [link for link in gated(model, module) if link in absent]
        free = [k for k in absent if k not in kept and not model.choices.is_needed(k)]
        ends = model.code.guards(module.member) if absent else []
        if kept and not all(guard and guard.copes for _, guard in ends):
            yield Objection(
                NEEDED_AT_IMPORT,
                module,
                f"Importing {module.member} raises ImportError without"
                f" {listed(k.name for k in kept)}.",
                "If it should import without them, repair the wheel as built with --lazy LIB.",
            )
        if not free:
            continue
        names = listed(link.name for link in free)
        fix = (
            "To have the import fail as it did, repair with --needed"
            f" {'gpu' if free[0].is_gpu else free[0].name}."
        )
        if host and not kept and host not in told:
            told.add(host)
            message = (
                f"The wheel looks like a backend of {host}, which may take a successful import of"
                f" {module.member} to mean a GPU. Once lazy, that imports without {names}."
            )
            yield Objection(GPU_BACKEND, module, message, fix)
        for file, guard in ends if any(link.proxy for link in free) else ():
            if guard and (file, guard) not in told:
                told.add((file, guard))
                does = "supplies a replacement" if guard.kind == "replaces" else guard.kind
                message = (
                    f"{file}:{guard.line} {does} if {module.member} cannot be imported, but that"
                    f" now imports without {names}."
                )
                matters = guard.kind in ("replaces", "sets a flag")
                yield Objection(
                    IMPORT_GUARD, module, message, fix, severity=None if matters else "note"
                )


def _host_package(model: LoadModel) -> str | None:
    """The requirement that is named like the wheel without its GPU words: osqp for osqp-cu12."""
    name = normalized(model.wheel.filename.distribution)
    plain = re.sub("-+", "-", _GPU_WORDS.sub("", name)).strip("-")
    required = (
        (normalized(each.name) for each in model.requirements.by_text.values())
        if plain != name
        else ()
    )
    return plain if plain in required else None


def _starts_kokkos(model: LoadModel, module: Node) -> bool:
    """Its bindings start it as they are imported, and it aborts when a GPU call fails."""
    nodes = {k.importer for k in load_time_links(model, module) if k.is_gpu and k.is_proxied}
    return any(
        mentioned(
            node.file,
            ["Kokkos::initialize()"],
            sections_named(node.file, node.binary.format, (".rodata", ".rdata")),
        )
        for node in nodes
    )
