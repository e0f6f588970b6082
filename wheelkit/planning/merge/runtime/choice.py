"""Added by wheelkit. It chooses which of this wheel's builds the process uses."""

# ruff: noqa: PTH110

from __future__ import annotations

import os
import sys

from . import machine, table

_VARIABLE = "WHEELKIT_BUILD"


def choose() -> tuple[table.Build, str]:
    """Returns the build, and the reason as a clause. Raises ImportError if none can be used."""
    asked = os.environ.get(_VARIABLE, "").strip()
    build, reason = _asked_for(asked) if asked else _best()
    if os.environ.get("WHEELKIT_TRACE", "") not in ("", "0"):
        _say(f"{table.PROJECT} uses its build {build['label']}, because {reason}.")
    return build, reason


def _asked_for(asked: str) -> tuple[table.Build, str]:
    """The variable may list several labels, since one process can import several packages."""
    by_label = {build["label"]: build for build in table.BUILDS}
    for label in asked.lower().split(","):
        build = by_label.get(label.strip())
        if build is None:
            continue
        if not _is_installed(build):
            raise ImportError(
                f"{_VARIABLE} asks for the build {build['label']} of {table.PROJECT}, which is not"
                f" installed. Run {_install_command(build)}."
            )
        return build, f"{_VARIABLE} asks for it"
    raise ImportError(
        f"{_VARIABLE} is {asked!r}, but {table.PROJECT} has no such build. Set it to one of"
        f" {', '.join(by_label)}, or unset it."
    )


def _best() -> tuple[table.Build, str]:
    runtimes = _loaded_runtimes()
    matching = [build for build in table.BUILDS if build["label"] in runtimes]
    if usable := list(filter(_is_installed, matching)):
        build = _first_that_fits(usable)[0] if len(usable) > 1 else usable[0]
        return build, f"{runtimes[build['label']]} is already loaded"

    usable = list(filter(_is_installed, table.BUILDS))
    if not usable:
        wanted = matching or _absent_that_suit(table.BUILDS) or table.BUILDS
        raise ImportError(
            f"{table.PROJECT} cannot be imported, because none of its builds is installed. Run"
            f" {_install_command(wanted[0])}."
        )
    unmet = _unmet_requirements(usable)
    build, reason, fits = _first_that_fits([each for each in usable if each["label"] not in unmet])
    rivals = table.BUILDS[: table.BUILDS.index(build)] if fits else table.BUILDS
    is_good_enough = fits and build["uses_gpu"]
    wanted = matching or ([] if is_good_enough else _absent_that_suit(rivals))
    if wanted and os.environ.get("WHEELKIT_ON_MISSING") != "quiet":
        _say(
            f"{table.PROJECT} uses its build {build['label']}, because the build"
            f" {wanted[0]['label']}, which suits this process better, is not installed. Run"
            f" {_install_command(wanted[0])}, or set {_VARIABLE}={build['label']}."
        )
    absent = [f"{each['label']}: not installed" for each in rivals if each not in usable]
    passed_over = [f"{label}: {fault}" for label, fault in unmet.items()]
    return build, "; ".join([reason, *absent, *passed_over])


def _unmet_requirements(builds: list[table.Build]) -> dict[str, str]:
    """By its label, what each CPU build lacks because the user has installed a GPU build's extra.

    For example, the CPU build requires `helper`, and the extra has brought `helper-cu12` instead.
    """
    unmet = {}
    for build in builds:
        if not build["uses_gpu"] and (fault := machine.missing_distribution(build["requirements"])):
            unmet[build["label"]] = fault
    if unmet and any(build["uses_gpu"] and _has_its_extra(build) for build in builds):
        return unmet
    return {}


def _has_its_extra(build: table.Build) -> bool:
    if not (build["marker"] or build["requirements"]):
        return False
    return not machine.missing_distribution(build["requirements"])


def _loaded_runtimes() -> dict[str, str]:
    """For each build whose version of CUDA or ROCm is in this process, a library that shows it."""
    loaded = sorted(machine.loaded_libraries())
    runtimes = {}
    for build in table.BUILDS:
        starts = tuple(build["runtimes"])
        for name in loaded:
            if name.startswith(starts):
                runtimes[build["label"]] = name
    return runtimes


def _first_that_fits(builds: list[table.Build]) -> tuple[table.Build, str, bool]:
    """Returns the build to use, the reason, and whether the machine has all that it needs."""
    faults: list[str] = []
    for build in builds:
        # The driver comes first, so that a machine without one need not look for any library.
        fault = machine.driver_fault(build) or machine.missing_library(build)
        if not fault:
            reason = "this machine has all it needs" if build["uses_gpu"] else "it needs no GPU"
            return build, "; ".join([reason, *faults]), True
        faults.append(f"{build['label']}: {fault}")

    for index, build in enumerate(builds):
        missing = machine.missing_library(build)
        if not missing:
            reason = "no build fits, and it is the first whose libraries are found"
            return build, "; ".join([reason, *faults]), False
        faults[index] = f"{build['label']}: {missing}"
    return builds[0], "; ".join(["no build fits, and it is the first", *faults]), False


def _absent_that_suit(builds: list[table.Build]) -> list[table.Build]:
    """Those that are not installed, and whose driver is there. Their extras bring the rest."""
    suiting = []
    for build in builds:
        if _is_installed(build):
            continue
        fault = machine.driver_fault(build) if build["driver"] else machine.missing_library(build)
        if not fault:
            suiting.append(build)
    return suiting


def _is_installed(build: table.Build) -> bool:
    return not build["marker"] or os.path.exists(machine.installed(build["marker"]))


def _install_command(build: table.Build) -> str:
    return f'`pip install "{table.PROJECT}[{build["label"]}]"`'


def _say(message: str) -> None:
    if sys.stderr:
        print(f"wheelkit: {message}", file=sys.stderr)
