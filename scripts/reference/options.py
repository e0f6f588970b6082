"""Commands and options, as the command line's own parser knows them."""

from __future__ import annotations

import argparse
from collections import defaultdict

from wheelkit.cli.parser import build_parser
from wheelkit.config.check_options import CheckOptions
from wheelkit.config.options import IGNORED, Options, specs_of
from wheelkit.config.settings import BUILD_KEYS

from .markdown import code, from_help, table


def parsers() -> dict[str, argparse.ArgumentParser]:
    (choice,) = (a for a in build_parser()._actions if isinstance(a, argparse._SubParsersAction))
    return dict(choice.choices)


def commands() -> str:
    rows = []
    for name, parser in parsers().items():
        (operand,) = (action for action in parser._actions if not action.option_strings)
        form = {"+": "{}...", "?": "[{}]"}.get(str(operand.nargs), "{}").format(operand.metavar)
        formats = next((a.choices for a in parser._actions if a.dest == "format"), ())
        rows.append(
            [code(f"wheelkit {name} {form}"), parser.description or "", code(*formats or ())]
        )
    return table(["Command", "Does", "`--format`"], rows)


def options() -> str:
    """One row for each option, whichever commands take it."""
    sections: dict[str, dict[tuple[str, str, str], list[str]]] = defaultdict(
        dict, {"input and output": {}, "repairing": {}, "checking": {}}
    )
    ignored: list[str] = []
    for command, parser in parsers().items():
        for action in parser._actions:
            if action.option_strings and not action.help:
                ignored += action.option_strings
            elif action.option_strings and action.dest not in ("help", "format"):
                section, key = _section_and_key(action)
                *others, last = sorted(action.option_strings, key=lambda flag: flag[1] == "-")
                spellings = code(*others, f"{last} {action.metavar}" if action.metavar else last)
                meaning = from_help((action.help or "").partition(" [$")[0])
                if isinstance(action, argparse._AppendAction) and meaning:
                    meaning += " (repeats)"
                sections[section].setdefault((spellings, key, meaning), []).append(command)
    tables = "\n".join(
        f"### {section if section.startswith('mac') else section[0].upper() + section[1:]}\n\n"
        + table(
            ["Option", "Config key", "Commands", "Effect"],
            ([flag, key, ", ".join(users), text] for (flag, key, text), users in rows.items()),
        )
        for section, rows in sections.items()
    )
    flags = code(*dict.fromkeys(ignored))
    return f"{tables}\n`repair` also accepts these of theirs, and ignores them: {flags}.\n"


def _section_and_key(action: argparse.Action) -> tuple[str, str]:
    name = action.dest
    key = name.replace("_", "-")
    if (spec := specs_of(Options).get(action.dest)) and spec.group != IGNORED:
        return spec.group or "repairing", code(key)
    if name in specs_of(CheckOptions):
        return "checking", code(f"check.{key}")
    return "input and output", code(key) if key in BUILD_KEYS else ""


def variables() -> str:
    specs = specs_of(Options).items()
    rows = [[code(s.variable), code("--" + n.replace("_", "-"))] for n, s in specs if s.variable]
    return table(["Variable", "Stands for"], rows)
