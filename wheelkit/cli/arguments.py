"""Arguments that several commands take."""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from wheelkit.config.options import OptionSpec, specs_of

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

LIB_HELP = """\
A LIB is a catalog name (cublas), a group (gpu, cuda, rocm, directx, opencl, vulkan)
or a file name glob ('libfoo.so.*'). The more specific pattern wins."""


def add_command(
    commands: Commands, name: str, summary: str, epilog: str, formats: Sequence[str] = ()
) -> argparse.ArgumentParser:
    """One that has formats makes a report, and reads the config."""
    parser = commands.add_parser(
        name,
        help=summary,
        description=summary[0].upper() + summary[1:] + ".",
        epilog=epilog,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    if not formats:
        return parser
    parser.add_argument("--format", choices=formats, default="text", help="default: text")
    parser.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        help="read [tool.wheelkit] from this file instead of pyproject.toml",
    )
    return parser


def add_options(
    parser: argparse.ArgumentParser,
    specs: Mapping[str, OptionSpec],
    only: Iterable[str] | None = None,
) -> None:
    """An option that is not given stays None, so that the config file can speak."""
    groups: dict[str, argparse._ActionsContainer] = {"": parser}
    for name in specs if only is None else only:
        spec = specs[name]
        if spec.group not in groups:
            groups[spec.group] = parser.add_argument_group(spec.group)
        flags = ["--" + name.replace("_", "-"), *spec.aliases]
        kind: dict[str, Any] = {"action": "store_true"}
        if spec.metavar:
            kind = {"action": "append" if spec.repeats else "store", "metavar": spec.metavar}
        help = f"{spec.help} [${spec.variable}]" if spec.variable else spec.help
        groups[spec.group].add_argument(*flags, dest=name, default=None, help=help, **kind)


def given(arguments: argparse.Namespace, *kinds: type) -> dict[str, object]:
    """The values of the options that these classes declare."""
    return {name: getattr(arguments, name, None) for kind in kinds for name in specs_of(kind)}
