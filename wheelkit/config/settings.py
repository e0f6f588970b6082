"""Reads `[tool.wheelkit]` and lays explicit options over it."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any

import tomli

from wheelkit.catalog import Catalog, load_catalog
from wheelkit.config.build_options import BuildOptions
from wheelkit.config.check_options import CheckOptions, merge_check_options
from wheelkit.config.keywords import PathLike
from wheelkit.config.options import Options, OptionSpec, specs_of
from wheelkit.config.retired import RETIRED_KEYS
from wheelkit.core.errors import UsageError
from wheelkit.core.wording import suggestion
from wheelkit.formats import FORMATS

PLATFORM_TABLES = tuple(files.system for files in FORMATS.values())
CONFIG_VERSION = 1
BUILD_KEYS = ("build-python",)
# The keys of [tool.wheelkit] that are not options.
_OTHER_KEYS = (*PLATFORM_TABLES, *BUILD_KEYS, "libraries", "check", "config-version")
_OPPOSITES = [
    *permutations(("lazy", "needed", "optional", "eager"), 2),
    *permutations(("vendor", "exclude")),
]

Layer = Mapping[str, Any]


@dataclass(frozen=True)
class Settings:
    catalog: Catalog
    # The config file, or "" without one.
    source: str
    check: CheckOptions
    build: BuildOptions
    _shared: Layer
    _by_platform: Mapping[str, Layer]
    _explicit: Layer

    def options_for(self, platform: str) -> Options:
        """Each layer replaces the keys that it gives, and takes back what it contradicts."""
        merged: dict[str, Any] = {}
        for layer in (self._shared, self._by_platform.get(platform, {}), self._explicit):
            for key, opposite in _OPPOSITES:
                taken_back = layer.get(key, ())
                merged[opposite] = tuple(p for p in merged.get(opposite, ()) if p not in taken_back)
            merged.update(layer)
        return Options(**merged)


def load_settings(
    explicit: Layer, config: PathLike | None = None, project: Path = Path()
) -> Settings:
    """Lays the `explicit` options over the config file, by default the project's pyproject.toml."""
    path = Path(config or project / "pyproject.toml")
    table = _read_table(path, required=config is not None)
    source = str(path) if table else ""
    if (version := table.get("config-version", CONFIG_VERSION)) != CONFIG_VERSION:
        raise UsageError(
            f"{path} has config-version {version!r}, and this wheelkit reads {CONFIG_VERSION}.",
            "Upgrade wheelkit.",
        )

    def subtable(name: str) -> Mapping[str, object]:
        found = table.get(name, {})
        if not isinstance(found, dict):
            raise UsageError(f"{path}: '{name}' must be a table.", f"Write [tool.wheelkit.{name}].")
        return found

    def layer(keys: Mapping[str, object], title: str, also: tuple[str, ...] = ()) -> Layer:
        return _checked(convert_table(keys, specs_of(Options), path, title, also), f"{path}: ")

    given = convert_explicit(
        explicit, specs_of(Options) | specs_of(CheckOptions) | specs_of(BuildOptions)
    )

    def given_of(options: type) -> dict[str, Any]:
        return {name: value for name, value in given.items() if name in specs_of(options)}

    check_keys = convert_table(
        subtable("check"), specs_of(CheckOptions), path, "tool.wheelkit.check"
    )
    build_table = {key: table[key] for key in BUILD_KEYS if key in table}
    build_keys = convert_table(build_table, specs_of(BuildOptions), path, "tool.wheelkit")
    return Settings(
        load_catalog(subtable("libraries"), source),
        source,
        merge_check_options(check_keys, given_of(CheckOptions), source),
        BuildOptions(**build_keys | given_of(BuildOptions)),
        layer(table, "tool.wheelkit", _OTHER_KEYS),
        {name: layer(subtable(name), f"tool.wheelkit.{name}") for name in PLATFORM_TABLES},
        _checked(given_of(Options), ""),
    )


def convert_explicit(given: Layer, specs: Mapping[str, OptionSpec]) -> dict[str, Any]:
    """Options from the command line or the API. None means not given."""
    converted = {}
    for name, value in given.items():
        if name not in specs:
            raise UsageError(f"There is no option '{name}'.", suggestion(name, list(specs)))
        if value is not None:
            converted[name] = _convert(specs[name], value, "--" + name.replace("_", "-"))
    return converted


def convert_table(
    table: Mapping[str, object],
    specs: Mapping[str, OptionSpec],
    path: Path,
    title: str,
    subtables: tuple[str, ...] = (),
) -> dict[str, Any]:
    """Options from a config table. Its paths are relative to the file."""
    names = {name.replace("_", "-"): name for name in specs}
    converted = {}
    for key, value in table.items():
        if key in subtables or key in RETIRED_KEYS:
            continue
        if key not in names:
            raise UsageError(
                f"{path}: [{title}] has the unknown key '{key}'.",
                suggestion(key, [*names, *subtables]),
            )
        result = _convert(specs[names[key]], value, f"{path}: '{key}' in [{title}]")
        converted[names[key]] = _relative_to(path.parent, result)
    return converted


def _relative_to(folder: Path, value: object) -> object:
    if isinstance(value, tuple):
        return tuple(_relative_to(folder, item) for item in value)
    return folder / value if isinstance(value, Path) else value


def _convert(spec: OptionSpec, value: object, subject: str) -> object:
    try:
        return spec.convert(value)
    except ValueError as error:
        shown = value[0] if isinstance(value, list) and len(value) == 1 else value
        raise UsageError(f"{subject} cannot be {shown!r}: {error}.") from None


def _checked(layer: Layer, where: str) -> Layer:
    for key, opposite in _OPPOSITES:
        for pattern in sorted(set(layer.get(key, ())) & set(layer.get(opposite, ()))):
            raise UsageError(f"{where}'{pattern}' is both {key} and {opposite}.", "Keep one.")
    return layer


def encoding_of(content: bytes) -> str:
    """Windows PowerShell's `>` writes UTF-16, and Notepad may add a byte order mark."""
    marks = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
    return marks.get(content[:2], "utf-8")


def parse_document(content: bytes, path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(content.decode(encoding_of(content)).removeprefix("\ufeff"))
    except UnicodeDecodeError as error:
        raise UsageError(
            f"{path} is not UTF-8 at byte {error.start}.", "Save it as UTF-8."
        ) from None
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}.", "Correct that line.") from None


def _read_table(path: Path, required: bool) -> Mapping[str, object]:
    try:
        content = path.read_bytes()
    except OSError as error:
        if required or not isinstance(error, FileNotFoundError | NotADirectoryError):
            raise UsageError(
                f"Cannot read the config file {path}: {error.strerror}.",
                "Pass a readable TOML file to --config.",
            ) from None
        return {}
    document = parse_document(content, path)
    tools = document.get("tool")
    table = tools.get("wheelkit") if isinstance(tools, dict) else None
    if isinstance(table, dict):
        return table
    if table is None and (not required or not document or path.name == "pyproject.toml"):
        return {}
    raise UsageError(f"{path} has no [tool.wheelkit] table.", "Put the keys under that heading.")
