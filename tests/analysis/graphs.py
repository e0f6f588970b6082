"""Small random wheels of libraries that link each other, and what a real loader does with them."""

import posixpath
import random
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tests.support.cache import cached_folder, fingerprint
from tests.support.compilers import NATIVE, import_library, zig
from tests.support.hosts import run_module
from tests.support.interpreters import python_for
from tests.support.processes import run
from tests.support.targets import MUSL, Target
from tests.support.wheels import build_wheel, unpack, write_files

FOLDERS = ("pkg", "pkg/bin", "pkg/sub", "pkg/sub/bin", "pkg.libs")
HOST = "host"
_ADDING = (
    "os.add_dll_directory(os.path.join(os.path.dirname(__file__), {way!r}))",
    "os.add_dll_directory(str(pathlib.Path(__file__).parent / {way!r}))",
    "def add(folder):\n    os.add_dll_directory(folder)\nadd(__path__[0] + '/' + {way!r})",
    # A toolkit's folder of the same name.
    "if 'CUDA_PATH' in os.environ:\n    os.add_dll_directory(os.environ['CUDA_PATH'] + '/bin')",
)


@dataclass(frozen=True)
class File:
    stem: str
    folder: str
    needs: tuple[str, ...]
    is_module: bool = False
    # ELF alone has these.
    run_path: tuple[str, ...] = ()
    is_inherited: bool = True
    has_soname: bool = True


@dataclass(frozen=True)
class Graph:
    files: tuple[File, ...]
    # The lines of pkg/__init__.py, which imports each module.
    init: tuple[str, ...]


def generate(target: Target, seed: int) -> Graph:
    chance = random.Random(f"{target}-{seed}")
    stems = ["one", "two", "three", "four"][: chance.randint(1, 4)]
    folders = chance.sample(FOLDERS, chance.randint(1, 3))

    def file(stem: str, folder: str, least: int = 0, is_module: bool = False) -> File:
        others = [each for each in stems if each != stem]
        needs = chance.sample(others, chance.randint(least, min(2, len(others))))
        seen = [] if target.is_windows else [f for f in folders if chance.random() < 0.6]
        ways = tuple(f"$ORIGIN/{posixpath.relpath(each, folder)}" for each in seen)
        flags = chance.random() < 0.5, chance.random() < 0.8
        return File(stem, folder, tuple(needs), is_module, ways if folder != HOST else (), *flags)

    # musl's host program opens one file.
    names = ["ext", "other"][: 1 if target == MUSL else chance.choice([1, 1, 2])]
    modules = [file(name, chance.choice(["pkg", "pkg/sub"]), 1, True) for name in names]
    counts = [0, *[1] * 10, *[2] * 3 * (len(folders) > 1)]
    libraries = [
        file(stem, folder)
        for stem in stems
        for folder in chance.sample(folders, chance.choice(counts)) or [HOST]
    ]
    init = [f"import {each.folder.replace('/', '.')}.{each.stem}" for each in modules]
    # Windows does not say in which order it searches added folders.
    for folder in folders if target.is_windows else ():
        if chance.random() < 0.7 and not _shares_a_name(folder, libraries):
            line = chance.choice(_ADDING).format(way=posixpath.relpath(folder, "pkg"))
            init.insert(chance.choice([0, 0, 0, len(init)]), line)
    return Graph((*modules, *libraries), ("import os, pathlib", *init))


def _shares_a_name(folder: str, libraries: list[File]) -> bool:
    own = {each.stem for each in libraries if each.folder == folder}
    return any(each.stem in own and each.folder < folder for each in libraries)


def build(target: Target, graph: Graph, folder: Path) -> Path:
    """The wheel. The libraries that it lacks are left in `folder / HOST`."""
    members = {f"{each}/keep.txt": "" for each in FOLDERS}
    members |= {"pkg/__init__.py": "\n".join(graph.init), "pkg/sub/__init__.py": ""}
    for each in graph.files:
        binary = _link(target, each)
        if each.folder == HOST:
            write_files(folder / HOST, {binary.name: binary})
        else:
            members[f"{each.folder}/{binary.name}"] = binary
    return build_wheel(folder, target, members)


def imports(target: Target, graph: Graph, wheel: Path) -> bool:
    site = unpack(wheel, wheel.parent / "site")
    if target == MUSL:
        outcome = run_module(target, site / graph.files[0].folder / "ext.abi3.so")
    else:
        outcome = python_for(target).run("import pkg; print('imported')", site)
    # Any other failure is a fault of the test.
    said = outcome.stdout + outcome.stderr
    causes = ("imported", "cannot open shared object", "loading shared library", "Module not found")
    assert any(cause in said for cause in causes), outcome
    return outcome.status == 0


@cache
def _link(target: Target, file: File) -> Path:
    """By the linker alone, which is quick, and against stand-ins, which allows circles."""
    name = file.stem + target.module_suffix if file.is_module else target.library_name(file.stem)
    own = _object(target, file.stem, file.is_module)
    if target.is_windows:
        imported = {f"{each}.dll": each for each in file.needs}
        imported |= {"python3.dll": "PyModuleDef_Init"} if file.is_module else {}
        command = ["lld-link", "-dll", "-noentry", "-nodefaultlib", "-brepro", f"-out:{name}", own]
        for dll, symbol in imported.items():
            command += [import_library(target, dll, [symbol]), f"-include:__imp_{symbol}"]
    else:
        command = ["ld.lld", "-shared", "-znoexecstack", "-o", name, own]
        command += [_link(target, File(each, "", ())) for each in file.needs]
        command += [f"--{'dis' if file.is_inherited else 'en'}able-new-dtags"]
        command += [f"-rpath={':'.join(file.run_path)}"] * bool(file.run_path)
        command += [f"-soname={name}"] * (file.has_soname and not file.is_module)

    def fill(folder: Path) -> None:
        folder.mkdir()
        run([zig(), *command], cwd=folder).succeeded()

    return cached_folder(f"compiled/{fingerprint(target, *command)}", fill) / name


@cache
def _object(target: Target, stem: str, is_module: bool) -> Path:
    source = f'#include "fixture.h"\nEXPORT int {stem}(void) {{ return 1; }}'
    if is_module:
        source = (NATIVE / "module.c").read_text()
        # musl's host program is no Python.
        source = f"int PyInit_{stem}(void) {{ return 0; }}" if target == MUSL else source

    def fill(folder: Path) -> None:
        write_files(folder, {"file.c": source})
        options = ["-c", "-O1", "-ffreestanding", f"-I{NATIVE}", f"-DMODULE={stem}", "file.c"]
        options += target.pick(elf=["-fPIC", "-nostdinc"], pe=["-nostdinc"])
        triple = target.triple.partition(".")[0]
        run([zig(), "clang", f"--target={triple}", *options], cwd=folder).succeeded()

    return cached_folder(f"compiled/{fingerprint(target, stem, source)}", fill) / "file.o"
