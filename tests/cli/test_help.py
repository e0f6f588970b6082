"""`-h` fits on one screen, and `--help` has everything."""

import re

import pytest

from scripts.reference.options import parsers
from wheelkit.cli.parser import parse
from wheelkit.config.by_command import options_of


@pytest.fixture
def printed(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("NO_COLOR", "1")

    def help_for(*words):
        with pytest.raises(SystemExit) as stopped:
            parse(words)
        assert stopped.value.code == 0
        return capsys.readouterr().out

    return help_for


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", text))


@pytest.mark.parametrize("command", ["", *parsers()])
def test_the_brief_help_fits_on_one_screen(printed, command):
    lines = printed(*command.split(), "-h").splitlines()
    assert len(lines) <= 45
    assert [line for line in lines if len(line) > 80] == []
    assert "--help" in lines[-1]


def test_the_brief_help_of_repair_has_only_the_everyday_options(printed):
    listed = flags_in(printed("repair", "-h").partition("examples:")[0])
    everyday = "-w --run --dry-run --config --add-path --exclude --vendor --lazy --eager --plat"
    assert listed >= {*everyday.split(), "--gpu-extra", "--max-size"}
    assert listed & {"--needed", "--no-mangle", "--no-run", "--with-mangle"} == set()


@pytest.mark.parametrize("command", parsers())
def test_the_full_help_has_every_flag(printed, command):
    text = printed(command, "--help")
    for action in parsers()[command]._actions:
        assert set(action.option_strings) <= flags_in(text)
    for spec in options_of(command).values():
        assert f"\n{spec.group.value}:\n" in text


def test_the_peers_flags_come_last(printed):
    headings = re.findall(r"^(\S.*):$", printed("repair", "--help"), re.MULTILINE)
    assert headings[-4:] == [
        "macOS, as in delocate",
        "as in auditwheel and delvewheel",
        "accepted from their scripts, and ignored",
        "examples",
    ]
