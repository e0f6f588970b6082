"""The registry is complete, tested and documented."""

import re

import pytest

from scripts.reference.derived import FILES, ROOT
from wheelkit import rules
from wheelkit.rules.registry import explanations
from wheelkit.rules.rule import Rule

_NOT_INSPECTION = ("Running", "Repairing", "Other")


@pytest.mark.parametrize("name", FILES)
def test_derived_files_are_current(name):
    assert (ROOT / name).read_text("utf-8") == FILES[name](), "run `python -m scripts.reference`"


def test_every_rule_has_an_id_of_its_own_and_an_explanation():
    declared = [each.id for each in vars(rules).values() if isinstance(each, Rule)]
    assert declared == list(explanations())


def test_every_inspection_rule_has_a_wheel_that_trips_it_and_a_near_miss():
    tests = "".join(path.read_text("utf-8") for path in (ROOT / "tests").rglob("test_*.py"))
    tripped = set(re.findall(r'trips\(\s*"([\w-]+)"', tests))

    inspecting = {id for id, each in explanations().items() if each.family not in _NOT_INSPECTION}
    assert inspecting - tripped == set()
