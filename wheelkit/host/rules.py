"""Where a platform keeps libraries on the machine that repairs a wheel, and which can serve."""

from collections.abc import Iterable
from pathlib import Path

from wheelkit.analysis import Node
from wheelkit.analysis.loader import Chain
from wheelkit.analysis.platform import Part
from wheelkit.config import Options
from wheelkit.core.binary import Binary


class HostRules(Part):
    def host_folders(self, name: str, chain: Chain, options: Options) -> Iterable[str]:
        """Return the folders in which to look for a library, in order.

        `chain` starts with the binary that needs the library, and goes on with those that load it.
        """
        return ()

    def unfit(self, path: Path, binary: Binary, wheel: Iterable[Node]) -> str:
        """Say why the wheel cannot use a library, as in "is for i686, not x86_64", or give ""."""
        if binary.arch == self.platform.arch:
            return ""
        return f"is for {binary.arch}, not {self.platform.arch}"

    def is_system_folder(self, folder: Path) -> bool:
        """Return whether a library in the folder is the system's own, whatever its name."""
        return False
