"""`wheelkit show`."""

import argparse

from wheelkit.cli.arguments import Commands, add_command, add_options, given
from wheelkit.cli.output import print_reports
from wheelkit.cli.progress import progress_bar
from wheelkit.commands.inputs import expand
from wheelkit.config import load_settings
from wheelkit.config.options import Options, specs_of
from wheelkit.report.sizes import write_sizes
from wheelkit.report.tree import write_tree

_EPILOG = """\
examples:
  wheelkit show dist/*.whl
  wheelkit show dist/ --sizes
  wheelkit show build/ext.pyd --format json
"""


def add_parser(commands: Commands) -> None:
    summary = "print what imports what, where each library comes from and when it loads"
    parser = add_command(commands, "show", summary, _EPILOG, ("text", "json"))
    parser.add_argument(
        "files", nargs="+", metavar="WHEEL|BINARY", help="a file, a folder of wheels or a glob"
    )
    parser.add_argument(
        "--sizes", action="store_true", help="where the bytes go, and what would shrink it"
    )
    add_options(parser, specs_of(Options), ["exclude", "provided_by", "add_path", "jobs"])
    parser.set_defaults(carry_out=run)


def run(arguments: argparse.Namespace) -> int:
    from wheelkit.commands.show import show_all

    settings = load_settings(given(arguments, Options), arguments.config)
    wheels = show_all(expand(arguments.files), settings, progress_bar, sizes=arguments.sizes)
    return print_reports(wheels, arguments.format, write_sizes if arguments.sizes else write_tree)
