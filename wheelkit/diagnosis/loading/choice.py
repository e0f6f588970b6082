"""Which build each merged package will choose at import.

This foretells what the code in planning/merge/runtime/choice.py does, in a process that has loaded
no GPU library yet.
"""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from wheelkit.catalog import gpus
from wheelkit.diagnosis.driver import Driver
from wheelkit.diagnosis.installed.merged import Build, Merged
from wheelkit.diagnosis.loading.impact import Harm, impact_of
from wheelkit.diagnosis.loading.loads import Need
from wheelkit.diagnosis.loading.machine import Machine
from wheelkit.diagnosis.loading.simulation import Simulation
from wheelkit.requirements.cuda_major import cuda_major_in
from wheelkit.requirements.declared import unconditional_names

VARIABLE = "WHEELKIT_BUILD"
# The libraries of a toolkit are installed together, unlike cuDNN or TensorRT.
_TOOLKITS = ("cuda-toolkit", "rocm")
# The device of AMD's kernel driver, and that through which WSL reaches Windows' driver.
_AMD_DEVICES = ("/dev/kfd", "/dev/dxg")
_VENDORS = {"CUDA": "nvidia", "ROCm": "amd"}


class Candidate(NamedTuple):
    build: Build
    # What its package alone would load with it. It is None if the build is not installed.
    simulation: Simulation | None
    # Why the driver does not serve it, and which library it lacks. Each is a clause, or "".
    driver_fault: str
    library_fault: str
    # Which of its own requirements a CPU build lacks, where a GPU build's extra is installed.
    requirement_fault: str = ""

    @property
    def fault(self) -> str:
        if not self.build.is_installed:
            return "it is not installed"
        return self.driver_fault or self.library_fault or self.requirement_fault


class Choice(NamedTuple):
    merged: Merged
    # One for each build, in the same order.
    candidates: list[Candidate]
    # It is None if the import fails for want of a build.
    chosen: Candidate | None
    # The value of WHEELKIT_BUILD, and the build that this names, if any.
    asked: str
    named: Candidate | None


def choose(
    machine: Machine, merged: Merged, chip: str | None, ask_driver: Callable[[], Driver]
) -> Choice:
    """With a `chip`, the choice is for a machine that has that GPU and a new driver for it."""
    candidates = []
    for build in merged.builds:
        simulation = None
        if build.is_installed:
            simulation = Simulation(machine.using([build]), [merged.package])
        library_fault = _library_fault(simulation, build) if simulation else ""
        driver_fault = _driver_fault(build, chip, ask_driver)
        candidates.append(Candidate(build, simulation, driver_fault, library_fault))
    if any(build.record.needs and _has_its_extra(machine, build) for build in merged.builds):
        candidates = [_judged_by_requirements(machine, each) for each in candidates]

    asked = os.environ.get(VARIABLE, "").strip()
    if not asked:
        return Choice(merged, candidates, _best(candidates), asked, None)
    by_label = {each.build.label: each for each in candidates}
    labels = (label.strip() for label in asked.lower().split(","))
    named = next((by_label[label] for label in labels if label in by_label), None)
    chosen = named if named and named.build.is_installed else None
    return Choice(merged, candidates, chosen, asked, named)


def _has_its_extra(machine: Machine, build: Build) -> bool:
    """Whether the build's extra brings anything, and all of that is installed."""
    if not (build.record.companion or unconditional_names(build.record.requirements)):
        return False
    return build.is_installed and not _requirement_fault(machine, build)


def _judged_by_requirements(machine: Machine, candidate: Candidate) -> Candidate:
    if candidate.build.record.needs:
        return candidate
    return candidate._replace(requirement_fault=_requirement_fault(machine, candidate.build))


def _requirement_fault(machine: Machine, build: Build) -> str:
    for name in unconditional_names(build.record.requirements):
        if not machine.inventory.named(name):
            return f"{name} is not installed"
    return ""


def _best(candidates: list[Candidate]) -> Candidate | None:
    eligible = [each for each in candidates if not each.requirement_fault]
    installed = [each for each in eligible if each.build.is_installed]
    fitting = [each for each in installed if not each.fault]
    with_libraries = [each for each in installed if not each.library_fault]
    return next(iter(fitting or with_libraries or installed), None)


def cuda_major_of(build: Build) -> int | None:
    found = re.match(r"CUDA (\d+)", build.record.needs)
    return int(found[1]) if found else None


def vendor_of(build: Build) -> str | None:
    """Whose driver the build needs. It is None if the build needs none, or takes either."""
    return _VENDORS.get(build.record.needs.partition(" ")[0])


def _driver_fault(build: Build, chip: str | None, ask_driver: Callable[[], Driver]) -> str:
    vendor = vendor_of(build)
    if vendor is None:
        return ""
    if chip:
        return "" if gpus.vendor_of(chip) == vendor else f"it is not for the maker of {chip}"
    if vendor == "amd":
        return "" if any(map(os.path.exists, _AMD_DEVICES)) else "there is no AMD driver"
    version = ask_driver().cuda
    if version is None:
        return "there is no NVIDIA driver"
    if version[0] < (cuda_major_of(build) or 0):
        return f"the driver runs only CUDA {version[0]}.{version[1]} or older"
    return ""


def _library_fault(simulation: Simulation, build: Build) -> str:
    machine = simulation.machine
    for need in simulation.needs():
        if need.found is None and _is_essential(machine, need):
            return f"{need.name} will not be found"

    # Requirements such as libraft-cu12 hold GPU libraries that the catalog does not know.
    for requirement in machine.dependencies.of(build.package):
        is_for_cuda = cuda_major_in(requirement.name) is not None
        is_known = machine.catalog.supplied_by(requirement)
        if is_for_cuda and not is_known and not machine.inventory.named(requirement.name):
            return f"{requirement.name} is not installed"
    return ""


def _is_essential(machine: Machine, need: Need) -> bool:
    """A library such as TensorRT does not count if only an optional module or plugin links it."""
    library = machine.vendors_library(need.name)
    if library is None or library.driver or not need.is_linked(machine):
        return False
    if library.family in _TOOLKITS or len(machine.entries(need.trigger.package)) == 1:
        return True
    return impact_of(machine, need.trigger._replace(is_late=False)).harm is Harm.PACKAGE
