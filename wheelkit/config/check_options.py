"""The options that say how to judge and run a wheel. They are `[tool.wheelkit.check]`'s keys."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheelkit.config import values
from wheelkit.config.declaration import SWITCH, Group, option, repeated, single
from wheelkit.core.errors import UsageError


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    run: bool = option(
        SWITCH,
        Group.RUNNING,
        "install and import the wheel, with GPU libraries hidden",
        help_by_command={"repair": "import the wheel before and after; fail if it got worse"},
        commands=("build", "repair", "check"),
        everyday=True,
        action_input=True,
    )
    run_code: str | None = option(
        single(values.code, "CODE"),
        Group.RUNNING,
        "execute this Python code; implies --run",
        commands=("build", "repair", "check"),
    )
    run_file: Path | None = option(
        single(values.path, "FILE", "PathLike"),
        Group.RUNNING,
        "execute this script; implies --run",
        commands=("build", "repair", "check"),
    )
    run_extra: tuple[str, ...] = option(
        repeated(values.extra_names, "NAME"),
        Group.RUNNING,
        "run again with this extra installed; implies --run",
        commands=("build", "repair", "check"),
    )
    python: str | Path | None = option(
        single(values.program, "PATH", "PathLike"),
        Group.RUNNING,
        "the interpreter for --run; a python.exe on Linux runs under Wine",
        commands=("build", "repair", "check"),
    )
    run_timeout: float = option(
        single(values.seconds, "SECONDS", "float", default=120.0),
        Group.RUNNING,
        "the time limit for --run (default: 120)",
        commands=("build", "repair", "check"),
    )
    against: Path | None = option(
        single(values.path, "WHEEL", "PathLike"),
        Group.CHECKING,
        "compare with the previous release: a wheel or a folder",
        commands=("build", "check"),
        everyday=True,
        action_input=True,
    )
    release: bool = option(
        SWITCH,
        Group.CHECKING,
        "judge the files together, sdists too, and print a grid",
        commands=("check",),
        everyday=True,
        action_input=True,
    )
    require_arch: tuple[str, ...] = option(
        repeated(values.required_gpus, "ARCH"),
        Group.CHECKING,
        "fail unless every kernel runs on this GPU, such as sm_80",
        commands=("build", "check"),
        everyday=True,
        action_input=True,
    )
    # An empty list allows no library, and None allows any.
    only_bundled: tuple[str, ...] | None = option(
        repeated(values.library_patterns, "LIB", default=None),
        Group.CHECKING,
        "fail if any other library is bundled",
        commands=("build", "check"),
        action_input=True,
    )
    private_index: bool = option(
        SWITCH, Group.CHECKING, "skip the rules that only PyPI has", commands=("build", "check")
    )
    ignore: tuple[str, ...] = option(
        repeated(values.texts, "RULE[:GLOB]"),
        Group.CHECKING,
        "waive a rule, or its findings in the files that match",
        commands=("build", "repair", "check"),
        everyday=True,
    )
    strict: bool = option(
        SWITCH,
        Group.CHECKING,
        "count warnings as errors",
        commands=("build", "repair", "check"),
        everyday=True,
        action_input=True,
    )


def merge_check_options(
    configured: Mapping[str, Any], given: Mapping[str, Any], source: str
) -> CheckOptions:
    """Lays the options that were given over those of the config file `source`."""
    _require_one_snippet(configured, f"{source}: ")
    _require_one_snippet(given, "")
    merged = {**configured, **given}

    if given.get("run") is False:
        # `--no-run` wins over the options that imply `--run`, so that it can end any command.
        merged.update(run_code=None, run_file=None, run_extra=())
    elif "run_code" in given or "run_file" in given:
        # Either one replaces both of the config's.
        merged.update(run=True, run_code=given.get("run_code"), run_file=given.get("run_file"))
    elif given.get("run_extra"):
        merged["run"] = True

    # Waivers add up: one more on the command line should not bring the others' findings back.
    waivers = configured.get("ignore", ()) + given.get("ignore", ())
    merged["ignore"] = tuple(dict.fromkeys(waivers))
    return CheckOptions(**merged)


def _require_one_snippet(options: Mapping[str, Any], where: str) -> None:
    if "run_code" in options and "run_file" in options:
        raise UsageError(f"{where}run-code and run-file are both given.", "Keep one.")
