"""The parts of action.yml that stand for options, and the manual's tables of that file."""

from __future__ import annotations

import json
from pathlib import Path

import yaml

from wheelkit.action.inputs import COMMANDS, OPTION_INPUTS, options_in_action, variable_of
from wheelkit.config.declaration import OptionSpec, flag_of, key_of
from wheelkit.core.wording import listed

from .markdown import code, from_help, table

ACTION = Path(__file__).resolve().parents[2] / "action.yml"


def option_inputs() -> str:
    """Returns the YAML that declares an input for each option that has one."""
    text = ""
    for name, spec in OPTION_INPUTS.items():
        # A JSON string is also a YAML string.
        description = json.dumps(_description(name, spec))
        text += f'  {key_of(name)}:\n    description: {description}\n    default: ""\n'
    return text


def _description(name: str, spec: OptionSpec) -> str:
    if spec.is_switch:
        sentences = [f"`true` is `{flag_of(name)}`: {from_help(spec.help)}."]
    else:
        sentences = [f"As `{flag_of(name)} {spec.kind.metavar}`: {from_help(spec.help)}."]
    if spec.kind.repeats:
        sentences.append("One per line.")
    commands = [command for command in COMMANDS if name in options_in_action(command)]
    if len(commands) < len(COMMANDS):
        sentences.append(f"For {listed(map(code, commands))}.")
    return " ".join(sentences)


def input_variables() -> str:
    """Returns the lines of the last step's `env` that hand those inputs to wheelkit."""
    text = ""
    for name in OPTION_INPUTS:
        expression = "${{ inputs." + key_of(name) + " }}"
        text += f"        {variable_of(name)}: {expression}\n"
    return text


def inputs() -> str:
    return _described("inputs", "Input")


def outputs() -> str:
    return _described("outputs", "Output")


def _described(key: str, heading: str) -> str:
    declared = yaml.safe_load(ACTION.read_text(encoding="utf-8"))[key]
    rows = [[code(name), details["description"]] for name, details in declared.items()]
    return table([heading, "Meaning"], rows)
