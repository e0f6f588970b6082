"""The reference, --help and the manual's links say what the code does."""

import re
import shlex

import pytest

from scripts.reference import PAGES, regenerated
from scripts.reference.keywords import keywords_module
from scripts.reference.options import parsers
from tests.shipping.checkout import ROOT, code_blocks
from tests.shipping.subjects import fixture_wheel
from tests.support.cli import wheelkit
from wheelkit.cli.parser import build_parser


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_generated_parts_are_current(page):
    text = page.read_text(encoding="utf-8")
    assert " generated: " in text
    assert text == regenerated(text), "run `python -m scripts.reference`"


def test_the_keywords_of_the_api_are_current():
    text = (ROOT / "wheelkit/config/keywords.py").read_text(encoding="utf-8")
    assert text == keywords_module(), "run `python -m scripts.reference`"


def test_the_references_config_is_accepted(tmp_path):
    (config,) = code_blocks("docs/reference.md", "toml")
    (tmp_path / "pyproject.toml").write_text(config, encoding="utf-8")
    outcome = wheelkit("check", fixture_wheel(tmp_path), "--format", "json", cwd=tmp_path)
    assert outcome.status < 2, outcome
    assert "path-too-long:mypkg/data/*" in outcome.stdout


@pytest.mark.parametrize(("command", "parser"), parsers().items(), ids=list(parsers()))
def test_help_has_examples_that_parse(command, parser):
    examples = parser.format_help().partition("examples:\n")[2].splitlines()
    assert examples
    for example in examples:
        assert (
            build_parser().parse_args(shlex.split(example.partition(" > ")[0])[1:]).command
            == command
        )


@pytest.mark.parametrize(
    "page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]), ids=lambda page: page.name
)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", each).replace(" ", "-").lower() for each in headings]
            assert anchor in slugs, path
