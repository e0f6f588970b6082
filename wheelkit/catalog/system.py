"""Which libraries every machine of a platform has, from auditwheel's and delvewheel's lists."""

from __future__ import annotations

import re
from functools import cache

from wheelkit.catalog.policy import allowed_by_any, is_loader
from wheelkit.proxy.hook import System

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
    return is_loader(name) or name in allowed_by_any(system)


def is_libpython(name: str) -> bool:
    return bool(_LIBPYTHON.fullmatch(name))


def is_microsoft_runtime(name: str) -> bool:
    """The redistributable C++ and OpenMP runtimes, which Windows itself lacks."""
    name = name.lower()
    return bool(_MICROSOFT_RUNTIME.fullmatch(name)) and not name.endswith(("_win.dll", "p60.dll"))


@cache
def _windows_dlls() -> frozenset[str]:
    """delvewheel's x64 list is Windows 7's; its ARM64 list adds the DLLs of Windows 10."""
    from delvewheel._dll_list import ignore_names

    return frozenset(name for names in ignore_names.values() for name in names)
