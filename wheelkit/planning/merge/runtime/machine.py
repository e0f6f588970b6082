"""Added by wheelkit. It asks what this machine has, and loads no GPU library but the driver."""

# ruff: noqa: PTH100, PTH118, PTH119, PTH120, PTH123, PTH208

from __future__ import annotations

import os
import sys

from . import table

SITE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))

# What the hook can be asked to do, and its answer for a library that it cannot find.
_LOAD = 1
_PROBE = 2
_MISSING = 2
# The device of AMD's kernel driver, and that through which WSL reaches Windows' driver.
_AMD_DEVICES = ("/dev/kfd", "/dev/dxg")
_MOST_MODULES = 4096

_answers: dict[tuple[str, int], str | None] = {}


def installed(path: str) -> str:
    return os.path.normpath(os.path.join(SITE, path))


def loaded_libraries() -> set[str]:
    """The libraries in this process, in lower case, and without the hash of a bundled copy."""
    names = set()
    for path in _windows_modules() if os.name == "nt" else _linux_mappings():
        stem, dot, suffix = os.path.basename(path).lower().partition(".")
        names.add(stem.partition("-")[0] + dot + suffix)
    return names


def _linux_mappings() -> set[str]:
    try:
        with open("/proc/self/maps", "rb") as maps:
            return {os.fsdecode(line[line.find(b"/") :].strip()) for line in maps if b".so" in line}
    except OSError:  # Some sandboxes have no /proc.
        return set()


def _windows_modules() -> set[str]:
    import ctypes

    kernel32 = ctypes.WinDLL("kernel32")  # type: ignore[attr-defined,unused-ignore]
    handles = (ctypes.c_void_p * _MOST_MODULES)()
    this_process = ctypes.c_void_p(-1)
    used = ctypes.c_ulong()
    kernel32.K32EnumProcessModules(
        this_process, handles, ctypes.sizeof(handles), ctypes.byref(used)
    )
    path = ctypes.create_unicode_buffer(1 << 15)
    paths = set()
    for handle in handles[: used.value // ctypes.sizeof(ctypes.c_void_p)]:
        if kernel32.GetModuleFileNameW(ctypes.c_void_p(handle), path, len(path)):
            paths.add(path.value)
    return paths


def missing_library(build: table.Build) -> str:
    """Says which of the build's GPU libraries cannot be found. It is "" if all can."""
    for name, probe in build["libraries"].items():
        if _ask_hook(probe, _PROBE) is None:
            return f"{name} cannot be found"
    return missing_distribution(build["distributions"])


def missing_distribution(names: list[str]) -> str:
    """Says which of these distributions is not installed. It is "" if all are."""
    for name in names:
        if not _has_distribution(name):
            return f"{name} is not installed"
    return ""


def _has_distribution(name: str) -> bool:
    start = name.replace("-", "_") + "-"
    for folder in sys.path:
        try:
            entries = os.listdir(folder or ".")
        except (OSError, TypeError):
            continue
        if any(entry.lower().replace(".", "_").startswith(start) for entry in entries):
            return True
    return False


def driver_fault(build: table.Build) -> str:
    """Says why this machine's driver does not serve the build. It is "" if it does."""
    if build["driver"] == "rocm":
        return "" if _has_amd_driver(build) else "there is no AMD GPU driver"
    if build["driver"] != "cuda":
        return ""
    version = _cuda_driver_version(build["driver_probes"][0])
    if not version:
        return "there is no NVIDIA driver"
    needed = build["driver_version"]
    if version < needed:
        return f"the NVIDIA driver is for CUDA {_dotted(version)}, not {_dotted(needed)} or later"
    return ""


def _has_amd_driver(build: table.Build) -> bool:
    if os.name != "nt":
        return any(map(os.path.exists, _AMD_DEVICES))
    return any(_ask_hook(probe, _PROBE) is not None for probe in build["driver_probes"])


def _cuda_driver_version(probe: str) -> int:
    """The newest CUDA that the driver runs, such as 12040, or 0 without a driver."""
    import ctypes

    path = _ask_hook(probe, _LOAD)
    if path is None:
        return 0
    version = ctypes.c_int()
    try:
        # This needs no cuInit, after which a forked process could not use the GPU.
        status = ctypes.CDLL(path).cuDriverGetVersion(ctypes.byref(version))
    except (OSError, AttributeError):
        return 0
    return 0 if status else version.value


def _dotted(version: int) -> str:
    return f"{version // 1000}.{version % 1000 // 10}"


def _ask_hook(probe: str, question: int) -> str | None:
    """Returns the library's path, "" if it is there but not loaded, or None if it is missing."""
    if (probe, question) not in _answers:
        import ctypes

        # PyDLL keeps the GIL, which lets the hook read sys.path. A loaded copy serves every wheel.
        try:
            hook = ctypes.PyDLL(os.path.basename(table.HOOK))
        except OSError:
            hook = ctypes.PyDLL(installed(table.HOOK))
        text = ctypes.create_string_buffer(1 << 15)
        room = ctypes.c_size_t(len(text))
        answer = hook.wheelkit_ask(os.fsencode(installed(probe)), question, text, room)
        _answers[probe, question] = None if answer == _MISSING else os.fsdecode(text.value)
    return _answers[probe, question]
