"""The command line, with all its commands."""

import argparse
from collections.abc import Sequence

from wheelkit.cli import build, check, completion, init, repair, show
from wheelkit.core.wording import nearest
from wheelkit.report.terminal import printable
from wheelkit.version import __version__


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="wheelkit",
        description="Repair and check native wheels, and make GPU libraries load on first call.",
        epilog="Run `wheelkit COMMAND --help` for a command's options and examples.",
    )
    parser.add_argument("-V", "--version", action="version", version=f"wheelkit {__version__}")
    # auditwheel takes -v before the command.
    parser.add_argument("-v", "--verbose", action="store_true", help=argparse.SUPPRESS)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for command in (init, build, repair, show, check, completion):
        command.add_parser(commands)
    for each in commands.choices.values():
        each.set_defaults(parser=each, program=parser)
    return parser


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parsed, unknown = build_parser().parse_known_args(arguments)
    if unknown:
        flags = (flag for action in parsed.parser._actions for flag in action.option_strings)
        close = nearest(unknown[0].partition("=")[0], flags, lambda flag: flag.lstrip("-"))
        hint = f". Did you mean {close[0]}?" if close else ""
        parsed.parser.error(printable(f"unrecognized arguments: {' '.join(unknown)}{hint}"))
    return parsed
