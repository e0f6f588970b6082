"""Edit every real binary at hand, and check that each that loaded before loads after.

    python -m scripts.scale.edit_everything [linux] [windows]

It takes the system's libraries, Wine's DLLs and the binaries of some published wheels. Each gets
two edits: one dependency renamed, and one made lazy by `repair` where that is allowed.
"""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import islice
from pathlib import Path

import wheelkit
from tests.support import acceptance
from tests.support.interpreters import python_for
from tests.support.processes import run, tool
from tests.support.published import published_site
from tests.support.splices import applied
from tests.support.targets import LINUX, WINDOWS
from tests.support.wheels import build_wheel, unpack
from wheelkit.analysis.nodes import Placed
from wheelkit.config import Options
from wheelkit.formats import read_binary, toolkit
from wheelkit.formats.elf.records import ElfEdits
from wheelkit.formats.pe.records import PeEdits
from wheelkit.host.search import Host
from wheelkit.platforms import platform_of
from wheelkit.platforms.linux.libpython import is_libpython

SYSTEM = Path("/usr/lib/x86_64-linux-gnu")
WINE = SYSTEM / "wine" / "x86_64-windows"
LARGEST = 8 << 20
WINE_MARK = b"Wine builtin DLL"
# After loading a file it has each proxy load its real library.
LOAD = """
import ctypes, os, sys
ctypes.CDLL(sys.argv[1], os.RTLD_NOW)
for proxy in sys.argv[2:]:
    folder = os.path.dirname(proxy)
    (hook,) = (name for name in os.listdir(folder) if "wheelkit-hook-" in name)
    text, ask = ctypes.create_string_buffer(4096), ctypes.CDLL(f"{folder}/{hook}").wheelkit_ask
    assert ask(os.fsencode(proxy), 1, text, ctypes.c_size_t(len(text))) == 1
os._exit(0)
"""


def binaries(target):
    folders = [WINE] if target.is_windows else [SYSTEM]
    folders += [published_site(name, target) for name in ("numpy", "scipy")]
    for folder in folders:
        for path in sorted(folder.rglob("*")):
            is_library = (
                path.suffix in (".dll", ".pyd") if target.is_windows else ".so" in path.name
            )
            if is_library and path.is_file() and not path.is_symlink():
                binary = path.stat().st_size <= LARGEST and read_binary(path.name, path)
                if binary and binary.arch == "x86_64" and binary.needed and not binary.executable:
                    yield path, binary


