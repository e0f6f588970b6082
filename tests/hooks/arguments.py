"""The argument-passing fixture, shared by the tests for every architecture."""

from pathlib import Path

from tests.support import fakes
from tests.support.compilers import NATIVE, extension
from tests.support.targets import Target

# What a run prints when it imports the module and calls one case twice.
EAGER = ["acme loaded", "imported", "1", "1"]
LAZY = ["imported", "acme loaded", "1", "1"]

_EVERYWHERE = ("doubles", "mixed", "integers", "large_result", "variadic", "vectors")
_BY_ARCH = {"x86_64": ("wide_vectors",), "x86": ("stdcall", "fastcall"), "aarch64": ()}


def cases(target: Target) -> tuple[str, ...]:
    """Each needs its own process, as only the call that loads the library is at risk."""
    return _EVERYWHERE + _BY_ARCH[target.arch]


def build(target: Target, **options) -> tuple[Path, Path]:
    """The library and the module that calls it."""
    acme = fakes.fake(target, "acme", NATIVE / "arguments_library.c", **options)
    return acme, extension(target, NATIVE / "arguments_caller.c", links=[acme], **options)
