"""Compile fixtures for any target, cached by content.

A source is a file under fixtures/native (a `Path`) or C text (a `str`); both see fixture.h.
Windows fixtures use no C runtime, because zig takes minutes to build one.
"""

import importlib.metadata
import importlib.util
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from tests.support.cache import FIXTURES, cached_folder, fingerprint
from tests.support.processes import run, tool
from tests.support.targets import Target

NATIVE = FIXTURES / "native"
Source = Path | str

_PE_MACHINES = {"x86_64": "x64", "x86": "x86", "aarch64": "arm64"}
_DLLTOOL_MACHINES = {"x86_64": "i386:x86-64", "x86": "i386", "aarch64": "arm64"}
# The kernel32 functions that fixture.h declares, with the bytes each pops on x86.
_KERNEL32 = {
    "CreateThread": 24,
    "ExitProcess": 4,
    "GetCurrentProcess": 0,
    "GetProcAddress": 8,
    "GetStdHandle": 4,
    "LoadLibraryA": 4,
    "LoadLibraryExA": 12,
    "Sleep": 4,
    "TerminateProcess": 8,
    "WaitForSingleObject": 8,
    "WriteFile": 20,
}


@cache
def zig() -> Path:
    """The compiler itself: `python -m ziglang` would start an interpreter for every call."""
    folder = Path(importlib.util.find_spec("ziglang").origin).parent
    return next(path for path in (folder / "zig", folder / "zig.exe") if path.exists())


def library(target: Target, name: str, *sources: Source, **options) -> Path:
    """A shared library whose file name and soname are `name`. For options, see `_build`."""
    return _build(target, name, sources, shared=True, **options)


def extension(
    target: Target,
    *sources: Source,
    name: str = "ext",
    links: Sequence[Path] = (),
    defines: Mapping[str, object] | None = None,
    **options,
) -> Path:
    """An extension module. It has no Python functions: call its exports through ctypes."""
    if target.is_windows:
        links = [*links, import_library(target, "python3.dll", ["PyModuleDef_Init"])]
    return library(
        target,
        name + target.module_suffix,
        *sources,
        NATIVE / "module.c",
        links=links,
        defines={"MODULE": name, **(defines or {})},
        **options,
    )


def program(target: Target, name: str, *sources: Source, **options) -> Path:
    return _build(target, name, sources, shared=False, **options)


def import_library(target: Target, dll: str, exports: Sequence[str]) -> Path:
    """A .lib for a DLL that is not at hand. Each export is a line of a .def file."""

    def fill(folder: Path) -> None:
        folder.mkdir()
        (folder / "exports.def").write_text("\n".join([f"LIBRARY {dll}", "EXPORTS", *exports, ""]))
        machine = _DLLTOOL_MACHINES[target.arch]
        command = [zig(), "dlltool", "-k", "-m", machine, "-d", "exports.def", "-l", f"{dll}.lib"]
        run(command, cwd=folder).succeeded()

    return cached_folder(f"compiled/{fingerprint(target, dll, exports)}", fill) / f"{dll}.lib"


def _build(
    target: Target,
    name: str,
    sources: Sequence[Source],
    *,
    shared: bool,
    links: Sequence[Path] = (),
    defines: Mapping[str, object] | None = None,
    cflags: Sequence[str] = (),
    ldflags: Sequence[str] = (),
    versions: str = "",
    compiler: str = "zig",
) -> Path:
    """
    links: libraries from `library` or `import_library`. Only gcc keeps one that is not used.
    ldflags: for lld-link when zig builds for Windows, else for the compiler driver.
    versions: the text of an ELF version script.
    compiler: "zig", or a GCC-style driver on PATH for a test that needs that driver's output.
    """
    sources = [*sources, NATIVE / "runtime.c"]
    cflags = ["-O1", "-g0", f"-I{NATIVE}", *cflags]
    cflags += [f"-D{key}={value}" for key, value in (defines or {}).items()]

    def fill(folder: Path) -> None:
        folder.mkdir()
        files = [_as_file(source, folder / f"source{i}.c") for i, source in enumerate(sources)]
        if target.is_windows and compiler == "zig":
            commands = _lld_link_commands(target, name, files, shared, links, cflags, ldflags)
        else:
            driver = [zig(), "cc", "-target", target.triple, "-s"]
            command = [*(driver if compiler == "zig" else [tool(compiler)]), *cflags, "-o", name]
            if shared:
                command += ["-shared"]
            if shared and not target.is_windows:
                command += ["-fPIC", "-fvisibility=hidden"]
                command += [] if name.endswith(".abi3.so") else [f"-Wl,-soname,{name}"]
            if versions:
                (folder / "versions.map").write_text(versions)
                command += ["-Wl,--version-script=versions.map"]
            # zig 0.17 fails to start its linker for some command lines with this flag.
            needed = [] if compiler == "zig" or target.is_windows else ["-Wl,--no-as-needed"]
            commands = [[*command, *files, *needed, *links, *ldflags]]
        for command in commands:
            run(command, cwd=folder).succeeded()

    key = fingerprint(
        (target, name, shared, cflags, ldflags, versions, compiler),
        importlib.metadata.version("ziglang"),
        Path(__file__),
        *sorted(NATIVE.glob("*.h")),
        *sources,
        *links,
    )
    return cached_folder(f"compiled/{key}", fill) / name


def _as_file(source: Source, path: Path) -> Path:
    if isinstance(source, Path):
        return source
    path.write_text(f'#include "fixture.h"\n{source}\n', encoding="utf-8")
    return path


def _lld_link_commands(target, name, files, shared, links, cflags, ldflags) -> list[list[object]]:
    compile_ = [zig(), "clang", f"--target={target.triple.replace('x86-', 'i686-')}", "-c"]
    compile_ += ["-ffreestanding", "-nostdinc", "-mno-stack-arg-probe", *cflags, *files]
    decorate = target.arch == "x86"
    kernel32 = [f"{each}@{size}" if decorate else each for each, size in _KERNEL32.items()]
    link = [zig(), "lld-link", "-nodefaultlib", "-brepro", f"-machine:{_PE_MACHINES[target.arch]}"]
    link += ["-dll", "-entry:dll_main"] if shared else ["-subsystem:console", "-entry:main"]
    link += [f"-out:{name}", f"-implib:{name}.lib", *(f"{file.stem}.o" for file in files)]
    link += [each if each.suffix == ".lib" else f"{each}.lib" for each in links]
    return [compile_, [*link, import_library(target, "kernel32.dll", kernel32), *ldflags]]
