"""Where a machine keeps the DLLs for a Windows wheel, and which of them fit it."""

from collections.abc import Iterable
from pathlib import Path

from wheelkit.analysis import Node
from wheelkit.analysis.loader import Chain, Loader, Process
from wheelkit.config import Options
from wheelkit.core.binary import Binary
from wheelkit.host.rules import HostRules
from wheelkit.host.search import variable_folders
from wheelkit.platforms.windows import mingw, runtime
from wheelkit.platforms.windows.files import MACHINES

# Wine writes one of these right after the DOS header of each DLL of its own.
_WINE_MARKS = (b"Wine builtin DLL", b"Wine placeholder DLL")
_DOS_HEADER_SIZE = 64


class WindowsHost(HostRules):
    def host_folders(self, name: str, chain: Chain, options: Options) -> Iterable[str]:
        process = Process(added=variable_folders("PATH"))
        return [
            *self.platform.part(Loader).search(name, chain, process),
            *mingw.runtime_folders(name, self.platform.arch),
            *runtime.redistributables(name, self.platform.arch),
        ]

    def unfit(self, path: Path, binary: Binary, wheel: Iterable[Node]) -> str:
        if binary.arch != self.platform.arch:
            return f"is for {_spelled(binary.arch)}, not {_spelled(self.platform.arch)}"
        with path.open("rb") as file:
            file.seek(_DOS_HEADER_SIZE)
            return "is Wine's" if file.read(32).startswith(_WINE_MARKS) else ""

    def is_system_folder(self, folder: Path) -> bool:
        return folder.name.lower() in ("system32", "syswow64")


def _spelled(arch: str) -> str:
    """The architecture as Microsoft names it."""
    return MACHINES[arch].microsoft if arch in MACHINES else arch
