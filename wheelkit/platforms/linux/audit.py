"""Which manylinux or musllinux policies a wheel's binaries meet, and why not the others.

A library outside the wheel is ignored unless some policy lists it, as `auditwheel repair
--exclude` ignores it. The symbol versions that a policy knows count wherever they are defined.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from wheelkit.analysis import Graph, Link, Node
from wheelkit.archive.linux_tags import parse_tag
from wheelkit.core.binary import NeededLibrary
from wheelkit.core.wording import listed
from wheelkit.platforms.linux.files import elf
from wheelkit.platforms.linux.policy import Policy, allowed_by_any, is_loader, policies_for
from wheelkit.platforms.linux.system_symbols import late_glibc_symbols

_RELR = "GLIBC_ABI_DT_RELR"
# Only Pythons built --with-fpectl have these.
_FPECTL = frozenset({"PyFPE_jbuf", "PyFPE_dummy", "PyFPE_counter"})


class Violation(NamedTuple):
    kind: Literal["version", "library", "banned-symbol", "isa", "soft-float"]
    node: Node
    link: Link | None = None
    # A symbol version, or the instruction set's name.
    version: str = ""
    # May be empty for a version: GLIBC_ABI_DT_RELR, for one, marks a feature of the loader.
    symbols: tuple[str, ...] = ()

    @property
    def library(self) -> str:
        return self.link.name if self.link else ""

    def __str__(self) -> str:
        """A clause, without a full stop."""
        file, symbols = self.node.member, listed(self.symbols, 3)
        if self.kind == "version":
            use = f"uses {symbols} at" if symbols else "needs"
            return f"{file} {use} version {self.version} of {self.library}"
        if self.kind == "library":
            return f"{file} needs {self.library}, which the tag does not promise"
        if self.kind == "soft-float":
            return f"{file} is built for the soft-float ABI, where the tag means hard-float"
        if self.kind == "isa":
            return f"{file} needs the {self.version} instruction set"
        return f"{file} uses {symbols}, which not every {self.library or 'Python'} has"


class TagAudit(NamedTuple):
    # For each policy of the platform, oldest first.
    by_policy: Mapping[Policy, tuple[Violation, ...]]

    @property
    def oldest(self) -> Policy | None:
        """The oldest policy that the wheel meets."""
        return next((policy for policy, found in self.by_policy.items() if not found), None)

    def policy_for(self, tag: str) -> Policy | None:
        """The policy that decides a tag; None for a plain `linux` tag or one older than all.

        PEP 600 allows any glibc version. One without a policy takes the nearest older policy,
        widened to the glibc symbols of its own version.
        """
        parsed = parse_tag(tag)
        older = [p for p in self.by_policy if parsed and p.libc_version <= parsed.libc_version]
        return older[-1] if older else None

    def violations(self, tag: str) -> tuple[Violation, ...]:
        """What breaks the promise of a tag. A plain `linux` tag promises nothing."""
        parsed = parse_tag(tag)
        if parsed is None or not self.by_policy:
            return ()
        policy = self.policy_for(tag) or next(iter(self.by_policy))
        return tuple(
            violation
            for violation in self.by_policy[policy]
            if not _is_glibc_up_to(violation.version, parsed.libc_version)
        )


def audit_tags(graph: Graph) -> TagAudit:
    policies = policies_for(graph.platform.system, graph.platform.arch)
    found: dict[Policy, list[Violation]] = {policy: [] for policy in policies}
    for node in (*graph.nodes, *graph.runtime):
        for violation, broken in _violations_of(graph, node, policies):
            for policy in broken:
                found[policy].append(violation)
    return TagAudit({policy: tuple(each) for policy, each in found.items()})


def _violations_of(
    graph: Graph, node: Node, policies: tuple[Policy, ...]
) -> Iterator[tuple[Violation, list[Policy]]]:
    """Each thing that the file asks of the system, with the policies that do not grant it."""
    binary = elf(node)
    if binary.isa_level > 1 and not graph.choices.options.disable_isa_ext_check:
        yield Violation("isa", node, version=f"x86-64-v{binary.isa_level}"), list(policies)
    if binary.soft_float:
        yield Violation("soft-float", node), list(policies)
    unversioned = {symbol.id.name for symbol in binary.unattributed if not symbol.weak}
    if fpectl := tuple(sorted(unversioned & _FPECTL)):
        yield Violation("banned-symbol", node, symbols=fpectl), list(policies)

    for version, symbols in _unstated_versions(graph, node).items():
        violation = Violation(
            "version", node, graph.link(node, NeededLibrary("libc.so.6")), version, tuple(symbols)
        )
        yield violation, [policy for policy in policies if not policy.allows_version(version)]
    for link in graph.links_of(node) or (graph.link(node, each) for each in binary.needed):
        name, needed = link.name, link.needed
        if is_loader(name):
            continue
        # Like auditwheel, this goes by the version's name, whichever file defines it.
        users: dict[str, list[str]] = defaultdict(list)
        for symbol in needed.symbols:
            users[symbol.id.version].append(symbol.id.name)
        for version in needed.versions:
            violation = Violation("version", node, link, version, tuple(sorted(users[version])))
            yield violation, [policy for policy in policies if not policy.allows_version(version)]

        if (
            link.where != "system"
            or link.proxy
            or name not in allowed_by_any(graph.platform.system)
        ):
            continue
        yield (
            Violation("library", node, link),
            [policy for policy in policies if not policy.allows_library(name)],
        )
        imported = unversioned | {symbol.id.name for symbol in needed.symbols if not symbol.weak}
        for policy in policies:
            if banned := tuple(sorted(imported & policy.banned.get(name, frozenset()))):
                yield Violation("banned-symbol", node, link, symbols=banned), [policy]


def _unstated_versions(graph: Graph, node: Node) -> dict[str, list[str]]:
    """What it needs of a newer glibc than it was linked with, as when a static library does."""
    binary, found = elf(node), dict[str, list[str]]()
    if graph.platform.system != "glibc":
        return found
    if (
        binary.has_packed_relocations
        and binary.needed
        and not any(_RELR in n.versions for n in binary.needed)
    ):
        found[_RELR] = []
    loose = [
        s
        for s in binary.unattributed
        if s.untyped and not s.weak and s.id.name in late_glibc_symbols()
    ]
    # A library outside the wheel, such as libbsd, may have some of these names.
    links = (
        (link for each in graph.closure([node]) for link in graph.links_of(each)) if loose else ()
    )
    is_open = any(not (link.provider or link.is_system or link.is_gpu) for link in links)
    for symbol in loose:
        name = symbol.id.name
        if (name.startswith("__") or not is_open) and not graph.defines(graph.nodes, symbol):
            found.setdefault(late_glibc_symbols()[name], []).append(name)
    return found


def _is_glibc_up_to(version: str, newest: tuple[int, int]) -> bool:
    prefix, _, number = version.partition("_")
    parts = number.split(".")
    return (
        prefix == "GLIBC"
        and all(map(str.isdecimal, parts))
        and tuple(map(int, parts[:2])) <= newest
    )
