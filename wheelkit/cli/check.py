"""`wheelkit check`."""

from __future__ import annotations

import argparse
import textwrap
from typing import TYPE_CHECKING

from wheelkit.cli.arguments import LIB_HELP, add_command, add_options, settings_from
from wheelkit.cli.output import FORMATS, print_checks
from wheelkit.cli.progress import progress_bar
from wheelkit.commands.inputs import expand
from wheelkit.config import Settings
from wheelkit.config.check_options import CheckOptions, load_check_options
from wheelkit.config.options import Options, specs_of
from wheelkit.core.errors import UsageError
from wheelkit.report.terminal import printable

if TYPE_CHECKING:
    from wheelkit.cli.arguments import Commands

REPAIR_OPTIONS_OF_CHECK = ("eager", "exclude", "provided_by", "jobs")

_EPILOG = f"""\
{LIB_HELP}

examples:
  wheelkit check wheelhouse/
  wheelkit check dist/*.whl --run-code 'import mypkg; mypkg.selftest()'
  wheelkit check dist/*.whl --against previous/ --ignore 'debug-symbols:mypkg/tools/*'
"""


class _Explain(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, _: object, name: object, *__: object
    ) -> None:
        from wheelkit.rules.registry import rule_named

        try:
            rule = rule_named(str(name), "--explain")
        except UsageError as error:
            parser.error(printable(str(error)))
        print(f"{rule.id} ({rule.severity_label})")
        for paragraph in f"{rule.summary}. {rule.explanation}\n\nSee {rule.docs_link}.".split(
            "\n\n"
        ):
            print("\n" + textwrap.fill(paragraph, 80, break_on_hyphens=False))
        parser.exit()


def add_parser(commands: Commands) -> None:
    summary = "say whether a wheel will import on a user's machine, and why not"
    parser = add_command(commands, "check", summary, _EPILOG, FORMATS)
    parser.add_argument("wheels", nargs="+", metavar="WHEEL", help="a file, a folder or a glob")
    parser.add_argument(
        "--explain", action=_Explain, metavar="RULE", help="describe a rule and exit"
    )
    add_check_options(parser)
    add_options(parser, specs_of(Options), REPAIR_OPTIONS_OF_CHECK)
    parser.set_defaults(run=run)


def add_check_options(parser: argparse.ArgumentParser) -> None:
    # `run` on the namespace is the command's function, so these take a prefix.
    add_options(parser, specs_of(CheckOptions), prefix="check_")


def check_options_from(arguments: argparse.Namespace, settings: Settings) -> CheckOptions:
    given = {name: getattr(arguments, f"check_{name}") for name in specs_of(CheckOptions)}
    return load_check_options(given, settings)


def run(arguments: argparse.Namespace) -> int:
    from wheelkit.commands.check import Checker

    settings = settings_from(arguments)
    options = check_options_from(arguments, settings)
    paths = expand(arguments.wheels)
    wheels = Checker(settings, options, progress_bar).check_all(paths)
    return print_checks(wheels, arguments.format)
