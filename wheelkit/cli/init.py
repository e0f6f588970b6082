"""`wheelkit init`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from wheelkit.cli.arguments import Commands, add_command
from wheelkit.cli.progress import progress_bar
from wheelkit.core.wording import counted
from wheelkit.report.next_step import command
from wheelkit.report.terminal import Terminal

if TYPE_CHECKING:
    from wheelkit.scaffold.project import Project

_EPILOG = """\
It reads the project, and its wheels in wheelhouse/ or dist/. It never changes
what is there.

examples:
  wheelkit init
  wheelkit init python/
"""


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        "init",
        usage="[SRC]",
        summary="write [tool.wheelkit] and a release workflow for a project",
        epilog=_EPILOG,
    )
    parser.add_everyday(
        "source",
        nargs="?",
        type=Path,
        default=Path(),
        metavar="SRC",
        help="the project's folder (default: this folder)",
    )
    parser.set_defaults(carry_out=run)


def run(arguments: argparse.Namespace) -> int:
    from wheelkit.commands.init import initialise
    from wheelkit.scaffold.workflow import own_source

    project, wheels, config, workflow = initialise(arguments.source, progress_bar)
    terminal = Terminal(sys.stdout)
    if config.text:
        terminal.line(("Appended to", "green"), " ", (str(config.path), "bold"))
    else:
        terminal.line(f"{config.path} has [tool.wheelkit] already, and is left as it is.")
    if workflow.text:
        terminal.line(("Wrote", "green"), " ", (str(workflow.path), "bold"))
    else:
        terminal.line(f"{workflow.path} is there already, and is left as it is.")

    paths = [] if arguments.source == Path() else [str(arguments.source)]
    terminal.line(("Next: ", "dim"), command("build", "--run", paths=paths))
    if wheels:
        terminal.line(("Read: ", "dim"), f"{counted(len(wheels), 'wheel')} in {wheels[0].parent}")
    if config.text:
        _quote(terminal, config.path, config.text)
    if workflow.text:
        _quote(terminal, workflow.path, workflow.text)
        terminal.line()
        terminal.line(("Before the workflow runs:", "bold"))
        for chore in _chores(project, workflow.path, knows_own_source=bool(own_source())):
            terminal.line(f"  - {chore}")
    return 0


def _quote(terminal: Terminal, path: Path, text: str) -> None:
    terminal.line()
    terminal.line((str(path), "bold"))
    for line in text.splitlines():
        terminal.line(("  | ", "dim"), line)


def _chores(project: Project, workflow: Path, knows_own_source: bool) -> Iterator[str]:
    """Yields what the user still has to do by hand for the workflow to work."""
    yield f"on PyPI, add a trusted publisher for {workflow.name} and the environment pypi"
    if not knows_own_source:
        yield "set the repository variable WHEELKIT to git+https://HOST/OWNER/wheelkit@COMMIT"
    if project.uses_gpu:
        yield "add a step that installs the GPU toolkit"
    if project.uses_cibuildwheel:
        yield "to keep cibuildwheel, put it in place of the step that builds the wheels"
