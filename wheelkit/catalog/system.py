"""Which libraries every machine of a platform has, from auditwheel's and delvewheel's lists."""

from __future__ import annotations

import re
from functools import cache

from wheelkit.catalog.policy import allowed_by_any, is_loader
from wheelkit.proxy.hook import System

_C_LIBRARY = re.compile(r"lib(c|m|mvec|dl|pthread|rt|util|resolv|anl)\.so(\.\d+)?")
# A wheel that links this name means OpenSSL, not the LibreSSL of Windows' own ssh.
_PRIVATE_TO_WINDOWS = frozenset({"libcrypto.dll"})
_WINDOWS_8_CORE = frozenset({"combase.dll", "shcore.dll", "ucrtbase.dll"})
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
            any(name in names for names in _windows_lists().values())
            and not is_microsoft_runtime(name)
            and name not in _PRIVATE_TO_WINDOWS
        )
    return is_loader(name) or name in allowed_by_any(system)


def is_foundation(name: str, system: System) -> bool:
    """A system library that works only as the machine's own copy."""
    if system == "windows":
        return is_system_library(name, system) and not (
            is_microsoft_runtime(name) or is_newer_than_windows_7(name)
        )
    return is_loader(name) or bool(_C_LIBRARY.fullmatch(name))


def is_newer_than_windows_7(name: str) -> bool:
    """Windows gains DLLs with names that projects use too, such as icuuc.dll."""
    name = name.lower()
    lists = _windows_lists()
    return name in lists["ARM64"] and name not in lists["AMD64"] and name not in _WINDOWS_8_CORE


def is_libpython(name: str) -> bool:
    return bool(_LIBPYTHON.fullmatch(name))


def is_microsoft_runtime(name: str) -> bool:
    """The redistributable C++ and OpenMP runtimes, which Windows itself lacks."""
    name = name.lower()
    return bool(_MICROSOFT_RUNTIME.fullmatch(name)) and not name.endswith(("_win.dll", "p60.dll"))


@cache
def _windows_lists() -> dict[str, set[str]]:
    """delvewheel's x64 list is Windows 7's; its ARM64 list adds the DLLs of Windows 10."""
    from delvewheel._dll_list import ignore_names

    return {machine.name: names for machine, names in ignore_names.items()}
