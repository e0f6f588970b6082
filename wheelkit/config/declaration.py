"""How an option is declared: as one dataclass field, which `option` makes.

The flags, the help, the config keys, the Python API's keywords and the Action's inputs are all
made from these fields. After changing one, run `python -m scripts.reference`.
"""

from collections.abc import Callable, Mapping
from dataclasses import field, fields
from enum import Enum
from typing import Any, NamedTuple

from wheelkit.config import values

# It turns what a user wrote into the option's value, or raises ValueError with the cause.
Converter = Callable[[object], object]


class Group(Enum):
    """The headings of `--help` and of the reference, in their order. The peers' flags are last."""

    GENERAL = "general"
    BUILDING = "building"
    LOADING = "when libraries load"
    BUNDLING = "where libraries come from"
    PACKAGE = "other changes to the package"
    SIZE = "making it smaller"
    RUNNING = "running the wheel"
    CHECKING = "checking"
    TAGS = "Linux platform tags"
    MACOS = "macOS, as in delocate"
    COMPATIBLE = "as in auditwheel and delvewheel"


class Kind(NamedTuple):
    """What sort of value an option takes."""

    convert: Converter
    # The word that stands for the value in the help. A switch has none.
    metavar: str | None
    # The type of the Python API's keyword, as it is written in keywords.py.
    annotation: str
    default: object
    repeats: bool = False


def single(
    convert: Converter, metavar: str, annotation: str = "str", default: object = None
) -> Kind:
    if default is None:
        annotation += " | None"
    return Kind(convert, metavar, annotation, default)


def repeated(
    convert: Converter, metavar: str, annotation: str = "Texts", default: object = ()
) -> Kind:
    if default is None:
        annotation += " | None"
    return Kind(convert, metavar, annotation, default, repeats=True)


def number(lowest: int, highest: int) -> Kind:
    return single(values.integer_in(lowest, highest), "N", "int")


def choice(*names: str) -> Kind:
    quoted = ", ".join(f'"{name}"' for name in names)
    return single(values.one_of(*names), "NAME", f"Literal[{quoted}]")


SWITCH = Kind(values.flag, None, "bool", False)


class OptionSpec(NamedTuple):
    """Everything that is declared about one option. `option` explains the fields."""

    kind: Kind
    group: Group
    help: str
    details: str
    default_text: str
    example: str
    commands: tuple[str, ...]
    everyday: bool
    action_input: bool
    config_key: bool
    aliases: tuple[str, ...]
    variable: str
    help_by_command: Mapping[str, str]

    @property
    def is_switch(self) -> bool:
        return self.kind.metavar is None

    def help_in(self, command: str) -> str:
        return self.help_by_command.get(command, self.help)


def option(
    kind: Kind,
    group: Group,
    help: str,
    *,
    details: str,
    default_text: str,
    example: str = "",
    commands: tuple[str, ...] = ("build", "repair"),
    everyday: bool = False,
    action_input: bool = False,
    config_key: bool = True,
    aliases: tuple[str, ...] = (),
    variable: str = "",
    help_by_command: Mapping[str, str] | None = None,
) -> Any:
    """Declares an option. The field's name, with `-` for `_`, is its flag and its config key.

    - `details` says what it does and when to use it, in up to three sentences of Markdown.
    - `default_text` says what happens without it, in whole sentences of Markdown.
    - `example` is a realistic value, without a shell's quotes. A switch has none.
    - `commands` are the commands that take it, and so are the API's functions of those names.
    - `everyday` puts it in `-h`, where its help should fit on one line.
    - `action_input` gives the GitHub Action an input for it. A new option goes through the
      Action's `args` instead.
    - `config_key` says whether the config file may set it.
    - `aliases` are its other spellings on the command line.
    - `variable` is an environment variable that gives the value if nothing else does.
    - `help_by_command` replaces the help for a command in which it does something else.
    """
    spec = OptionSpec(
        kind=kind,
        group=group,
        help=help,
        details=details,
        default_text=default_text,
        example=example,
        commands=commands,
        everyday=everyday,
        action_input=action_input,
        config_key=config_key,
        aliases=aliases,
        variable=variable,
        help_by_command=help_by_command or {},
    )
    return field(default=kind.default, metadata={"spec": spec})


def specs_of(options: type[Any]) -> dict[str, OptionSpec]:
    """Returns the options that a class declares, by their field names."""
    return {declared.name: declared.metadata["spec"] for declared in fields(options)}


def key_of(name: str) -> str:
    """Returns the config key or Action input for a field's name."""
    return name.replace("_", "-")


def flag_of(name: str) -> str:
    return "--" + key_of(name)


def opposite_flag_of(name: str) -> str:
    """Returns the flag that turns a switch off: `--no-strip`, or `--check` for `no_check`."""
    if name.startswith("no_"):
        return flag_of(name.removeprefix("no_"))
    return flag_of("no_" + name)


def arguments_for(name: str, value: object) -> list[str]:
    """Returns the words that give an option this value: a bool, a text, or a list of texts."""
    if isinstance(value, bool):
        return [flag_of(name) if value else opposite_flag_of(name)]
    items = value if isinstance(value, list | tuple) else [value]
    words = []
    for text in map(str, items):
        if text.startswith("-"):
            # As a word of its own, it would be taken for another flag.
            words.append(f"{flag_of(name)}={text}")
        else:
            words += [flag_of(name), text]
    return words
