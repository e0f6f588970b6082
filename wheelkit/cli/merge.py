"""`wheelkit merge`."""

import argparse
from functools import partial

from wheelkit.cli.arguments import (
    Commands,
    add_command,
    add_config_and_format,
    add_options,
    add_verbose,
    add_wheel_dir,
    given,
)
from wheelkit.cli.output import FORMATS, View, print_results
from wheelkit.cli.progress import progress_bar
from wheelkit.cli.stages import showing_stages
from wheelkit.config.by_command import options_of
from wheelkit.core.results import WheelReport
from wheelkit.report import next_step
from wheelkit.report.repairs import write_repair

_EPILOG = """\
At import, the wheel uses the first build that suits the machine, or the one
that WHEELKIT_BUILD names. Each LABEL also names an extra. Two macOS wheels
without labels become one universal2 wheel.

examples:
  wheelkit merge --name mypkg cu13=a.whl cu12=b.whl cpu=c.whl
  wheelkit merge --split cu12=dist/cu12 cpu=dist/cpu
  wheelkit merge dist/*macosx*x86_64.whl dist/*macosx*arm64.whl
"""


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        "merge",
        usage="[options] LABEL=WHEEL...",
        summary="join builds for several GPUs, or for both kinds of Mac, into one wheel",
        epilog=_EPILOG,
    )
    parser.more_help = "Use --help for all options. Each build is repaired with those of `repair`."
    parser.add_everyday(
        "wheels",
        nargs="+",
        metavar="LABEL=WHEEL",
        help="a build's file, folder or glob; the most preferred first",
    )
    add_wheel_dir(parser)
    parser.add_everyday(
        "--split", action="store_true", help="put each GPU build in a wheel that its extra installs"
    )
    add_verbose(parser)
    add_config_and_format(parser, FORMATS)
    add_options(parser, "merge", everyday=("name", "run"))
    parser.set_defaults(carry_out=run)


def run(arguments: argparse.Namespace) -> int:
    from wheelkit.commands.merge import merge_wheels

    with showing_stages(lists_each=False):
        report = merge_wheels(
            arguments.wheels,
            arguments.wheel_dir,
            given(arguments, options_of("merge")),
            arguments.config,
            progress_bar,
            split=arguments.split,
        )

    def next_command(wheel: WheelReport) -> str | None:
        if wheel.output:
            config = [f"--config={arguments.config}"] if arguments.config else []
            return next_step.command("check", *config, paths=[wheel.output])
        return None if wheel.exit_code > 1 else next_step.for_findings(wheel.findings, ())

    view = View(arguments.format, arguments.verbose, arguments.config)
    return print_results(report, view, partial(write_repair, verbose=view.verbose), next_command)
