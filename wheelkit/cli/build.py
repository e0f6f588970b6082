"""`wheelkit build`."""

import argparse
import sys
from functools import partial
from pathlib import Path

from wheelkit.cli.arguments import LIB_HELP, Commands, add_command, add_options, given
from wheelkit.cli.output import FORMATS, print_reports
from wheelkit.cli.progress import progress_bar
from wheelkit.cli.repair import add_wheel_dir, repair_options
from wheelkit.config.build_options import BuildOptions
from wheelkit.config.check_options import CheckOptions
from wheelkit.config.options import IGNORED, Options, specs_of
from wheelkit.core.errors import BuildError
from wheelkit.report.terminal import Terminal
from wheelkit.report.text import write_repair

_EPILOG = f"""\
{LIB_HELP}

examples:
  wheelkit build
  wheelkit build --build-python 3.12 --build-python 3.13 --run
  wheelkit build dist/mypkg-1.0.tar.gz --installer uv --run
  wheelkit build . -C cmake.build-type=Release --plat manylinux_2_28_x86_64
"""


def add_parser(commands: Commands) -> None:
    summary = "build a source tree or sdist, repair the wheel and check it"
    parser = add_command(commands, "build", summary, _EPILOG, FORMATS)
    parser.usage = "%(prog)s [options] [SRC]"
    parser.add_argument(
        "source",
        nargs="?",
        type=Path,
        default=Path(),
        metavar="SRC",
        help="a project's folder or its sdist; default: the current folder",
    )
    add_wheel_dir(parser)
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="show the backend's output as it runs"
    )
    add_options(parser, specs_of(BuildOptions))
    repairing = {name: spec for name, spec in specs_of(Options).items() if spec.group != IGNORED}
    add_options(parser, {n: s._replace(group=s.group or "repair") for n, s in repairing.items()})
    checking = {name: spec._replace(group="check") for name, spec in specs_of(CheckOptions).items()}
    add_options(parser, checking, (name for name in checking if name != "release"))
    parser.set_defaults(carry_out=run)


def run(arguments: argparse.Namespace) -> int:

    from wheelkit.commands.build import build_project

    errors = Terminal(sys.stderr)

    def log(line: str) -> None:
        errors.line(line.expandtabs())

    report = build_project(
        arguments.source,
        arguments.wheel_dir,
        given(arguments, Options, CheckOptions, BuildOptions),
        arguments.config,
        progress_bar,
        log=log if arguments.verbose else None,
        announce=lambda line: errors.line((line, "dim")),
    )
    for wheel in report.wheels:
        if isinstance(wheel.error, BuildError):
            for line in wheel.error.output.splitlines():
                log(line)
    write = partial(write_repair, is_checked=not arguments.no_check)
    options = repair_options(arguments, arguments.config or _config_of(arguments.source))
    return print_reports(report, arguments.format, write, options)


def _config_of(source: Path) -> Path | None:
    """The project's config, where `wheelkit repair` would not find that by itself."""
    own = source / "pyproject.toml"
    return own if own.is_file() and source != Path() else None
