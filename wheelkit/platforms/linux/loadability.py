"""What makes a loader reject, or misread, an ELF file that has all its libraries."""

from collections.abc import Iterator

from wheelkit.analysis import LoadModel, Node, Objection, cannot_load
from wheelkit.archive.linux_tags import parse_tag
from wheelkit.platforms.linux.files import elf, load_facts
from wheelkit.rules import TAG_TOO_OLD, UNLOADABLE, WRONG_ARCHITECTURE

# What glibc sets aside for all the libraries that a process opens later (TLS_STATIC_SURPLUS).
_STATIC_TLS_SURPLUS = 1664


def unloadable(model: LoadModel) -> Iterator[Objection]:
    for node in model.graph.nodes:
        # A program loads what it links at its start, when these limits do not apply.
        is_opened = any(
            not start.binary.executable or start.is_module for start in model.starts(node) or [node]
        )
        for cause, fix in _faults(model, node, is_opened):
            yield cannot_load(UNLOADABLE, node, f"{node.member} {cause}", fix)
        yield from _packed_relocations(model, node)


def _faults(model: LoadModel, node: Node, is_opened: bool) -> Iterator[tuple[str, str]]:
    facts, is_glibc = load_facts(node), model.platform.system == "glibc"
    if facts.has_android_relocations:
        yield (
            "has relocations in Android's form, which the loader passes over",
            "Link without --pack-dyn-relocs.",
        )
    if is_opened and is_glibc and facts.forbids_dlopen:
        yield "forbids being opened by a running program", "Link without -z nodlopen."
    if is_opened and is_glibc and facts.is_program:
        yield (
            "is a program, which the loader will not open as a library",
            "Link with -shared, not -pie.",
        )
    if is_opened and facts.static_tls > (_STATIC_TLS_SURPLUS if is_glibc else 0):
        cause = (
            f"has {facts.static_tls:,} bytes of initial-exec thread-locals, for which the loader"
            " has no room"
        )
        yield cause, "Compile without -ftls-model=initial-exec."


def _packed_relocations(model: LoadModel, node: Node) -> Iterator[Objection]:
    binary, fix = elf(node), "Link without packed relocations (-z nopack-relative-relocs)."
    if not (binary.has_packed_relocations and binary.needed):
        return
    versions = {version for needed in binary.needed for version in needed.versions}
    if model.platform.system == "musl":
        tags = [tag for tag in map(parse_tag, model.view.filename.platform_tags) if tag]
        found = cannot_load(
            TAG_TOO_OLD, node, f"{node.member} has DT_RELR, which musl reads from 1.2.4", fix
        )
        if tags:
            is_possible = min(tag.libc_version for tag in tags) >= (1, 2)
            yield found.doubted("Older systems take the tag too.") if is_possible else found
    elif (
        versions
        and "GLIBC_ABI_DT_RELR" not in versions
        and any(n.name == "libc.so.6" for n in binary.needed)
    ):
        cause = (
            f"{node.member} has DT_RELR without GLIBC_ABI_DT_RELR, which glibc passes over before"
            " 2.36 and refuses since"
        )
        yield cannot_load(UNLOADABLE, node, cause, fix)


def too_new_for_armv6(model: LoadModel) -> Iterator[Objection]:
    for node in model.graph.nodes if "linux_armv6l" in model.view.filename.platform_tags else ():
        if elf(node).arm_version > 6:
            cause = f"{node.member} is for ARMv7 or later, but the wheel is for ARMv6"
            yield cannot_load(
                WRONG_ARCHITECTURE, node, cause, "Compile with -march=armv6, or retag."
            )
