"""Every option of check, once: `[tool.wheelkit.check]`, the flags and the API keywords."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheelkit.config import values
from wheelkit.config.options import OptionSpec, option, repeated, single, switch
from wheelkit.config.retired import RETIRED_RULES
from wheelkit.core.errors import UsageError

_SNIPPETS = ("run_code", "run_file")
# Those that repair takes too.
RUN_OPTIONS = ("run", *_SNIPPETS, "run_extra", "python", "run_timeout")
WAIVER_OPTIONS = ("ignore", "strict")
_LONGEST_TIMEOUT = 86_400


def _code(value: object) -> str:
    values.text(value)
    return str(value)


def _waivers(value: object) -> tuple[str, ...]:
    waivers = []
    for waiver in values.texts(value):
        rule, colon, glob = waiver.partition(":")
        waivers.append(RETIRED_RULES.get(rule, rule) + colon + glob)
    return tuple(waivers)


def _seconds(value: object) -> float:
    try:
        seconds = float(str(value))
    except ValueError:
        seconds = 0
    if not 0 < seconds <= _LONGEST_TIMEOUT:
        raise ValueError(f"it must be a number of seconds above 0, up to {_LONGEST_TIMEOUT}")
    return seconds


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    run: bool = switch("also install the wheel and import it with the GPU libraries hidden")
    run_code: str | None = single(_code, "CODE", "what to execute; implies --run")
    run_file: Path | None = single(values.path, "FILE", "a script to execute; implies --run")
    run_extra: tuple[str, ...] = repeated(
        values.extra_names, "NAME", "run again with this extra installed; implies --run"
    )
    python: str | Path | None = single(
        values.program, "PATH", "the interpreter for --run; a python.exe on Linux runs under Wine"
    )
    run_timeout: float = option(
        120.0, OptionSpec(_seconds, "the time limit for --run; default: 120", "SECONDS")
    )
    against: Path | None = single(
        values.path, "WHEEL", "compare with the previous release: a wheel, or a folder of them"
    )
    release: bool = switch("judge the files together, sdists too, and print them as a grid")
    require_arch: tuple[str, ...] = repeated(
        values.architectures, "ARCH", "fail unless every kernel can run on this GPU, such as sm_80"
    )
    # Empty, unlike None, allows no library.
    only_bundled: tuple[str, ...] | None = option(
        None,
        OptionSpec(values.library_patterns, "fail if any other library is bundled", "LIB", True),
    )
    private_index: bool = switch("skip the rules that only PyPI has")
    ignore: tuple[str, ...] = repeated(
        _waivers, "RULE[:GLOB]", "waive a rule, or its findings in the files that match"
    )
    strict: bool = switch("count warnings as errors")


def merge_check_options(
    configured: dict[str, Any], given: dict[str, Any], source: str
) -> CheckOptions:
    """Lays the options that were given over those of the config file `source`."""
    for layer, where in ((configured, f"{source}: "), (given, "")):
        if all(name in layer for name in _SNIPPETS):
            raise UsageError(f"{where}run-code and run-file are both given.", "Keep one.")
    if any(name in given for name in _SNIPPETS):
        configured = {key: value for key, value in configured.items() if key not in _SNIPPETS}
        given["run"] = True
    if given.get("run_extra"):
        given["run"] = True
    # Waivers add up: one more on the command line should not bring the others' findings back.
    ignore = dict.fromkeys((*configured.get("ignore", ()), *given.get("ignore", ())))
    return CheckOptions(**{**configured, **given, "ignore": tuple(ignore)})
