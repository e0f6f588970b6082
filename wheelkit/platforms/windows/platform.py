"""The interface for Windows, and the rules of its loader."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from wheelkit.analysis import LoadModel, Node, Objection, Platform, Step, Write
from wheelkit.analysis.platform import Chain, Check, Process
from wheelkit.archive import PREFIX, Wheel
from wheelkit.config import Options
from wheelkit.core.binary import Binary
from wheelkit.core.results import Action
from wheelkit.host.search import variable_folders
from wheelkit.platforms.windows import (
    added_folders,
    dll_folders,
    lazy,
    libraries,
    load_flags,
    mingw,
    runtime,
)
from wheelkit.platforms.windows.files import MACHINES

_WINE_MARKS = (b"Wine builtin DLL", b"Wine placeholder DLL")


class Windows(Platform):
    name = system = "windows"
    format, module_extension = "pe", ".pyd"
    scripts_folder, program_suffix = "Scripts", ".exe"
    installation_folders = ("bin/x64", "bin", "bin/arm64", "Library/bin")
    ignores_case = has_windows_names = enforces_abi3 = loads_from_python = True
    essential = r"(?i)(kernel32|ntdll|python\d.*)\.dll"
    hiding_limit = "Windows cannot hide System32, or a file that is opened by its full path"

    retagging = "retag it with `python -m wheel tags --platform-tag`, and repair it then"

    classify = staticmethod(libraries.classify)
    process = staticmethod(added_folders.process)
    unfound = staticmethod(added_folders.unfound)
    absence = staticmethod(runtime.absence)
    preference = staticmethod(runtime.preference)
    imports = staticmethod(lazy.imports)
    blockers = staticmethod(lazy.blockers)
    redirect = staticmethod(lazy.redirect)
    homes = staticmethod(dll_folders.homes)
    obstacles = staticmethod(dll_folders.obstacles)
    reach = staticmethod(dll_folders.reach)
    finish = staticmethod(load_flags.clear)

    @property
    def site(self) -> str:
        return f"{PREFIX}/Lib/site-packages"

    @property
    def markers(self) -> Mapping[str, str]:
        system = {"os_name": "nt", "sys_platform": "win32", "platform_system": "Windows"}
        return system | {"platform_machine": MACHINES[self.arch].python}

    def in_module_suffix(self, python: str) -> str:
        return MACHINES[self.arch].tag

    def claims_pure(self, wheel: Wheel, scratch: Path) -> bool:
        return any(name.lower().endswith((".dll", ".pyd")) for name in wheel.members)

    def is_portable(self, binary: Binary) -> bool:
        return any(needed.name.lower() == "mscoree.dll" for needed in binary.needed)  # .NET

    def is_system_folder(self, folder: Path) -> bool:
        return folder.name.lower() in ("system32", "syswow64")

    def may_emulate(self, binary: Binary) -> bool:
        return (
            binary.format == self.format
            and binary.arch in ("i686", "x86_64")
            and self.arch != "i686"
        )

    def search(self, name: str, chain: Chain, process: Process) -> Iterable[str]:
        """Python has it look beside the file that it opens, and in the folders that were added.

        An importer's own folder is one of those, or the importer would not have been found.
        """
        beside = filter(None, (each.folder for each in chain[:1]))
        return [*process.first, *beside, *process.added]

    def objections(self, model: LoadModel) -> Iterable[Objection]:
        return [*load_flags.objections(model), *runtime.too_old(model)]

    def inspections(self, model: LoadModel) -> Iterable[Check]:
        return runtime.debug_builds, lazy.delay_imports

    def python_api(self, model: LoadModel, node: Node) -> Iterator[str]:
        stable = (n for n in node.binary.needed if re.fullmatch(r"(?i)python3t?\.dll", n.name))
        return (symbol.id.name for needed in stable for symbol in needed.symbols)

    def python_of_library(self, name: str) -> str | None:
        match = re.fullmatch(r"python(3\d+t?)\.dll", name.lower())
        return match[1] if match else None

    def host_folders(self, name: str, chain: Chain, options: Options) -> Iterable[str]:
        folders = self.search(name, chain, Process(added=variable_folders("PATH")))
        compilers = (
            *mingw.runtime_folders(name, self.arch),
            *runtime.redistributables(name, self.arch),
        )
        return [*folders, *compilers]

    def unfit(self, path: Path, binary: Binary, wheel: Iterable[Node]) -> str:
        if binary.arch != self.arch:
            found, own = (
                MACHINES[a].microsoft if a in MACHINES else a for a in (binary.arch, self.arch)
            )
            return f"is for {found}, not {own}"
        with path.open("rb") as file:
            return "is Wine's" if file.read(96)[64:].startswith(_WINE_MARKS) else ""

    def name_bundled(self, model: LoadModel, node: Node, name: str | None) -> Step:
        """Its .pdb and .lib files keep their names, as a DLL records the first's."""
        assert node.source is not None
        asked = {".pdb": model.options.include_symbols, ".lib": model.options.include_imports}
        wanted = {node.source.path.stem.lower() + suffix for suffix in asked if asked[suffix]}
        for file in sorted(node.source.path.parent.iterdir()) if wanted else ():
            side = posixpath.join(posixpath.dirname(node.member), file.name)
            if file.name.lower() in wanted and file.is_file() and side not in model.wheel.members:
                yield from (Write(side, file), Action("bundle", side, f"from {file}"))
