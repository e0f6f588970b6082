"""What a Linux loader demands of a file, and what the platform tag promises."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from wheelkit.catalog.system import is_foundation, is_system_library
from wheelkit.check.subject import Subject
from wheelkit.core.results import Finding
from wheelkit.core.wording import listed
from wheelkit.graph.model import Link, Node, closure, is_eager
from wheelkit.graph.tags import Violation, audit_tags
from wheelkit.rules.platform import (
    EXECUTABLE_STACK,
    MISALIGNED_SEGMENT,
    ORPHAN_VERSION_NEED,
    TAG_TOO_OLD,
    WRONG_LIBC,
)

_MOST_CLAUSES = 5
_SMALLEST_PAGE = 1 << 12
_LARGEST_PAGES = {"aarch64": 1 << 16, "ppc64le": 1 << 16, "ppc64": 1 << 16}


def findings(subject: Subject) -> Iterator[Finding]:
    graph = subject.graph
    if graph.platform.format != "elf":
        return
    yield from _tags(subject)
    for node in (*graph.nodes, *graph.runtime):
        yield from _libc(subject, node)
        yield from _alignment(subject, node)
        if graph.platform.system == "glibc":  # musl ignores both
            yield from _stack(subject, node)
            yield from _version_needs(subject, node)


def _is_libc_name(name: str) -> bool:
    return name == "libc.so.6" or name.startswith(("libc.musl-", "ld-musl-"))


def _tags(subject: Subject) -> Iterator[Finding]:
    audit = audit_tags(subject.graph, check_isa=not subject.choices.options.disable_isa_ext_check)
    oldest = audit.oldest
    fix = (
        f"The oldest tag that fits is {oldest.tag}. Use that, or build in an older image."
        if oldest
        else "No tag fits. Build in a manylinux or musllinux image, for the baseline CPU."
    )
    reported: set[Violation] = set()
    for tag in subject.wheel.filename.platform_tags:
        by_node: dict[Node, list[Violation]] = defaultdict(list)
        for violation in audit.violations(tag):
            if violation not in reported and not _is_excluded(subject, violation):
                reported.add(violation)
                by_node[violation.node].append(violation)
        for node, violations in by_node.items():
            clauses = [str(each).removeprefix(f"{node.member} ") for each in violations]
            if len(clauses) > _MOST_CLAUSES + 1:
                clauses[_MOST_CLAUSES:] = [f"has {len(clauses) - _MOST_CLAUSES} more such needs"]
            cause = f"{node.member} asks more than {tag} promises: it {'; it '.join(clauses)}"
            end = filter(None, [violations[0].library])
            if any(_is_certain(subject, violation) for violation in violations):
                yield subject.load_failure(TAG_TOO_OLD, node, cause, fix, *end)
            else:
                yield subject.finding(TAG_TOO_OLD, node, f"{cause}.", fix, *end, severity="warning")


def _links_at_fault(violation: Violation) -> Iterator[Link]:
    return (link for link in violation.node.links if link.needed.name == violation.library)


def _is_excluded(subject: Subject, violation: Violation) -> bool:
    """As in repair, a library that users provide has no say in the tag, unless it is libc's kin."""
    system = subject.graph.platform.system
    return any(
        subject.is_provided_otherwise(link) and not is_foundation(link.name, system)
        for link in _links_at_fault(violation)
    )


def _is_certain(subject: Subject, violation: Violation) -> bool:
    """A version that a library in the wheel defines is there, whatever the policy says."""
    links = _links_at_fault(violation)
    return violation.kind in ("version", "banned-symbol") and not any(to.provider for to in links)


def _libc(subject: Subject, node: Node) -> Iterator[Finding]:
    on_musl = subject.graph.platform.system == "musl"
    for link in node.links:
        if _is_libc_name(link.name) and ("musl" in link.name) != on_musl and not link.provider:
            own, other = ("musl", "glibc") if on_musl else ("glibc", "musl")
            cause = f"{node.member} is linked against {other}, but the wheel is for {own}"
            fix = f"Build it in an image with {own}."
            if on_musl:
                yield subject.finding(WRONG_LIBC, node, f"{cause}.", fix, severity="warning")
            else:
                yield subject.load_failure(WRONG_LIBC, node, cause, fix, link.name)


def _stack(subject: Subject, node: Node) -> Iterator[Finding]:
    if node.binary.executable_stack and not node.binary.executable:
        cause = f"{node.member} asks for an executable stack, which glibc 2.41 and later refuse"
        fix = "Link with -Wl,-z,noexecstack, or run `wheelkit repair --clear-execstack`."
        yield subject.load_failure(EXECUTABLE_STACK, node, cause, fix)


def _alignment(subject: Subject, node: Node) -> Iterator[Finding]:
    loads = subject.load_facts(node).loads
    for load in loads:
        alignment = max(load.align, _SMALLEST_PAGE)
        if (load.vaddr - load.offset) % alignment:
            cause = (
                f"{node.member} has a segment at offset {load.offset:#x} and address"
                f" {load.vaddr:#x}, which do not agree modulo {alignment:#x}"
            )
            fix = "Strip the file before any tool edits it, not afterwards."
            if node.is_wheelkits:
                yield MISALIGNED_SEGMENT.finding(node.member, f"{cause}.", fix)
            else:
                yield subject.load_failure(MISALIGNED_SEGMENT, node, cause, fix)
            return
    page = _LARGEST_PAGES.get(node.binary.arch, 0)
    if (smallest := min((load.align for load in loads), default=page)) < page:
        yield subject.finding(
            MISALIGNED_SEGMENT,
            node,
            f"{node.member} has a segment aligned to {smallest:,} bytes,"
            f" so it may not load on a kernel with {page >> 10} KiB pages.",
            f"Link with -Wl,-z,max-page-size={page}, and give patchelf --page-size {page}.",
            severity="warning",
        )


def _version_needs(subject: Subject, node: Node) -> Iterator[Finding]:
    linked = {needed.name for needed in node.binary.needed}
    orphans = [name for name in subject.load_facts(node).versioned_libraries if name not in linked]
    if not orphans:
        return
    cause = f"{node.member} needs symbol versions from {listed(orphans)}, which it does not link"
    fix = "Relink it without the library; removing only the link leaves the version record."
    loaded = closure(subject.entry_points.get(node, [node]), is_eager)
    others = {needed.name for each in loaded for needed in each.binary.needed}
    if all(name in others or is_system_library(name, "glibc") for name in orphans):
        message = f"{cause}. It works only while something else loads that."
        yield subject.finding(ORPHAN_VERSION_NEED, node, message, fix, severity="warning")
    else:
        yield subject.load_failure(ORPHAN_VERSION_NEED, node, cause, fix, orphans[0])
