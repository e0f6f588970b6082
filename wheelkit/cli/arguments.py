"""Makes command-line arguments, above all from the options that `config/` declares."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from wheelkit.cli.help import CommandParser
from wheelkit.config.by_command import options_of
from wheelkit.config.declaration import Group, OptionSpec, flag_of, opposite_flag_of

Commands: TypeAlias = "argparse._SubParsersAction[CommandParser]"

LIB_HELP = """\
A LIB is a GPU library (cublas), a group (gpu, cuda, rocm, directx, opencl,
vulkan) or a file name pattern ('libfoo.so.*'). The more specific one wins."""

_SWITCH_HELP = """\
A switch is listed with its opposite, as in "--strict, --no-strict". Use the
opposite to undo what the config says."""

PEERS_HELP = "Use --help for all options, with those of auditwheel, delvewheel and delocate."


def add_command(
    commands: Commands, name: str, *, usage: str, summary: str, epilog: str
) -> CommandParser:
    return commands.add_parser(
        name,
        usage=f"%(prog)s {usage}",
        help=summary,
        description=summary[0].upper() + summary[1:] + ".",
        epilog=epilog,
    )


def add_wheel_dir(parser: CommandParser) -> None:
    parser.add_everyday(
        "-w",
        "--wheel-dir",
        type=Path,
        default=Path("wheelhouse"),
        metavar="DIR",
        help="write the repaired wheels here (default: wheelhouse)",
    )


def add_verbose(parser: CommandParser, help: str = "list every file, and shorten nothing") -> None:
    # A default here would overwrite a -v that came before the command.
    parser.add_everyday(
        "-v", "--verbose", action="store_true", default=argparse.SUPPRESS, help=help
    )


def add_config_and_format(parser: CommandParser, formats: Sequence[str]) -> None:
    """Adds what every command takes that reads the config and makes a report."""
    parser.add_everyday(
        "--config",
        type=Path,
        metavar="FILE",
        help="read settings from FILE, not from pyproject.toml",
    )
    parser.add_everyday(
        "--format",
        choices=formats,
        default="text",
        metavar="FORMAT",
        help=f"{', '.join(formats)} (default: text)",
    )


def add_options(parser: CommandParser, command: str, everyday: Sequence[str] = ()) -> None:
    """Adds the options that the command takes, each under the heading of its group.

    `-h` shows only the options that `everyday` names. By default, it shows those that are declared
    with `everyday=True`.
    """
    options = options_of(command)
    everyday = everyday or [name for name, spec in options.items() if spec.everyday]
    if any(spec.is_switch for spec in options.values()):
        parser.full_help_note = _SWITCH_HELP
    for group in Group:
        section = parser.add_argument_group(group.value)
        for name, spec in options.items():
            if spec.group is not group:
                continue
            action = add_option(section, name, spec, _help_of(spec, command))
            if name in everyday:
                parser.everyday.append(action)


def _help_of(spec: OptionSpec, command: str) -> str:
    help = spec.help_in(command)
    return f"{help} [${spec.variable}]" if spec.variable else help


def add_option(
    container: argparse._ActionsContainer, name: str, spec: OptionSpec, help: str = ""
) -> argparse.Action:
    """Adds one option. If it is not given its value is None, which leaves it to the config."""
    flags = [flag_of(name), *spec.aliases]
    if spec.is_switch:
        flags.append(opposite_flag_of(name))
        return container.add_argument(*flags, dest=name, action=_Switch, nargs=0, help=help)
    action = "append" if spec.kind.repeats else "store"
    metavar = spec.kind.metavar
    return container.add_argument(*flags, dest=name, action=action, metavar=metavar, help=help)


class _Switch(argparse.Action):
    """A flag and its opposite, such as `--strict` and `--no-strict`. The last one given wins."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        setattr(namespace, self.dest, option_string != opposite_flag_of(self.dest))


def given(arguments: argparse.Namespace, options: Mapping[str, OptionSpec]) -> dict[str, Any]:
    """Returns those of the options that the user gave, with their values as they were typed."""
    parsed = vars(arguments)
    return {name: parsed[name] for name in options if parsed.get(name) is not None}
