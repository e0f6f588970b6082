"""`wheelkit build`."""

import argparse
import sys
from functools import partial
from pathlib import Path

from wheelkit.cli.arguments import (
    LIB_HELP,
    PEERS_HELP,
    Commands,
    add_command,
    add_config_and_format,
    add_options,
    add_wheel_dir,
    given,
)
from wheelkit.cli.next_repair import repair_options
from wheelkit.cli.output import FORMATS, print_reports
from wheelkit.cli.progress import progress_bar
from wheelkit.config.by_command import options_of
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
    parser = add_command(
        commands,
        "build",
        usage="[options] [SRC]",
        summary="build a source tree or sdist, repair the wheel and check it",
        epilog=_EPILOG,
    )
    parser.more_help = PEERS_HELP
    parser.add_everyday(
        "source",
        nargs="?",
        type=Path,
        default=Path(),
        metavar="SRC",
        help="a project's folder or its sdist (default: this folder)",
    )
    add_wheel_dir(parser)
    parser.add_everyday(
        "-v", "--verbose", action="store_true", help="show the backend's output as it runs"
    )
    add_config_and_format(parser, FORMATS)
    add_options(parser, "build")
    parser.set_defaults(carry_out=run)


def run(arguments: argparse.Namespace) -> int:
    from wheelkit.commands.build import build_project

    errors = Terminal(sys.stderr)

    def log(line: str) -> None:
        errors.line(line.expandtabs())

    report = build_project(
        arguments.source,
        arguments.wheel_dir,
        given(arguments, options_of("build")),
        arguments.config,
        progress_bar,
        log=log if arguments.verbose else None,
        announce=lambda line: errors.line((line, "dim")),
    )
    for wheel in report.wheels:
        if isinstance(wheel.error, BuildError):
            for line in wheel.error.output.splitlines():
                log(line)
    config = arguments.config or _config_of(arguments.source)
    options_for = partial(repair_options, arguments, config)
    write = partial(write_repair, is_checked=not arguments.no_check, config=config)
    return print_reports(report, arguments.format, write, options_for)


def _config_of(source: Path) -> Path | None:
    """Returns the project's config, if `wheelkit repair` would not find it by itself."""
    own = source / "pyproject.toml"
    return own if own.is_file() and source != Path() else None
