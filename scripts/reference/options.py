"""Commands and options, as the command line's own parser knows them."""

from __future__ import annotations

import argparse
from collections import defaultdict
from typing import NamedTuple

from wheelkit.cli.help import CommandParser
from wheelkit.cli.ignored import IGNORED_FLAGS
from wheelkit.cli.parser import build_parser
from wheelkit.config.by_command import ALL_OPTIONS
from wheelkit.config.check_options import CheckOptions
from wheelkit.config.declaration import Group, flag_of, key_of, specs_of

from .markdown import code, from_help, table

# These have no row: the table of commands has the formats, and a sentence has the ignored flags.
_WITHOUT_ROW = ("h", "help", "format", "ignored")


class _Row(NamedTuple):
    flags: str
    config_key: str
    effect: str


def parsers() -> dict[str, CommandParser]:
    return dict(build_parser().get_default("command_parsers"))


def commands() -> str:
    rows = []
    for name, parser in parsers().items():
        operand = (parser.usage or "").split()[-1]
        formats: list[str] = []
        for action in parser._actions:
            if action.dest == "format":
                formats += action.choices or ()
        rows.append([code(f"wheelkit {name} {operand}"), parser.description or "", code(*formats)])
    return table(["Command", "Does", "`--format`"], rows)


def options() -> str:
    """Returns a table for each group. Commands share a row if an option does the same in them."""
    commands_by_row: dict[Group, dict[_Row, list[str]]] = {
        group: defaultdict(list) for group in Group
    }
    for command, parser in parsers().items():
        for action in parser._actions:
            if action.option_strings and action.dest not in _WITHOUT_ROW:
                spec = ALL_OPTIONS.get(action.dest)
                group = spec.group if spec else Group.GENERAL
                commands_by_row[group][_row(action, command)].append(command)

    sections = [_section(group, rows) for group, rows in commands_by_row.items()]
    ignored = f"`repair` also accepts these of theirs, and ignores them: {code(*IGNORED_FLAGS)}.\n"
    return "\n".join([*sections, ignored])


def _row(action: argparse.Action, command: str) -> _Row:
    flags = sorted(action.option_strings, key=lambda flag: flag.startswith("--"))
    if action.metavar:
        flags[-1] += f" {action.metavar}"
    spec = ALL_OPTIONS.get(action.dest)
    if spec is None:
        return _Row(code(*flags), "", from_help(action.help or ""))
    effect = from_help(spec.help_in(command))
    if spec.kind.repeats:
        effect += " (repeats)"
    return _Row(code(*flags), _config_key(action.dest), effect)


def _config_key(name: str) -> str:
    if not ALL_OPTIONS[name].config_key:
        return ""
    prefix = "check." if name in specs_of(CheckOptions) else ""
    return code(prefix + key_of(name))


def _section(group: Group, commands_by_row: dict[_Row, list[str]]) -> str:
    title = group.value
    if not title.startswith("macOS"):
        title = title[0].upper() + title[1:]
    # An option that has two rows gets them next to each other.
    order = [row.flags for row in commands_by_row]
    rows = []
    for row in sorted(commands_by_row, key=lambda row: order.index(row.flags)):
        rows.append([row.flags, row.config_key, ", ".join(commands_by_row[row]), row.effect])
    return f"### {title}\n\n" + table(["Option", "Config key", "Commands", "Effect"], rows)


def variables() -> str:
    rows = []
    for name, spec in ALL_OPTIONS.items():
        if spec.variable:
            rows.append([code(spec.variable), code(flag_of(name))])
    return table(["Variable", "Stands for"], rows)
