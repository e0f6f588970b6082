"""What a platform has to know and do to put a proxy in the place of a link."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from wheelkit.analysis import Link, LoadModel, Node, Step
from wheelkit.analysis.platform import Part
from wheelkit.core.binary import ImportedSymbol
from wheelkit.proxy.spec import Proxy, RunPath

# Finds a copy of a library outside the wheel, which can be read but will not be bundled.
Reference = Callable[[Link], Node | None]


class LazyImport(NamedTuple):
    """The symbols that a lazy import must cover, with the best knowledge of each one's kind."""

    link: Link
    symbols: tuple[ImportedSymbol, ...]
    # Symbols that may be this library's or another's.
    doubts: tuple[ImportedSymbol, ...] = ()
    # Whether the importer uses the library's symbols without linking it.
    borrowed: bool = False
    # The library itself, where it can be read.
    source: Node | None = None


class Blocker(NamedTuple):
    """One reason why an import cannot be lazy."""

    # Continues "… cannot load lazily: ".
    cause: str
    # Empty if all that can be done is to accept it.
    fix: str = ""
    # Whether the failure without the library is wanted, so that nothing is to be cured.
    is_deliberate: bool = False


class LazyLinker(Part):
    # --- Whether an import can be lazy

    def imports(self, model: LoadModel, links: list[Link], host: Reference) -> Iterable[LazyImport]:
        """What one file takes from each of these links of its own."""
        return ()

    def borrowers(self, model: LoadModel, link: Link, host: Reference) -> Iterable[LazyImport]:
        """What other files take from the link's library without linking it."""
        return ()

    def blockers(self, model: LoadModel, lazy: LazyImport, host: Reference) -> Iterable[Blocker]:
        """The platform's own reasons why the import cannot be lazy."""
        return ()

    def reason_to_load_early(self, model: LoadModel, link: Link) -> str:
        """What else shows that the library cannot wait for its first call, as a clause."""
        return ""

    # --- Making it so

    def proxy_folder(self, model: LoadModel, importer: Node) -> str:
        return importer.folder

    def run_path_for_proxy(self, model: LoadModel, link: Link, folder: str) -> RunPath:
        """What makes the loader search for a proxy in that folder as it did for the importer."""
        return RunPath()

    def openers(self, model: LoadModel, link: Link, folder: str) -> Sequence[Proxy]:
        """Files that make a library load late as it did for the link. The hook opens the last."""
        return ()

    def redirect(self, model: LoadModel, proxied: Sequence[tuple[LazyImport, Proxy, str]]) -> Step:
        """Points each import at its proxy, which lies in the folder that comes with it."""
        return ()
