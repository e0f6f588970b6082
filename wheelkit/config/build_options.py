"""The options that say how to build a wheel."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from wheelkit.config import values
from wheelkit.config.declaration import SWITCH, Group, choice, option, repeated
from wheelkit.core.errors import UsageError


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    build_python: tuple[str | Path, ...] = option(
        repeated(values.programs, "PATH", "Paths"),
        Group.BUILDING,
        "build with this interpreter, or a version such as 3.12",
        commands=("build",),
        everyday=True,
        action_input=True,
    )
    config_setting: Mapping[str, str | list[str]] = option(
        repeated(
            values.backend_settings, "KEY[=VALUE]", "Mapping[str, str | Sequence[str]] | Texts"
        ),
        Group.BUILDING,
        "pass a setting to the build backend",
        commands=("build",),
        everyday=True,
        config_key=False,
        aliases=("-C",),
    )
    no_isolation: bool = option(
        SWITCH,
        Group.BUILDING,
        "build in this environment, which must have the backend",
        commands=("build",),
        config_key=False,
        aliases=("-n",),
    )
    installer: str | None = option(
        choice("pip", "uv"),
        Group.BUILDING,
        "install the build requirements with pip (the default) or uv",
        commands=("build",),
        config_key=False,
    )
    no_check: bool = option(
        SWITCH,
        Group.BUILDING,
        "do not check the repaired wheel",
        commands=("build",),
        config_key=False,
    )

    def __post_init__(self) -> None:
        if self.no_isolation and self.installer:
            message = "With --no-isolation, --installer has nothing to install."
            raise UsageError(message, "Drop one.")
