"""`wheelkit repair`."""

import argparse
from pathlib import Path

from wheelkit.cli.arguments import LIB_HELP, Commands, add_command, add_options, given
from wheelkit.cli.output import print_reports
from wheelkit.cli.progress import progress_bar
from wheelkit.commands.inputs import expand
from wheelkit.config.check_options import RUN_OPTIONS, CheckOptions
from wheelkit.config.options import Options, specs_of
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
    parser = add_command(commands, "repair", summary, _EPILOG, ("text", "json"))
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
    from wheelkit.commands.repair import load_repair_options, repair_all

    running = {name: getattr(arguments, name) for name in RUN_OPTIONS}
    settings, prover = load_repair_options(given(arguments, Options) | running, arguments.config)
    paths, folder = expand(arguments.wheels), arguments.wheel_dir
    wheels = repair_all(
        paths, folder, settings, progress_bar, dry_run=arguments.dry_run, prover=prover
    )
    return print_reports(wheels, arguments.format, write_repair)
