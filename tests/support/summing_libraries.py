"""Small libraries whose results show which of them ran."""

from collections.abc import Sequence
from pathlib import Path

from tests.support import fakes
from tests.support.compilers import extension, library
from tests.support.processes import run, tool
from tests.support.targets import Target

RUN = fakes.RUN
package = fakes.package


def stem(binary: Path) -> str:
    return binary.name.removeprefix("lib").partition(".")[0]


def _sum_of(function: str, value: int, uses: Sequence[Path]) -> str:
    declared = "".join(f"IMPORT int {stem(each)}(void);\n" for each in uses)
    terms = "".join(f" + {stem(each)}()" for each in uses)
    return f"{declared}EXPORT int {function}(void) {{ return {value}{terms}; }}"


def lib(target: Target, name: str, value: int, *uses: Path, **options) -> Path:
    """Its function `name` returns `value` plus the results of the libraries that it uses."""
    source = _sum_of(name, value, uses)
    return library(target, target.library_name(name), source, links=uses, **options)


def ext(target: Target, *uses: Path, **options) -> Path:
    """Its function `run` returns the sum of the libraries' results."""
    return extension(target, _sum_of("run", 0, uses), links=uses, **options)


def chain(target: Target, value: int = 1) -> tuple[Path, Path, Path]:
    """ext -> first -> second. The module's result is 10 + `value`."""
    second = lib(target, "second", value)
    first = lib(target, "first", 10, second)
    return ext(target, first), first, second


def call(module: str, function: str = "run") -> str:
    return f"import ctypes, {module} as m; print(ctypes.PyDLL(m.__file__).{function}())"


def untagged(folder: Path, *binaries: Path, arch: str = "x86_64") -> Path:
    """A Linux wheel as a backend leaves it."""
    return package(folder, f"cp310-abi3-linux_{arch}", *binaries)


def dynamic(file: Path, tag: str) -> list[str]:
    """The values of one kind of dynamic entry, as readelf sees them."""
    lines = run([tool("readelf"), "--dynamic", "--wide", file]).lines
    return [line.partition("[")[2].rstrip("]") for line in lines if f"({tag})" in line]
