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
        help_by_command=dict.fromkeys(
            ("repair", "merge"), "import the wheel before and after; fail if it got worse"
        ),
        details="Installs the wheel in a scratch environment, and imports it as a machine without"
        " GPU libraries would. `repair` and `build` run the wheel before and after the repair,"
        " and write nothing if it got worse. The wheel's code runs with your permissions.",
        default_text="The wheel is only read, and none of its code runs.",
        commands=("build", "repair", "check"),
        everyday=True,
        action_input=True,
    )
    run_code: str | None = option(
        single(values.code, "CODE"),
        Group.RUNNING,
        "run this Python code in place of the import; implies --run",
        details="Runs this code, in an empty folder, once the wheel is installed. Use it for a"
        " short test that goes further than an import. In the config file it does not turn `run`"
        " on.",
        default_text="`--run` imports each top-level package and each extension module.",
        example="import mypkg; mypkg.selftest()",
        commands=("build", "repair", "check"),
    )
    run_file: Path | None = option(
        single(values.path, "FILE", "PathLike"),
        Group.RUNNING,
        "run this script in place of the import; implies --run",
        details="Does the same as `--run-code`, with code from a file. In the config file it does"
        " not turn `run` on.",
        default_text="`--run` imports each top-level package and each extension module.",
        example="tests/smoke.py",
        commands=("build", "repair", "check"),
    )
    run_extra: tuple[str, ...] = option(
        repeated(values.extra_names, "NAME"),
        Group.RUNNING,
        "run again with this extra installed; implies --run",
        details="Runs the wheel once more, with this extra installed and no GPU library hidden."
        ' Use it to prove that `pip install "mypkg[gpu]"` brings every library that the wheel'
        " needs.",
        default_text="The wheel runs without its extras.",
        example="gpu",
        commands=("build", "repair", "check"),
    )
    python: str | Path | None = option(
        single(values.program, "PATH", "PathLike"),
        Group.RUNNING,
        "the Python for --run; on Linux, a python.exe runs under Wine",
        details="Chooses the interpreter that `--run` installs the wheel for, by its path or by a"
        " version such as `3.12`. On Linux, a `python.exe` runs under Wine, so that a Windows"
        " wheel can be tried there.",
        default_text="wheelkit uses its own Python if that fits the wheel, and otherwise the"
        " first that fits on `PATH` or in pyenv.",
        example="/opt/python/cp312-cp312/bin/python",
        commands=("build", "repair", "check"),
    )
    run_timeout: float = option(
        single(values.seconds, "SECONDS", "float", default=120.0),
        Group.RUNNING,
        "the time limit for --run (default: 120)",
        details="Stops the wheel's code after this many seconds, and reports that it timed out."
        " The time spent installing does not count.",
        default_text="The limit is 120 seconds.",
        example="600",
        commands=("build", "repair", "check"),
    )
    against: Path | None = option(
        single(values.path, "WHEEL", "PathLike"),
        Group.CHECKING,
        "compare with the previous release: a wheel or a folder",
        details="Reports the changes since the previous release that users will notice, such as a"
        " library that is no longer bundled. Given a folder, wheelkit compares each wheel with"
        " the one for the same platform.",
        default_text="The wheel is not compared with an earlier one.",
        example="previous/",
        commands=("build", "check"),
        everyday=True,
        action_input=True,
    )
    release: bool = option(
        SWITCH,
        Group.CHECKING,
        "check the wheels and sdists together, as one release",
        details="Checks that all the files agree with each other, for example in their version"
        " and requirements, and prints a grid of platforms and Pythons. Use it just before you"
        " upload.",
        default_text="Each wheel is checked on its own.",
        commands=("check",),
        everyday=True,
        action_input=True,
    )
    require_arch: tuple[str, ...] = option(
        repeated(values.required_gpus, "ARCH"),
        Group.CHECKING,
        "fail unless all kernels run on this GPU: A100, sm_80",
        details="Fails if any of the wheel's kernels cannot run on this GPU. Name a product such"
        " as `A100`, `RTX4090` or `MI300X`, or an architecture such as `sm_80` or `gfx942`. PTX"
        " counts, since the driver can compile it for the GPU.",
        default_text="No GPU is required.",
        example="A100",
        commands=("build", "check"),
        everyday=True,
        action_input=True,
    )
    # An empty list allows no library, and None allows any.
    only_bundled: tuple[str, ...] | None = option(
        repeated(values.library_patterns, "LIB", default=None),
        Group.CHECKING,
        "fail if the wheel bundles any library but these",
        details="Lists the libraries that the wheel may bundle, by file name or glob, and fails"
        " on any other. Use it so that a library whose licence you have not checked cannot slip"
        " into a release. An empty list allows none.",
        default_text="Any library may be bundled.",
        example="libgomp*",
        commands=("build", "check"),
        action_input=True,
    )
    private_index: bool = option(
        SWITCH,
        Group.CHECKING,
        "accept what only PyPI refuses, such as a +cu128 version",
        details="Skips the rules that only PyPI enforces, such as its ban on local versions and"
        " on the tag `linux_x86_64`. Use it for a wheel that goes to an index of your own.",
        default_text="The wheel must be fit for PyPI.",
        commands=("build", "check"),
    )
    ignore: tuple[str, ...] = option(
        repeated(values.texts, "RULE[:GLOB]"),
        Group.CHECKING,
        "accept a rule's findings, or those in matching files",
        details="Waives a rule, so that its findings no longer fail the command. Add a colon and"
        " a glob to waive it only for the files that match. Waivers on the command line add to"
        " those of the config file.",
        default_text="Every rule applies.",
        example="path-too-long:mypkg/data/*",
        commands=("build", "repair", "check", "doctor"),
        everyday=True,
    )
    strict: bool = option(
        SWITCH,
        Group.CHECKING,
        "count warnings as errors",
        details="Makes every warning fail the command, as an error does. Use it in CI, together"
        " with `--ignore` for the warnings that you accept.",
        default_text="Only errors fail the command.",
        commands=("build", "repair", "check", "doctor"),
        everyday=True,
        action_input=True,
    )
    why: str | None = option(
        single(values.text, "LIB"),
        Group.CHECKING,
        "show who needs LIB, every copy, and who gets which",
        details="Lists every copy of a library that `doctor` can see, each file that needs the"
        " library, and the copy that the file gets. Give a file name, a glob or a short name such"
        " as `nccl`.",
        default_text="Only the libraries with a fault are named.",
        example="nccl",
        commands=("doctor",),
        everyday=True,
    )
    gpu: str | None = option(
        single(values.text, "NAME"),
        Group.CHECKING,
        "judge the kernels for this GPU: H100, sm_90",
        details="Makes `doctor` judge the installed kernels for this GPU, and not ask this"
        " machine's driver. Use it while you build an image for another machine.",
        default_text="`doctor` asks the NVIDIA driver, if there is one.",
        example="H100",
        commands=("doctor",),
        everyday=True,
    )
    sizes: bool = option(
        SWITCH,
        Group.CHECKING,
        "show where the bytes go, and what could be uninstalled",
        details="Makes `doctor` list the largest packages of the environment, and the GPU packages"
        " that nothing requires or opens.",
        default_text="Sizes are not shown.",
        commands=("doctor",),
        everyday=True,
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
        cause = f"{where}run-code and run-file are both given, but only one of them can run."
        raise UsageError(cause, "Remove one of the two.")
