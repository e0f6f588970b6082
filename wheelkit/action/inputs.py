"""Reads the Action's inputs from the variables that action.yml maps them to."""

import argparse
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, NoReturn

from wheelkit.cli.arguments import add_options
from wheelkit.cli.check import REPAIR_OPTIONS_OF_CHECK
from wheelkit.config.build_options import BuildOptions
from wheelkit.config.check_options import CheckOptions
from wheelkit.config.options import Options, specs_of
from wheelkit.core.errors import UsageError
from wheelkit.core.wording import listed

# Inputs that stand for the repair's option of the same name.
_LISTS = ("lazy", "needed", "optional", "drop-arch", "keep-arch")
_SWITCHES = ("defer-preloads", "add-gpu-requirements", "compress-kernels")
# The inputs that each command has no use for.
_UNUSED = {
    "build": ("wheels", "release"),
    "repair": ("source", "build-python", "release"),
    "check": ("source", "build-python", "output-dir", "split", *_LISTS, *_SWITCHES),
}
_FLAGS = {"true": True, "false": False, "": None}


class Request(NamedTuple):
    command: str
    wheels: list[str]
    source: Path
    output_dir: Path
    # As the command line's parser would have left them.
    options: argparse.Namespace


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(
            f"The input `args` is wrong: {message}.",
            "It takes the options of `wheelkit COMMAND --help`, except those that choose the"
            " files, the output or its format.",
        )


def read_request(environment: Mapping[str, str]) -> Request:
    def given(name: str) -> str:
        return environment.get("WHEELKIT_INPUT_" + name.upper().replace("-", "_"), "").strip()

    def lines(name: str) -> list[str]:
        return [line.strip() for line in given(name).splitlines() if line.strip()]

    command = given("command")
    if command not in _UNUSED:
        raise UsageError(
            f"The input `command` cannot be {command!r}.", "Use build, repair or check."
        )
    if unused := [f"`{name}`" for name in _UNUSED[command] if given(name)]:
        raise UsageError(
            f"`command: {command}` has no use for {listed(unused)}.",
            "Remove that input, or choose another command.",
        )

    options = _parse_args(given("args"), command)
    options.config = Path(given("config")) if given("config") else None
    options.copy_unsupported = True
    for name in filter(lines, (*_LISTS, "build-python", "require-arch", "only-bundled")):
        field = name.replace("-", "_")
        setattr(options, field, [*lines(name), *(getattr(options, field) or ())])
    for name in filter(given, ("against", "max-size", "split")):
        setattr(options, name.replace("-", "_"), given(name))
    for name in ("run", "strict", "release", *_SWITCHES):
        if given(name).lower() not in _FLAGS:
            raise UsageError(f"The input `{name}` cannot be {given(name)!r}.", "Use true or false.")
        if given(name):
            setattr(options, name.replace("-", "_"), _FLAGS[given(name).lower()])
    if options.run is False:
        # They would turn the run back on, where a matrix shares `args` and varies `run`.
        options.run_code = options.run_file = options.run_extra = None
    return Request(
        command,
        lines("wheels"),
        Path(given("source")),
        Path(given("output-dir") or "wheelhouse"),
        options,
    )


def _parse_args(text: str, command: str) -> argparse.Namespace:
    parser = _Parser(add_help=False, allow_abbrev=False)
    add_options(parser, specs_of(Options), REPAIR_OPTIONS_OF_CHECK if command == "check" else None)
    checking = specs_of(CheckOptions)
    add_options(parser, checking, (n for n in checking if n != "release" or command == "check"))
    if command == "build":
        add_options(parser, specs_of(BuildOptions))
    words = shlex.shlex(text, posix=True)
    words.whitespace_split = True
    # Backslashes belong to Windows paths, and `#` may start a comment in --run-code.
    words.escape = words.commenters = ""
    try:
        return parser.parse_args(list(words))
    except ValueError:
        raise UsageError("The input `args` has a quote that is not closed.", "Close it.") from None
