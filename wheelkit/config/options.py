"""Every option of repair, once. Config keys, flags and API keywords are made from these fields."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from wheelkit.config import values


@dataclass(frozen=True)
class OptionSpec:
    convert: Callable[[object], object]
    help: str
    # None for a switch.
    metavar: str | None = None
    repeats: bool = False
    # Other spellings on the command line.
    aliases: tuple[str, ...] = ()


def option(default: object, spec: OptionSpec) -> Any:
    return field(default=default, metadata={"spec": spec})


def switch(help: str, *aliases: str) -> Any:
    return option(False, OptionSpec(values.flag, help, aliases=aliases))


def repeated(convert: Callable[[object], object], metavar: str, help: str, *aliases: str) -> Any:
    return option((), OptionSpec(convert, help, metavar, repeats=True, aliases=aliases))


def single(convert: Callable[[object], object], metavar: str, help: str, *aliases: str) -> Any:
    return option(None, OptionSpec(convert, help, metavar, aliases=aliases))


def _libraries(help: str, *aliases: str) -> Any:
    return repeated(values.library_patterns, "LIB", help, *aliases)


@dataclass(frozen=True, kw_only=True)
class Options:
    lazy: tuple[str, ...] = _libraries("load it on first call; adds to the default, gpu")
    eager: tuple[str, ...] = _libraries("leave it eager; --eager gpu turns the default off")
    vendor: tuple[str, ...] = _libraries("bundle it, even if it is a GPU library or lazy")
    exclude: tuple[str, ...] = _libraries("do not bundle it; something else provides it")
    provided_by: tuple[tuple[str, str], ...] = repeated(
        values.providers, "LIB=FOLDER", "another wheel ships it in this folder under site-packages"
    )
    include: tuple[str, ...] = _libraries(
        "bundle, under its own name, a library that is opened at run time"
    )
    add_path: tuple[Path, ...] = repeated(
        values.folders, "DIR", "look here first for libraries to bundle"
    )
    lazy_plugins: bool = switch("also convert binaries that no extension module imports")
    gpu_extra: str | None = single(
        values.extra_name, "NAME", "move requirements that only supply lazy libraries to this extra"
    )
    cuda_major: int | None = single(
        values.integer_in(9, 99),
        "N",
        "the CUDA major to look for, where the wheel does not show it",
    )
    status_module: str | None = single(
        values.module_name, "NAME", "add a module with status() and require(lib)"
    )
    clear_execstack: bool = switch("clear requests for an executable stack")
    copy_unsupported: bool = switch("copy a wheel of another platform through, with a warning")
    jobs: int | None = single(
        values.integer_in(1, 1024), "N", "threads to use; the default is one per core", "-j"
    )


def specs_of(options: type[Any]) -> dict[str, OptionSpec]:
    """By field name, which with `-` for `_` is also the config key and the flag."""
    return {each.name: each.metadata["spec"] for each in fields(options)}
