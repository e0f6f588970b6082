"""The options that only build has: its flags and API keywords, and a config key."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from wheelkit.config import values
from wheelkit.config.options import repeated, single, switch
from wheelkit.core.errors import UsageError


def _config_settings(value: object) -> Mapping[str, str | list[str]]:
    """As pypa/build reads them: a key that is given twice has a list."""
    if isinstance(value, Mapping):
        return {
            values.text(key): each if isinstance(each, str) else list(values.texts(each))
            for key, each in value.items()
        }
    found: dict[str, list[str]] = {}
    for setting in values.texts(value):
        key, _, text = setting.partition("=")
        found.setdefault(key, []).append(text)
    return {key: texts[0] if len(texts) == 1 else texts for key, texts in found.items()}


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    build_python: tuple[str | Path, ...] = repeated(
        values.programs, "PATH", "build with this interpreter, or a version such as 3.12"
    )
    config_setting: Mapping[str, str | list[str]] = repeated(
        _config_settings, "KEY[=VALUE]", "a setting for the build backend", "-C"
    )
    no_isolation: bool = switch("build in this environment, which must have the backend", "-n")
    installer: str | None = single(
        values.one_of("pip", "uv"), "NAME", "what installs build requirements: pip (default) or uv"
    )
    no_check: bool = switch("do not check the repaired wheel")

    def __post_init__(self) -> None:
        if self.no_isolation and self.installer:
            message = "With --no-isolation, --installer has nothing to install."
            raise UsageError(message, "Drop one.")
