"""Every rule of every command, by family."""

from __future__ import annotations

from wheelkit.check import (
    abi3,
    absent,
    archive,
    gpu,
    hygiene,
    linux,
    metadata,
    modules,
    names,
    other_rules,
    proxies,
    reach,
    regressions,
    symbols,
    upload,
)
from wheelkit.check.execute import rules as execution
from wheelkit.check.rule import Rule
from wheelkit.errors import UsageError
from wheelkit.wording import nearest

FAMILIES: dict[str, tuple[Rule, ...]] = {
    "Loading": (*absent.RULES, *gpu.RULES, *reach.RULES, *proxies.RULES),
    "Linking": (*symbols.RULES, *hygiene.RULES),
    "Platform": (*modules.RULES, *linux.RULES, *abi3.RULES),
    "Archive": (*archive.RULES, *names.RULES),
    "Upload": (*upload.RULES, *metadata.RULES),
    "Comparing with a release": regressions.RULES,
    "Running": execution.RULES,
    "Repairing": other_rules.REPAIR_RULES,
    "Other": other_rules.GENERAL_RULES,
}
RULES = {rule.id: rule for family in FAMILIES.values() for rule in family}


def rule_named(rule_id: str, context: str) -> Rule:
    if rule_id in RULES:
        return RULES[rule_id]
    close = nearest(rule_id, RULES)
    raise UsageError(
        f"{context}: there is no rule '{rule_id}'.",
        f"Did you mean '{close[0]}'?" if close else "Use the name in a finding's brackets.",
    )
