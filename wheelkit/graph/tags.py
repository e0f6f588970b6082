"""Which manylinux or musllinux policies a wheel's binaries meet, and why not the others.

A library outside the wheel is ignored unless some policy lists it, as `auditwheel repair
--exclude` ignores it. The symbol versions that a policy knows count wherever they are defined.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from wheelkit.catalog.policy import Policy, allowed_by_any, is_loader, parse_tag, policies_for
from wheelkit.core.wording import listed
from wheelkit.graph.model import Graph, Node

# Only Pythons built --with-fpectl have these.
_FPECTL = frozenset({"PyFPE_jbuf", "PyFPE_dummy", "PyFPE_counter"})


@dataclass(frozen=True)
class Violation:
    kind: Literal["version", "library", "banned-symbol", "isa", "soft-float"]
    node: Node
    # Members, from the file that Python loads to `node`, then `library` if there is one.
    chain: tuple[str, ...]
    library: str = ""
    # A symbol version, or the instruction set's name.
    version: str = ""
    # May be empty for a version: GLIBC_ABI_DT_RELR, for one, marks a feature of the loader.
    symbols: tuple[str, ...] = ()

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


@dataclass(frozen=True)
class TagAudit:
    # For each policy of the platform, oldest first. Empty for Windows.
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


def audit_tags(graph: Graph, *, check_isa: bool = True) -> TagAudit:
    platform = graph.platform
    if platform.format != "elf":
        return TagAudit({})
    policies = policies_for(platform.system, platform.arch)
    found: dict[Policy, list[Violation]] = {policy: [] for policy in policies}
    for node in (*graph.nodes, *graph.runtime):
        for violation, broken in _violations_of(graph, node, policies):
            if broken and (check_isa or violation.kind != "isa"):
                chain = graph.chain(node, *filter(None, [violation.library]))
                for policy in broken:
                    found[policy].append(replace(violation, chain=chain))
    return TagAudit({policy: tuple(each) for policy, each in found.items()})


def _violations_of(
    graph: Graph, node: Node, policies: tuple[Policy, ...]
) -> Iterator[tuple[Violation, list[Policy]]]:
    """Each thing that the file asks of the system, with the policies that do not grant it."""
    binary = node.binary
    if binary.isa_level > 1:
        yield Violation("isa", node, (), version=f"x86-64-v{binary.isa_level}"), list(policies)
    if binary.soft_float:
        yield Violation("soft-float", node, ()), list(policies)
    unversioned = {symbol.id.name for symbol in binary.unattributed if not symbol.weak}
    if fpectl := tuple(sorted(unversioned & _FPECTL)):
        yield Violation("banned-symbol", node, (), symbols=fpectl), list(policies)

    not_system = {link.needed.name for link in node.links if link.where != "system" or link.proxy}
    for needed in binary.needed:
        name = needed.name
        if is_loader(name):
            continue
        # Like auditwheel, this goes by the version's name, whichever file defines it.
        users: dict[str, list[str]] = defaultdict(list)
        for symbol in needed.symbols:
            users[symbol.id.version].append(symbol.id.name)
        for version in needed.versions:
            violation = Violation("version", node, (), name, version, tuple(sorted(users[version])))
            yield violation, [policy for policy in policies if not policy.allows_version(version)]

        if name in not_system or name not in allowed_by_any(graph.platform.system):
            continue
        yield (
            Violation("library", node, (), name),
            [policy for policy in policies if not policy.allows_library(name)],
        )
        imported = unversioned | {symbol.id.name for symbol in needed.symbols if not symbol.weak}
        for policy in policies:
            if banned := tuple(sorted(imported & policy.banned.get(name, frozenset()))):
                yield Violation("banned-symbol", node, (), name, symbols=banned), [policy]


def _is_glibc_up_to(version: str, newest: tuple[int, int]) -> bool:
    prefix, _, number = version.partition("_")
    parts = number.split(".")
    return (
        prefix == "GLIBC"
        and all(map(str.isdecimal, parts))
        and tuple(map(int, parts[:2])) <= newest
    )
