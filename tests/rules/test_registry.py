"""The registry is complete, tested and documented."""

import re

import pytest

from scripts.reference.derived import FILES, ROOT
from wheelkit.rules.registry import FAMILIES, RULES

_NOT_INSPECTION = ("Running", "Repairing", "Other")


@pytest.mark.parametrize("name", FILES)
def test_derived_files_are_current(name):
    assert (ROOT / name).read_text("utf-8") == FILES[name](), "run `python -m scripts.reference`"


def test_no_two_rules_share_an_id():
    assert len(RULES) == sum(map(len, FAMILIES.values()))


def test_every_rule_is_reported_somewhere_and_only_through_the_registry():
    files = (path for path in (ROOT / "wheelkit").rglob("*.py") if path.parent.name != "rules")
    source = "".join(path.read_text("utf-8") for path in files)
    of_errors = set(re.findall(r'^    rule = "(.*)"', source, re.M))
    named = {name.lower().replace("_", "-") for name in re.findall(r"\b[A-Z][A-Z3_]+\b", source)}
    assert of_errors <= set(RULES) <= of_errors | named
    assert not re.search(r'\b(Finding|Rule)\(\s*"', source)


def test_every_inspection_rule_has_a_wheel_that_trips_it_and_a_near_miss():
    tests = "".join(path.read_text("utf-8") for path in (ROOT / "tests").rglob("test_*.py"))
    tripped = set(re.findall(r'trips\(\s*"([\w-]+)"', tests))

    families = (rules for title, rules in FAMILIES.items() if title not in _NOT_INSPECTION)
    assert {rule.id for rules in families for rule in rules} - tripped == set()
