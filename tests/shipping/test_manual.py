"""Every command of the tutorial and the README, read from those files and typed into bash."""

import os
import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pytest

from tests.shipping.checkout import ROOT, code_blocks, copy_checkout, fenced_blocks
from tests.shipping.subjects import fixture_wheel
from tests.support.interpreters import python_for
from tests.support.processes import run, tool
from tests.support.targets import LINUX

# Both pages say that they are for x86-64 Linux.
pytestmark = pytest.mark.on_host(LINUX)

TUTORIAL = "docs/tutorial.md"
README_BLOCKS = code_blocks("README.md", "sh")
# scripts/test would otherwise come back to this file.
ONE_QUICK_FILE = "tests/formats/test_mangling.py"
EXPECTED_OF_SCRIPTS = {"scripts/demo": "sums to 1024", "scripts/test": "6 passed"}


@dataclass(frozen=True)
class Typed:
    output: str
    failed: list[str]


def _type(blocks: list[str], folder: Path, **variables: str) -> list[Typed]:
    """One shell runs all the blocks, so that `cd` and an activated environment last."""
    script = "exec 2>&1; trap 'echo \"@failed $BASH_COMMAND\"' ERR\n"
    script += "".join(f"{block}echo @done\n" for block in blocks)
    environment = {name: value for name, value in os.environ.items() if "PYTHON" not in name}
    environment["PATH"] = f"{python_for(LINUX).executable.parent}:{os.environ['PATH']}"
    environment |= {"LC_ALL": "C.UTF-8", "PIP_COMPILE": "0", **variables}
    outcome = run([tool("bash"), "-c", script], cwd=folder, env=environment)
    outputs = outcome.stdout.split("@done\n")[:-1]
    assert len(outputs) == len(blocks), outcome
    return [Typed(each, re.findall(r"@failed (.*)", each)) for each in outputs]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    return copy_checkout(tmp_path_factory.mktemp("home") / "wheelkit", compiled=True)


@pytest.fixture(scope="module")
def tutorial(clone):
    return _type(code_blocks(TUTORIAL, "sh"), clone)


def test_the_tutorial_prints_what_it_shows(tutorial):
    blocks = [*fenced_blocks(TUTORIAL), ("", "")]
    shown = [
        following if kind == "text" else ""
        for (language, _), (kind, following) in pairwise(blocks)
        if language == "sh"
    ]
    assert any("Failed: " in text for text in shown)
    for typed, text in zip(tutorial, shown, strict=True):
        assert len(typed.failed) == text.count("Failed: "), typed.output
        for line in text.splitlines():
            pattern = ".*".join(map(re.escape, line.split("...")))
            assert re.search(f"^{pattern}$", typed.output, re.MULTILINE), f"{line}\n{typed.output}"


def test_the_readmes_commands_work_on_a_users_wheel(tutorial, clone):
    """They continue in the tutorial's environment, where `pip install .` has just been run."""
    installing = code_blocks(TUTORIAL, "sh")[0].splitlines(keepends=True)
    assert tutorial[0].failed == []
    activate = next(line for line in installing if "activate" in line)
    blocks = [
        "".join(line for line in block.splitlines(keepends=True) if line not in installing)
        for block in README_BLOCKS
        if not block.startswith("scripts/")
    ]
    fixture_wheel(clone / "dist")

    typed = _type([activate, *blocks], clone)

    assert [each.output for each in typed if each.failed] == []
    assert "Executed: passed" in "".join(each.output for each in typed)


@pytest.mark.parametrize(
    "block", [b for b in README_BLOCKS if b.startswith("scripts/")], ids=str.strip
)
def test_the_readmes_scripts_work(block):
    # In the real checkout, whose .venv saves making another.
    (typed,) = _type([block], ROOT, PYTEST_ADDOPTS=ONE_QUICK_FILE)
    assert typed.failed == [], typed.output
    assert EXPECTED_OF_SCRIPTS[block.split()[0]] in typed.output
