"""Compile the hook for every target into wheelkit/proxy/compiled/, reproducibly.

The hook links no start-up code and no compiler runtime. On Linux it imports libc's symbols
without versions, so it does not raise a wheel's glibc floor.
"""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1]
OUTPUT = SOURCES.parent / "wheelkit" / "proxy" / "compiled"

COMPILE_FLAGS = [
    *("-std=gnu11", "-Os", "-g0", "-ffreestanding", "-fno-builtin", "-fvisibility=hidden"),
    *("-fno-stack-protector", "-fno-sanitize=all", "-fno-ident", "-U_FORTIFY_SOURCE"),
    *("-fasynchronous-unwind-tables", "-ffunction-sections", "-Wall", "-Werror"),
    # Frames this small need no stack probe on Windows.
    "-Wframe-larger-than=1024",
]
BRANCH_PROTECTION = {
    "x86_64": ["-fcf-protection=full"],
    "aarch64": ["-mbranch-protection=bti", "-mno-outline-atomics"],
}
# dlltool's and lld-link's names for each architecture.
WINDOWS_MACHINES = {
    "x86_64": ("i386:x86-64", "x64"),
    "aarch64": ("arm64", "arm64"),
    "i686": ("i386", "x86"),
}


@dataclass(frozen=True)
class Target:
    system: str
    arch: str
    triple: str
    # libpthread is listed because old glibc corrupts memory when it loads late, under a race.
    libraries: tuple[str, ...] = ("libdl.so.2", "libpthread.so.0", "libc.so.6")


TARGETS = [
    Target("glibc", "x86_64", "x86_64-linux-gnu.2.17"),
    Target("glibc", "aarch64", "aarch64-linux-gnu.2.17"),
    Target("musl", "x86_64", "x86_64-linux-musl", ("libc.musl-x86_64.so.1",)),
    Target("musl", "aarch64", "aarch64-linux-musl", ("libc.musl-aarch64.so.1",)),
    Target("windows", "x86_64", "x86_64-windows-gnu", ()),
    Target("windows", "aarch64", "aarch64-windows-gnu", ()),
    Target("windows", "i686", "x86-windows-gnu", ()),
]


def read_sources() -> dict[str, bytes]:
    """Every file that decides the hook's bytes, with the line ends that git may have changed."""
    paths = [path for path in SOURCES.rglob("*") if path.suffix in {".c", ".h", ".S", ".inc"}]
    return {
        path.relative_to(SOURCES).as_posix(): path.read_bytes().replace(b"\r\n", b"\n")
        for path in (*paths, Path(__file__).resolve())
        if path.parent.name != "audit"
    }


def version_tag(sources: dict[str, bytes]) -> str:
    """Loaders match libraries by name, so different hooks need different names."""
    digest = hashlib.sha256(metadata.version("ziglang").encode())
    for name in sorted(sources):
        digest.update(name.encode() + hashlib.sha256(sources[name]).digest())
    return digest.hexdigest()[:12]


def zig(folder: Path, *arguments: str) -> None:
    cache = str(folder / "cache")
    environment = {**os.environ, "ZIG_GLOBAL_CACHE_DIR": cache, "ZIG_LOCAL_CACHE_DIR": cache}
    command = [sys.executable, "-m", "ziglang", *arguments]
    subprocess.run(command, cwd=folder, env=environment, check=True)


def compile_objects(target: Target, folder: Path, entry: str) -> list[str]:
    windows = target.system == "windows"
    files = [*folder.glob("*/*.c"), *folder.glob(f"os/{'windows' if windows else 'linux'}/*.c")]
    names = sorted(path.relative_to(folder).as_posix() for path in files)
    names.append(f"arch/entry_{target.arch}.S")
    flags = [*COMPILE_FLAGS, "-I.", f"-DWK_ENTRY={entry}"]
    flags += ["-Xclang", "-cfguard"] if windows else ["-fPIC", *BRANCH_PROTECTION[target.arch]]
    for name in names:
        zig(folder, "cc", "-target", target.triple, *flags, "-c", name, "-o", f"{name}.o")
    return [f"{name}.o" for name in names]


def link_elf(target: Target, folder: Path, objects: list[str], tag: str) -> str:
    name = f"libwheelkit-hook-{tag}.so"
    # Empty stand-ins give the hook its DT_NEEDED entries without symbol versions.
    (folder / "empty.s").write_text("")
    zig(folder, "cc", "-target", target.triple, "-c", "empty.s", "-o", "empty.o")
    for library in target.libraries:
        zig(folder, "ld.lld", "-shared", "-soname", library, "empty.o", "-o", library)
    options = ["now", "relro", "nodelete", "noexecstack"]
    zig(
        folder,
        *("ld.lld", "-shared", "-soname", name, "--strip-all", "--gc-sections"),
        *("--eh-frame-hdr", "--hash-style=both", "--build-id=none"),
        *(f"-z{option}" for option in options),
        *(*objects, *target.libraries, "-o", name),
    )
    return name


def link_pe(target: Target, folder: Path, objects: list[str], tag: str, entry: str) -> str:
    name = f"wheelkit-hook-{tag}.dll"
    dlltool_machine, link_machine = WINDOWS_MACHINES[target.arch]
    # The objects name their imports, with the stdcall suffix where 32-bit Windows needs one.
    prefix = rb"__imp__" if target.arch == "i686" else rb"__imp_"
    contents = b"".join((folder / each).read_bytes() for each in objects)
    imports = re.findall(prefix + rb"([\w@]+)\0", contents)
    lines = ["LIBRARY kernel32.dll", "EXPORTS", *sorted({name.decode() for name in imports})]
    (folder / "kernel32.def").write_text("\n".join(lines))
    zig(folder, "dlltool", "-m", dlltool_machine, "-k", "-d", "kernel32.def", "-l", "kernel32.lib")
    start = "wk_start@12" if target.arch == "i686" else "wk_start"
    zig(
        folder,
        *("lld-link", "-dll", "-nodefaultlib", "-brepro", "-noimplib", "-opt:ref", "-lldmingw"),
        *(f"-machine:{link_machine}", f"-entry:{start}", f"-out:{name}"),
        *(f"-export:{entry}", "-export:wheelkit_ask"),
        *("-guard:cf,nolongjmp", *["-noseh"] * (target.arch == "i686")),
        *(*objects, "kernel32.lib"),
    )
    return name


def build(target: Target, sources: dict[str, bytes], tag: str) -> None:
    destination = OUTPUT / f"{target.system}-{target.arch}"
    if [path for path in destination.glob("*") if tag in path.name]:
        return
    entry = f"wheelkit_enter_{tag}"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, content in sources.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        objects = compile_objects(target, folder, entry)
        if target.system == "windows":
            name = link_pe(target, folder, objects, tag, entry)
        else:
            name = link_elf(target, folder, objects, tag)
        shutil.rmtree(destination, ignore_errors=True)
        destination.mkdir(parents=True)
        shutil.copyfile(folder / name, destination / name)


def main() -> None:
    sources = read_sources()
    tag = version_tag(sources)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda target: build(target, sources, tag), TARGETS))
    subprocess.run([sys.executable, Path(__file__).with_name("list_symbols.py")], check=True)


if __name__ == "__main__":
    main()
