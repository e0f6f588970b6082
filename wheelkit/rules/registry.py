"""The rules by family and by id."""

from __future__ import annotations

from types import ModuleType

from wheelkit.core.errors import UsageError
from wheelkit.core.wording import nearest
from wheelkit.rules import (
    archive,
    comparing,
    general,
    linking,
    loading,
    platform,
    repairing,
    running,
    upload,
)
from wheelkit.rules.rule import Rule


def rules_in(family: ModuleType) -> tuple[Rule, ...]:
    return tuple(each for each in vars(family).values() if isinstance(each, Rule))


FAMILIES = {
    "Loading": rules_in(loading),
    "Linking": rules_in(linking),
    "Platform": rules_in(platform),
    "Archive": rules_in(archive),
    "Upload": rules_in(upload),
    "Comparing with a release": rules_in(comparing),
    "Running": rules_in(running),
    "Repairing": rules_in(repairing),
    "Other": rules_in(general),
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
