"""`wheelkit repair`."""

import argparse
from functools import partial
from pathlib import Path

from wheelkit.cli.arguments import LIB_HELP, Commands, add_command, add_options, given
from wheelkit.cli.output import FORMATS, print_reports
from wheelkit.cli.progress import progress_bar
from wheelkit.config.check_options import RUN_OPTIONS, WAIVER_OPTIONS, CheckOptions
from wheelkit.config.options import Options, as_arguments, specs_of
from wheelkit.config.settings import convert_explicit
from wheelkit.report.text import write_repair

_EPILOG = f"""\
{LIB_HELP}

examples:
  wheelkit repair dist/ -w wheelhouse
  wheelkit repair dist/*.whl --lazy-plugins --gpu-extra cuda
  wheelkit repair dist/*.whl --run-code 'import mypkg; mypkg.selftest()'
  wheelkit repair dist/*.whl --lazy 'libmpi.so.*' --eager cudart --dry-run
"""


def add_parser(commands: Commands) -> None:
    summary = "make GPU libraries lazy and bundle the other libraries"
    parser = add_command(commands, "repair", summary, _EPILOG, FORMATS)
    parser.usage = "%(prog)s [options] WHEEL [WHEEL ...]"
    parser.add_argument("wheels", nargs="+", metavar="WHEEL", help="a file, a folder or a glob")
    add_wheel_dir(parser)
    parser.add_argument("--dry-run", action="store_true", help="print the plan and write nothing")
    add_options(parser, specs_of(Options))
    running = {
        name: specs_of(CheckOptions)[name]._replace(group="proving the repair")
        for name in RUN_OPTIONS
    }
    running["run"] = running["run"]._replace(
        help="run the wheel before and after; write none that is worse"
    )
    add_options(parser, running)
    add_options(parser, specs_of(CheckOptions), WAIVER_OPTIONS)
    parser.set_defaults(carry_out=run)


def add_wheel_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-w",
        "--wheel-dir",
        type=Path,
        default=Path("wheelhouse"),
        metavar="DIR",
        help="where to write; default: wheelhouse",
    )


def run(arguments: argparse.Namespace) -> int:
    from wheelkit.commands.repair import repair_wheels

    report = repair_wheels(
        arguments.wheels,
        arguments.wheel_dir,
        given(arguments, Options, CheckOptions),
        arguments.config,
        progress_bar,
        dry_run=arguments.dry_run,
    )
    options = repair_options(arguments, arguments.config)
    write = partial(write_repair, options=options)
    return print_reports(report, arguments.format, write, options)


def repair_options(arguments: argparse.Namespace, config: Path | None) -> list[str]:
    """The words that give another `wheelkit repair` the options of this command."""
    options = Options(**convert_explicit(given(arguments, Options), specs_of(Options)))
    words = [f"--wheel-dir={arguments.wheel_dir}", *as_arguments(options)]
    if config:
        words.append(f"--config={config}")
    return words
