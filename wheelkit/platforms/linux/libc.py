"""Which C library a file was built for."""

import re
from collections.abc import Iterator

from wheelkit.analysis import Link, LoadModel, Node, Objection, Step, cannot_load
from wheelkit.core.binary import Binary
from wheelkit.core.wording import listed
from wheelkit.platforms.linux.system_symbols import MUSL_LIBC, exports_unversioned
from wheelkit.rules import WRONG_LIBC

_GLIBC = re.compile(
    r"lib(c|m|mvec|dl|pthread|rt|util|resolv|anl)\.so\.\d+|ld(-linux.*|(64)?\.so\.\d)"
)
# musl's loader answers to all of these itself, glibc's names included.
_MUSL_STANDS_FOR = re.compile(r"lib(c|m|dl|pthread|rt|util|xnet)\..*")


def libc_of(name: str) -> str | None:
    """The C library to which a file of that name belongs."""
    return "glibc" if _GLIBC.fullmatch(name) else "musl" if MUSL_LIBC.fullmatch(name) else None


def linked_libc(binary: Binary) -> str | None:
    linked = {libc_of(needed.name) for needed in binary.needed}
    return next((each for each in ("glibc", "musl") if each in linked), None)


def names_musl(python: str) -> bool:
    """Before 3.11, Python on musl called itself gnu."""
    return int(python.rstrip("t")[1:] or 0) >= 11


def libc_of_suffix(name: str) -> str | None:
    """The C library of the only Python that imports a module of this name."""
    found = re.search(r"\.cpython-(\d+)\w*-\w+-linux-(gnu|musl)\w*\.so$", name)
    if found is None:
        return None
    return "musl" if found[2] == "musl" else "glibc" if names_musl(found[1]) else None


def objections(model: LoadModel) -> Iterator[Objection]:
    for node in model.graph.nodes:
        if links := _foreign_links(model, node):
            objection = _wrong_libc(model, node, links)
            if model.platform.system != "musl":
                yield objection
            elif lacking := _beyond_musl(links):
                message = f"{objection.message} musl lacks {listed(lacking)}."
                yield objection._replace(message=message)
            else:
                yield objection.doubted("musl loads it, but the two differ in what they do.")


def admit(model: LoadModel) -> Step:
    """Some wheels carry builds for several platforms, and on glibc one that fits is enough.

    musl would load the others too, with results that nobody has tested.
    """
    graph, own = model.graph, model.platform.system
    named = {node: libc_of_suffix(node.name) for node in graph.modules}
    for node in named if {own, None}.isdisjoint(named.values()) else ():
        if linked_libc(node.binary) in (None, own):
            message = (
                f"{node.member} is named for Python on {named[node]}, but the wheel is for {own}."
            )
            yield Objection(WRONG_LIBC, node, message, f"Build it with a Python for {own}.")
    starts = graph.modules or graph.nodes
    misfits = {node: links for node in graph.nodes if (links := _foreign_links(model, node))}
    libcs = ({linked_libc(n.binary) for n in graph.closure([each])} - {None} for each in starts)
    has_fit = not misfits or any(each == {own} for each in libcs)
    for node in graph.closure(starts) if misfits else ():
        links = misfits.get(node, [])
        if links and (not has_fit or (own == "musl" and not model.choices.is_provided(links[0]))):
            yield _wrong_libc(model, node, links)._replace(blocks=False)


def _foreign_links(model: LoadModel, node: Node) -> list[Link]:
    return [k for k in model.graph.links_of(node) if k.kind == "foreign-libc" and not k.provider]


def _wrong_libc(model: LoadModel, node: Node, links: list[Link]) -> Objection:
    own = model.platform.system
    cause = f"{node.member} is for {libc_of(links[0].name)}, not {own} as the wheel is"
    return cannot_load(WRONG_LIBC, node, cause, f"Build it in an image with {own}.", links[0].name)


def _beyond_musl(links: list[Link]) -> list[str]:
    # The list of its exports lacks the aliases for large files.
    symbols = (s.name for link in links for s in link.wanted if "64" not in s.name)
    return [
        *(link.name for link in links if not _MUSL_STANDS_FOR.fullmatch(link.name)),
        *(name for name in symbols if not exports_unversioned("libc.so", name)),
    ]
