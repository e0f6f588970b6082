"""`wheelkit init`."""

import argparse
import sys
from pathlib import Path

from wheelkit.cli.arguments import Commands, add_command
from wheelkit.cli.progress import progress_bar
from wheelkit.core.wording import counted
from wheelkit.report.next_step import command
from wheelkit.report.terminal import Terminal

_EPILOG = """\
It reads the project, and its wheels in wheelhouse/ or dist/. It never changes what is there.

examples:
  wheelkit init
  wheelkit init python/
"""


def add_parser(commands: Commands) -> None:
    summary = "write [tool.wheelkit] and a release workflow for a project"
    parser = add_command(commands, "init", summary, _EPILOG)
    parser.add_argument(
        "source",
        nargs="?",
        type=Path,
        default=Path(),
        metavar="SRC",
        help="the project's folder; default: the current folder",
    )
    parser.set_defaults(carry_out=run)


def run(arguments: argparse.Namespace) -> int:
    from wheelkit.commands.init import initialise
    from wheelkit.scaffold.workflow import own_source

    project, wheels, config, workflow = initialise(arguments.source, progress_bar)
    terminal = Terminal(sys.stdout)
    for (path, text), done, kept in (
        (config, "Appended to", "has [tool.wheelkit] already"),
        (workflow, "Wrote", "is there already"),
    ):
        if text:
            terminal.line((done, "green"), " ", (str(path), "bold"))
        else:
            terminal.line(f"{path} {kept}, and is left as it is.")
    paths = [] if arguments.source == Path() else [str(arguments.source)]
    terminal.line(("Next: ", "dim"), command("build", "--run", paths=paths))
    if wheels:
        terminal.line(("Read: ", "dim"), f"{counted(len(wheels), 'wheel')} in {wheels[0].parent}")
    for path, text in (config, workflow):
        if text:
            terminal.line()
            terminal.line((str(path), "bold"))
            for line in text.splitlines():
                terminal.line(("  | ", "dim"), line)
    if workflow.text:
        chores = [
            f"on PyPI, add a trusted publisher for {workflow.path.name} and the environment pypi"
        ]
        if not own_source():
            chores.append(
                "set the repository variable WHEELKIT to git+https://HOST/OWNER/wheelkit@COMMIT"
            )
        if project.uses_gpu:
            chores.append("add a step that installs the GPU toolkit")
        if project.uses_cibuildwheel:
            chores.append(
                "to keep cibuildwheel, put it in place of the step that builds the wheels"
            )
        terminal.line()
        terminal.line(("Before the workflow runs:", "bold"))
        for chore in chores:
            terminal.line(f"  - {chore}")
    return 0
