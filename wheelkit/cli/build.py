"""`wheelkit build`."""

import argparse
import sys
from functools import partial
from pathlib import Path

from wheelkit.cli.arguments import LIB_HELP, Commands, add_command, add_options, given
from wheelkit.cli.output import FORMATS, print_reports
from wheelkit.cli.progress import progress_bar
from wheelkit.cli.repair import add_wheel_dir
from wheelkit.config.build_options import BuildOptions
from wheelkit.config.check_options import CheckOptions
from wheelkit.config.options import IGNORED, Options, as_arguments, specs_of
from wheelkit.config.settings import convert_explicit
from wheelkit.core.errors import BuildError
from wheelkit.core.results import WheelReport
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

    def with_output(report: WheelReport) -> WheelReport:
        for line in (
            report.error.output.splitlines() if isinstance(report.error, BuildError) else ()
        ):
            log(line)
        return report

    reports = build_project(
        *(arguments.source, arguments.wheel_dir),
        given(arguments, Options, CheckOptions, BuildOptions),
        *(arguments.config, progress_bar),
        log=log if arguments.verbose else None,
        announce=lambda line: errors.line((line, "dim")),
    )
    write = partial(write_repair, is_checked=not arguments.no_check)
    return print_reports(
        map(with_output, reports), arguments.format, write, _repair_options(arguments)
    )


def _repair_options(arguments: argparse.Namespace) -> list[str]:
    """What makes `wheelkit repair` go on where this build's repair stopped."""
    words = list(
        as_arguments(Options(**convert_explicit(given(arguments, Options), specs_of(Options))))
    )
    own = arguments.source / "pyproject.toml"
    if config := arguments.config or (own.is_file() and own.parent != Path() and own):
        words.append(f"--config={config}")
    return [f"--wheel-dir={arguments.wheel_dir}", *words]
