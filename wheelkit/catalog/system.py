"""Which libraries every machine of a platform has, from auditwheel's and delvewheel's lists."""

from __future__ import annotations

import json
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from wheelkit.proxy.hook import System

_LINUX_LOADER_OR_MUSL = re.compile(r"ld-linux.*|ld64\.so\.\d|ld\.so\.1|(ld-|libc\.)musl-.*")
_LIBPYTHON = re.compile(r"libpython\d(\.\d+)?[a-z]*\.so(\.\d+)*")
# Python ships these, or Windows resolves them without a file.
_WITH_PYTHON = re.compile(
    r"python\d+t?(_d)?\.dll|libpypy.*-c\.dll|python-native\.dll|(api|ext)-ms-.*"
    r"|vcruntime140(_1)?\.dll|ucrtbase\.dll"
)
_MICROSOFT_RUNTIME = re.compile(
    r"(msvcp|msvcr|vcruntime|vccorlib|concrt|vcamp|vcomp|mfcm?|libomp)\d+[\w.]*\.dll"
)


def is_system_library(name: str, system: System) -> bool:
    if system == "windows":
        name = name.lower()
        return bool(_WITH_PYTHON.fullmatch(name)) or (
            name in _windows_dlls() and not is_microsoft_runtime(name)
        )
    return bool(_LINUX_LOADER_OR_MUSL.fullmatch(name)) or name in _linux_libraries(system)


def is_libpython(name: str) -> bool:
    return bool(_LIBPYTHON.fullmatch(name))


def is_microsoft_runtime(name: str) -> bool:
    """The redistributable C++ and OpenMP runtimes, which Windows itself lacks."""
    name = name.lower()
    return bool(_MICROSOFT_RUNTIME.fullmatch(name)) and not name.endswith(("_win.dll", "p60.dll"))


@cache
def linux_policies(system: System) -> list[dict[str, Any]]:
    """Read as data: importing auditwheel is slow, and probes the host."""
    spec = find_spec("auditwheel")
    assert spec is not None
    name = "musllinux-policy.json" if system == "musl" else "manylinux-policy.json"
    policies: list[dict[str, Any]] = json.loads(
        (Path(str(spec.origin)).parent / "policy" / name).read_bytes()
    )
    return policies


@cache
def _linux_libraries(system: System) -> frozenset[str]:
    return frozenset(name for policy in linux_policies(system) for name in policy["lib_whitelist"])


@cache
def _windows_dlls() -> frozenset[str]:
    """delvewheel's x64 list is Windows 7's; its ARM64 list adds the DLLs of Windows 10."""
    from delvewheel._dll_list import ignore_names

    return frozenset(name for names in ignore_names.values() for name in names)