class Case:
    """One binary in three forms, each alone in a folder so that it is the one that loads."""

    def __init__(self, target, source, binary, folder):
        self.target, self.source, self.binary, self.folder = target, source, binary, folder
        # Wine swaps a DLL that bears its mark, or its name, for its own copy.
        self.name = f"copy_{source.name}"
        content = source.read_bytes()
        self.stock = self._write("stock", content.replace(WINE_MARK, bytes(len(WINE_MARK)), 1))
        self.search = [source.parent]
        self.search += [folder for site in source.parents for folder in site.glob("*.libs")]
        origin = str(source.parent)
        self.search += [Path(entry.replace("$ORIGIN", origin)) for entry in binary.run_path]

    def _write(self, form, content):
        path = self.folder / form / self.name
        path.parent.mkdir(parents=True)
        path.write_bytes(content)
        return path

    def copy(self):
        return self._write("copy", self.stock.read_bytes())

    def renamed(self):
        tools, needed = toolkit(self.binary.format), self.binary.needed[0].name
        # Windows adds the missing ".dll", and on Linux a link leads to the same file.
        new_name = needed.upper().removesuffix(".DLL") if self.target.is_windows else "libalias.so"
        edits = PeEdits({needed: new_name})
        if not self.target.is_windows:
            edits = ElfEdits(edits.rename_needed, run_path=(*self.binary.run_path, "$ORIGIN"))
        splices = tools.edit(self.stock, edits)
        path = self._write("renamed", applied(self.stock.read_bytes(), splices))
        with path.open("rb") as edited:
            tools.verify_edits(self.stock, self.binary, edits, edited)
        if not self.target.is_windows:
            host = Host(platform_of(self.binary), Options(add_path=tuple(self.search)), ())
            for found in host.search(
                needed, host.folders(needed, [Placed(self.binary, None)])
            ).found:
                (path.parent / new_name).symlink_to(found.path)
        return [path]

    def lazy(self):
        """The edited file and its proxies, or nothing if no dependency may be lazy."""
        wheel = build_wheel(self.folder, self.target, {f"pkg/{self.name}": self.stock})
        options = {"exclude": "*", "add_path": self.search, "no_update_tags": True}
        names = [need.name for need in self.binary.needed if not is_libpython(need.name)]
        (trial,) = wheelkit.repair(wheel, lazy=names, dry_run=True, **options).wheels
        refused = {f.chain[-1] for f in trial.findings if f.rule == "cannot-be-lazy"}
        allowed = [name for name in names if name not in refused]
        if not allowed:
            return []
        report = wheelkit.repair(wheel, self.folder / "out", lazy=allowed[0], **options)
        assert report.ok, report.wheels[0].findings
        site = unpack(Path(report.wheels[0].output), self.folder / "lazy")
        return [site / "pkg" / self.name, *site.rglob("*-lazy-*")]

    def complaints(self, path):
        """What llvm-readobj and readelf say, apart from the file's name."""
        commands = [[acceptance.llvm_tool("llvm-readobj"), *acceptance._PE_DUMP]]
        if not self.target.is_windows:
            commands = [[reader, *acceptance._ELF_DUMP] for reader in (commands[0][0], "readelf")]
        outcomes = [run([*command, path]) for command in commands]
        return [(each.status, each.stderr.replace(str(path), "")) for each in outcomes]

    def loads(self, files):
        python = python_for(self.target)
        if self.target.is_windows:
            return self._loads_under_wine(python, files)
        environment = {"LD_LIBRARY_PATH": os.pathsep.join(map(str, self.search))}
        command = [python.executable, "-I", "-S", "-c", LOAD, *files]
        try:
            done = subprocess.run(
                command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=30
            )
        except subprocess.TimeoutExpired:
            return False
        return done.returncode == 0

    def _loads_under_wine(self, python, files):
        folders = [python.path(folder) for folder in self.search if folder != WINE]
        prelude = f"import os; os.RTLD_NOW = 0; [os.add_dll_directory(f) for f in {folders!r}]\n"
        prelude += f"sys.argv[1:] = {[python.path(file) for file in files]!r}"
        return python.run(prelude + LOAD).status == 0

    def stripped(self, files):
        run([tool("strip"), files[0]]).succeeded()
        return files


def check(case, counts):
    """Yields each fault."""
    loaded, complaints = case.loads([case.stock]), case.complaints(case.stock)
    # Files that patchelf has edited often do not.
    survives_strip = (
        loaded and not case.target.is_windows and case.loads(case.stripped([case.copy()]))
    )
    counts["binaries"] += 1
    counts["loaded before"] += loaded
    for form in (case.renamed, case.lazy):
        if not (files := form()):
            continue
        counts[form.__name__] += 1
        if case.complaints(files[0]) != complaints:
            yield f"{form.__name__}: {case.complaints(files[0])}"
        if loaded and not case.loads(files):
            yield f"{form.__name__}: it no longer loads"
        elif loaded:
            counts[f"{form.__name__} and loaded"] += 1
            if survives_strip and not case.loads(case.stripped(files)):
                yield f"{form.__name__}: it does not load after strip"


def main():
    faults = 0
    for target in (LINUX, WINDOWS):
        if sys.argv[1:] and target.name not in sys.argv[1:]:
            continue
        counts = Counter()
        # Starting Wine is slow, so it gets a sample.
        for source, binary in islice(binaries(target), 0, None, 4 if target.is_windows else 1):
            with tempfile.TemporaryDirectory() as folder:
                try:
                    found = list(check(Case(target, source, binary, Path(folder)), counts))
                except (wheelkit.WheelkitError, AssertionError) as error:
                    found = [str(error)]
            for fault in found:
                print(f"{source}: {fault}", flush=True)
            faults += len(found)
        print(target, dict(counts), flush=True)
    print(f"{faults} faults")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
