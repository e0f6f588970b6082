"""`wheelkit completion`."""

import argparse

from wheelkit.catalog import load_catalog
from wheelkit.cli.arguments import Commands, add_command
from wheelkit.rules.registry import RULES

_EPILOG = """\
examples:
  wheelkit completion bash > ~/.local/share/bash-completion/completions/wheelkit
  wheelkit completion zsh > ~/.zfunc/_wheelkit
  wheelkit completion fish > ~/.config/fish/completions/wheelkit.fish
"""
_SHELLS = ("bash", "zsh", "fish", "tcsh", "powershell")
# An argument whose value has one of these names is completed with the name of a file.
_FILE_METAVARS = ("FILE", "PATH", "SRC", "WHEEL", "WHEEL|BINARY")


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        "completion",
        usage="SHELL",
        summary="print a script for a shell's Tab key",
        epilog=_EPILOG,
    )
    parser.add_everyday("shell", choices=_SHELLS, metavar="SHELL", help=", ".join(_SHELLS))
    parser.set_defaults(carry_out=run)


def run(arguments: argparse.Namespace) -> int:
    import shtab

    words = _words_by_metavar()
    for parser in arguments.command_parsers.values():
        for action in parser._actions:
            if action.metavar == "DIR":
                action.complete = shtab.DIRECTORY
            elif action.metavar in _FILE_METAVARS:
                action.complete = shtab.FILE
            elif action.metavar in words:
                action.choices = words[action.metavar]
    print(shtab.complete(arguments.program, arguments.shell))
    return 0


def _words_by_metavar() -> dict[str, list[str]]:
    """Returns what the Tab key offers for a library and for a rule."""
    catalog = load_catalog({}, "")
    libraries = [*catalog.groups, *(library.name for library in catalog.libraries)]
    return {"LIB": libraries, "RULE": list(RULES), "RULE[:GLOB]": list(RULES)}
