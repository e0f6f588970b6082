"""`wheelkit completion`."""

import argparse

from wheelkit.cli.arguments import Commands, add_command

_EPILOG = """\
examples:
  wheelkit completion bash > ~/.local/share/bash-completion/completions/wheelkit
  wheelkit completion zsh > ~/.zfunc/_wheelkit
  wheelkit completion fish > ~/.config/fish/completions/wheelkit.fish
"""
_FILES = ("FILE", "PATH", "SRC", "WHEEL", "WHEEL|BINARY")


def add_parser(commands: Commands) -> None:
    parser = add_command(commands, "completion", "print a script for a shell's Tab key", _EPILOG)
    shells = ("bash", "zsh", "fish", "tcsh", "powershell")
    parser.add_argument("shell", choices=shells, metavar="SHELL", help=", ".join(shells))
    parser.set_defaults(carry_out=run)


def run(arguments: argparse.Namespace) -> int:
    import shtab

    from wheelkit.catalog import load_catalog
    from wheelkit.rules.registry import RULES

    catalog = load_catalog({}, "")
    libraries = [*catalog.groups, *(each.name for each in catalog.libraries)]
    words = {"LIB": libraries, "RULE": list(RULES), "RULE[:GLOB]": list(RULES)}
    (commands,) = (a for a in arguments.program._actions if a.dest == "command")
    for action in (each for parser in commands.choices.values() for each in parser._actions):
        if action.metavar in (*_FILES, "DIR"):
            action.complete = shtab.DIRECTORY if action.metavar == "DIR" else shtab.FILE
        action.choices = words.get(action.metavar, action.choices)
    print(shtab.complete(arguments.program, arguments.shell))
    return 0
