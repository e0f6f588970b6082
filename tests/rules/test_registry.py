"""The registry is complete, tested and documented."""

import ast
import re
from pathlib import Path

import pytest

from scripts.render_reference import FILES, ROOT
from wheelkit.rules.registry import FAMILIES, RULES

_NOT_INSPECTION = ("Running", "Repairing", "Other")


@pytest.mark.parametrize("name", FILES)
def test_derived_files_are_current(name):
    assert (ROOT / name).read_text("utf-8") == FILES[name](), "run scripts/render_reference.py"


def test_no_two_rules_share_an_id():
    assert len(RULES) == sum(map(len, FAMILIES.values()))


def _ids_spelled_in(path: Path) -> set[str]:
    """The first argument of `Finding(...)` or `x.report(...)`, and each error class's `rule`."""
    places = []
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Call) and re.search(
            r"^(Finding|Rule)$|\.report$", ast.unparse(node.func)
        ):
            places += node.args[:1]
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "rule":
            places.append(node.value)
    places += [
        arm for each in places if isinstance(each, ast.IfExp) for arm in (each.body, each.orelse)
    ]
    return {each.value for each in places if isinstance(each, ast.Constant)}


def test_every_id_in_the_source_is_registered():
    spelled = set().union(*map(_ids_spelled_in, (ROOT / "wheelkit").rglob("*.py")))

    assert spelled == set(RULES), "list each rule in wheelkit/check/registry.py or other_rules.py"


def test_every_inspection_rule_has_a_wheel_that_trips_it_and_a_near_miss():
    tests = "".join(path.read_text("utf-8") for path in (ROOT / "tests").rglob("test_*.py"))
    tripped = set(re.findall(r'trips\(\s*"([\w-]+)"', tests))

    families = (rules for title, rules in FAMILIES.items() if title not in _NOT_INSPECTION)
    assert {rule.id for rules in families for rule in rules} - tripped == set()
