"""Links a generated program, and puts it in a wheel and in a folder of the host."""

from functools import cache
from pathlib import Path

from tests.differential.grammar import Program
from tests.support.cache import cached_folder, fingerprint
from tests.support.compilers import NATIVE, import_library, zig
from tests.support.processes import run, tool
from tests.support.targets import Target
from tests.support.wheels import build_wheel, write_files

_KERNEL32 = ["CreateThread", "GetCurrentProcess", "GetProcAddress", "GetStdHandle", "LoadLibraryA"]
_KERNEL32 += ["Sleep", "TerminateProcess", "WaitForSingleObject", "WriteFile"]


def build(target: Target, program: Program, folder: Path) -> tuple[Path, Path]:
    """The wheel, and the host's folder."""

    def link(name, pieces, links=(), flags=(), script="", into="build"):
        names = {"ext": f"ext{target.module_suffix}", "gpu": program.gpu_file}
        file = folder / into / names.get(name, target.library_name(name))
        file.parent.mkdir(parents=True, exist_ok=True)
        objects = [_object(target, each) for each in (*pieces, (NATIVE / "runtime.c").read_text())]
        flags = [*program.flags[name], *flags]
        if target.is_windows:
            command = [
                zig(),
                "lld-link",
                "-dll",
                "-nodefaultlib",
                "-entry:dll_main",
                f"-out:{file}",
            ]
            command += [*objects, *(each.with_suffix(".lib") for each in links), *flags]
            command += [import_library(target, "kernel32.dll", _KERNEL32)]
            command += [import_library(target, "python3.dll", ["PyModuleDef_Init"])]
        else:
            driver = tool("g++" if any(each.startswith("//") for each in pieces) else "gcc")
            flags = [each for each in flags if driver.endswith("+") or "static-lib" not in each]
            command = [driver, "-shared", "-o", file, f"-Wl,-soname,{file.name}", *objects, *flags]
            command += ["-Wl,--no-as-needed", *links]
            if script:
                command += [f"-Wl,--version-script={write_files(file.parent, {'map': script})}/map"]
        run(command).succeeded()
        return file

    def run_path(*folders):
        tags = "disable" if program.is_inherited else "enable"
        flags = [f"-Wl,--{tags}-new-dtags,-rpath,$ORIGIN/{each}" for each in folders]
        return target.pick(elf=flags, pe=[])

    code, flags, is_shipped = program.code, program.flags, program.place == "wheel"
    own = [] if program.is_inherited else run_path(".")
    dep = link("dep", code["dep"])
    gpu = linked = link(
        "gpu", [*code["gpu"], *code["gpu:linked"]], [dep], own, "".join(flags["gpu:linked"])
    )
    if program.upgrade:
        gpu = link(
            "gpu",
            [*code["gpu"], *program.upgrade],
            [dep],
            own,
            "".join(flags["gpu:installed"]),
            "installed",
        )
    if program.has_rival:
        link("gpu", ["EXPORT int plain_gpu(void) { return 99; }"], into="rival")
    user = link("user", code["user"], flags=own)
    module = (
        f"#define MODULE {'ext' if program.has_init else 'other'}\n"
        + (NATIVE / "module.c").read_text()
    )
    order = [user, linked] if program.user_is_first else [linked, user]
    ext = link("ext", [*code["ext"], module], order, run_path(program.folder))
    others = [link(name, code[name]) for name, is_there in program.neighbours.items() if is_there]

    inside = [user, *others, *([gpu, dep] * is_shipped)]
    # A file of the wheel may count on a neighbour too.
    host = write_files(
        folder / "host", {each.name: each for each in (gpu, dep, *others) if not is_shipped}
    )
    host.mkdir(exist_ok=True)
    place = "pkg" if program.folder == "." else f"pkg/{program.folder}"
    members = {f"{place}/{each.name}": each for each in inside}
    return build_wheel(
        folder, target, {"pkg/__init__.py": program.caller, f"pkg/{ext.name}": ext, **members}
    ), host


@cache
def _object(target: Target, source: str) -> Path:
    def fill(folder: Path) -> None:
        name = "file.cpp" if source.startswith("//") else "file.c"
        write_files(folder, {name: f'#include "fixture.h"\n{source}\n'})
        compiler = target.pick(
            elf=[tool("gcc"), "-fPIC", "-fvisibility=hidden"],
            pe=[zig(), "clang", f"--target={target.triple}", "-ffreestanding", "-nostdinc"],
        )
        run(
            [*compiler, "-c", "-O1", "-w", f"-I{NATIVE}", name, "-o", "file.o"], cwd=folder
        ).succeeded()

    return (
        cached_folder(f"compiled/{fingerprint(target, source, NATIVE / 'fixture.h')}", fill)
        / "file.o"
    )
