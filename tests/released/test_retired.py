"""A stored config may still have keys and rule ids that wheelkit has retired."""

import pytest

from wheelkit.commands.waivers import Waivers
from wheelkit.config import Options, load_settings
from wheelkit.core.errors import UsageError
from wheelkit.core.results import Report, WheelReport
from wheelkit.rules.registry import RULES

# These are spelled out, so that taking one out of config/retired.py fails a test.
RETIRED_KEYS = """
repair-macos = true
allow-pure-python-wheel = true
ignore-existing = true
analyze-existing = true
analyze-existing-exes = true
with-mangle = true
no-diagnostic = true
extract-dir = "unpacked"
check-archs = true
sanitize-rpaths = true
verbose = true
"""


@pytest.fixture
def load(tmp_path):
    def load_config(text):
        (tmp_path / "pyproject.toml").write_text(text, encoding="utf-8")
        return load_settings({}, project=tmp_path)

    return load_config


@pytest.mark.parametrize("table", ["tool.wheelkit", "tool.wheelkit.macos"])
def test_retired_keys_open_and_do_nothing(load, table):
    settings = load(f"[{table}]{RETIRED_KEYS}strip = true")
    assert settings.options_for("macos") == Options(strip=True)


def test_a_table_that_never_had_a_retired_key_refuses_it(load):
    with pytest.raises(UsageError, match="unknown key 'verbose'"):
        load("[tool.wheelkit.check]\nverbose = true")


@pytest.mark.parametrize("glob", ["", ":pkg/*"])
@pytest.mark.parametrize(
    ("retired", "successor"),
    [
        ("python-needs-gpu", "demands-gpu"),
        ("stale-msvc-runtime", "stale-cpp-runtime"),
        ("tag-not-met", "tag-too-old"),
    ],
)
def test_a_waiver_of_a_retired_rule_waives_its_successor(load, retired, successor, glob):
    settings = load(f'[tool.wheelkit.check]\nignore = ["{retired}{glob}"]')
    finding = RULES[successor].finding("pkg/ext.so", "It is at fault.")
    report = Report((WheelReport("pkg.whl", findings=(finding,)),))

    (wheel,) = Waivers(settings.check).apply(report).wheels

    assert (wheel.findings, wheel.waived) == ((), (finding,))
