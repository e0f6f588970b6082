"""The interface behind which every difference between platforms lies.

The defaults describe a platform whose binaries wheelkit does not read. `wheelkit.platforms` has
the implementations, and the layers that use this interface cannot import them.
"""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from wheelkit.analysis.nodes import Kind, Link, Node, Objection, Placed
from wheelkit.archive import PREFIX, InstalledPath
from wheelkit.core.binary import Binary, Format
from wheelkit.formats import FORMATS
from wheelkit.proxy.spec import Proxy, RunPath

if TYPE_CHECKING:
    from wheelkit.analysis.changes import Step
    from wheelkit.analysis.laziness import Blocker, LazyImport, Reference
    from wheelkit.analysis.model import LoadModel
    from wheelkit.archive import Wheel
    from wheelkit.config import Options

# The loader's importer first, then the file that led to that, up to the one that was opened.
Chain = Sequence[Node | Placed]
Check = Callable[["LoadModel"], Iterable[Objection]]
UNKNOWN_PYTHON = "python3.x"


class Process(NamedTuple):
    """The folders that the loader searches for reasons other than what the binaries say."""

    first: Sequence[str] = ()
    added: Sequence[str] = ()
    system: Sequence[str] = ()


class Platform:
    # Its table in the config; and its loader, which names its hook.
    name = system = ""
    format: Format = ""
    module_extension = ""
    scripts_folder, program_suffix = "bin", ""
    # How the environment variables start that stand for options when its wheels are repaired.
    variables: tuple[str, ...] = ()
    # Where a GPU toolkit or a conda environment keeps its libraries.
    installation_folders: tuple[str, ...] = ()
    # Whether a wheel for it may be installed where names ignore case, or follow Windows' rules.
    ignores_case = has_windows_names = False
    # A regular expression for what Python and the hook themselves run on.
    essential = ""
    # Whether Python's library for the stable ABI has nothing else, so that a newer name fails.
    enforces_abi3 = False
    # The variable that makes its loader hide GPU libraries from `--run`, and why one may get past.
    hiding_variable = ""
    hiding_limit = "Only glibc's loader can hide a file"
    # The variable that adds folders to its loader's search, if Python's own loads obey one.
    search_variable = ""
    # Whether its loader loads all that a file's first library needs before what the second does.
    loads_depth_first = False
    # Whether a file can use the symbols of a library that it does not link, as with RTLD_GLOBAL.
    has_global_symbols = False
    # Whether its loader must not be called while a file loads, so that Python code has to load a
    # library that is bound at import.
    loads_from_python = False
    # How a wheel that is tagged `any` gets this platform's tag.
    retagging = "pass --plat with a whole tag"

    def __init__(self, arch: str = "", python: str = UNKNOWN_PYTHON) -> None:
        self.arch = arch
        # Such as python3.12; `UNKNOWN_PYTHON` if the wheel serves several.
        self.python = python
        self.key: Callable[[str], str] = FORMATS[self.format].key if self.format else str
        self.title = FORMATS[self.format].title if self.format else ""
        # If so, `reach` writes every link, and `host_folders` has all the places to look.
        self.links_by_path = bool(self.format) and FORMATS[self.format].links_by_path

    # --- Which wheels are its own, and where their files go

    def refined(self, tags: Sequence[str], nodes: Sequence[Node], options: Options) -> Platform:
        """The platform for certain, where the tags leave something to the binaries."""
        return self

    def is_passed_over(self, options: Options) -> bool:
        """Whether the options ask to treat its wheels as those of a platform that is not read."""
        return False

    def narrowed(self, binary: Binary) -> Binary:
        """The part that counts here, of a file for several architectures."""
        return binary

    def selected(self, nodes: Sequence[Node], options: Options) -> Sequence[Node]:
        """The wheel's files that count, each narrowed."""
        return nodes

    def claims_pure(self, wheel: Wheel, scratch: Path) -> bool:
        """Whether a wheel tagged `any` holds its binaries."""
        return False

    def requested_tag(self, options: Options) -> str | None:
        """The tag under which to read such a wheel."""
        return None

    def in_module_suffix(self, python: str) -> str:
        """A regular expression for how a CPython, such as "312", names the platform in a suffix."""
        return ""

    @property
    def site(self) -> str:
        return f"{PREFIX}/lib/{self.python}/site-packages"

    @property
    def markers(self) -> Mapping[str, str]:
        """What environment markers see there."""
        return {}

    def location(self, installed: InstalledPath) -> str:
        roots = {"site": self.site, "scripts": self.scripts_folder, "headers": "include"}
        return posixpath.join(PREFIX, roots.get(installed.scheme, ""), installed.path)

    def in_site(self, location: str) -> bool:
        return (location + "/").startswith(self.site + "/")

    def runs(self, binary: Binary) -> bool:
        return (binary.format, binary.arch) == (self.format, self.arch)

    def is_portable(self, binary: Binary) -> bool:
        """Whether it runs here whatever architecture its header names."""
        return False

    def may_emulate(self, binary: Binary) -> bool:
        """Whether a program for another architecture may run all the same."""
        return False

    # --- The loader

    def classify(self, name: str) -> Kind:
        return "other"

    def classify_for(self, importer: Node, name: str) -> Kind:
        """Where the name alone does not tell."""
        return self.classify(name)

    def shares(self, name: str) -> bool:
        """Whether a loaded file that is known by this name serves every link to it."""
        return "/" not in name

    def may_mean(self, importer: Node, name: str, copy: Node) -> bool:
        """Whether a link may be meant for a file of its name that the search does not come to."""
        return True

    def search(self, name: str, chain: Chain, process: Process) -> Iterable[str]:
        """The folders in which the loader looks for the name, in order; in a wheel or on a host."""
        return ()

    def own_folders(self, chain: Chain) -> list[str]:
        """Those that the files themselves lead to."""
        return list(map(posixpath.normpath, self.search("", chain, Process())))

    def known_as(self, node: Node, asked_for: str | None) -> Iterable[str]:
        """The names that a loaded file serves. `asked_for` is None if it was opened by path."""
        return [node.name]

    def process(self, model: LoadModel, entry: Node, opened: Node) -> Process:
        """When Python has loaded `entry`, and it or the hook opens a file by path."""
        return Process()

    def absence(self, model: LoadModel, link: Link) -> Iterable[Objection] | None:
        """What it means that the wheel lacks a library; None for a plain missing one."""
        return None

    def unfound(self, model: LoadModel, link: Link, objection: Objection) -> Objection | None:
        """The objection that a library is out of the loader's reach, by what else is known here."""
        return objection

    def objections(self, model: LoadModel) -> Iterable[Objection]:
        """What else keeps a file from loading. Repair holds its output to these, so be quick."""
        return ()

    def inspections(self, model: LoadModel) -> Iterable[Check]:
        """What only `check` takes the time for."""
        return ()

    def lacking(self, model: LoadModel, link: Link, provider: Node) -> Sequence[object]:
        """What the importer asks of this library by name, and will not get."""
        exports = model.graph.exports(provider)
        wanted = (*link.wanted, *model.graph.forwarded(link))
        return [each for each in wanted if each.unversioned not in exports]

    def init_scope(self, model: LoadModel, module: Node) -> Iterable[Node]:
        """The files in which Python's search for a module's init function looks."""
        return [module]

    def undefined(self, model: LoadModel, nodes: Iterable[Node]) -> Iterable[Objection]:
        """What these files import without naming a library, and will not get."""
        return ()

    def python_api(self, model: LoadModel, node: Node) -> Iterable[str]:
        """The names that the file imports from the interpreter."""
        return ()

    def python_of_library(self, name: str) -> str | None:
        """Such as "312", if only that Python has the library."""
        return None

    def floor(self, model: LoadModel) -> tuple[int, ...] | None:
        """The oldest version of `system` that the wheel works on."""
        return None

    # --- Lazy imports

    def imports(self, model: LoadModel, links: list[Link], host: Reference) -> Iterable[LazyImport]:
        """What one file takes from each of these links of its own."""
        return ()

    def borrowers(self, model: LoadModel, link: Link, host: Reference) -> Iterable[LazyImport]:
        """What other files take from the link's library without linking it."""
        return ()

    def blockers(self, model: LoadModel, lazy: LazyImport, host: Reference) -> Iterable[Blocker]:
        return ()

    def reason_to_load_early(self, model: LoadModel, link: Link) -> str:
        """What else shows that the library cannot wait for its first call, as a clause."""
        return ""

    def run_path_for_proxy(self, model: LoadModel, link: Link, folder: str) -> RunPath:
        """What makes the loader search for a proxy in that folder as it did for the importer."""
        return RunPath()

    def openers(self, model: LoadModel, link: Link, folder: str) -> Sequence[Proxy]:
        """Files that make a library load late as it did for the link. The hook opens the last."""
        return ()

    def proxy_folder(self, model: LoadModel, importer: Node) -> str:
        return importer.folder

    def redirect(self, model: LoadModel, proxied: Sequence[tuple[LazyImport, Proxy, str]]) -> Step:
        """Points each import at its proxy, which lies in that folder."""
        return ()

    # --- Libraries of the host

    def host_folders(self, name: str, chain: Chain, options: Options) -> Iterable[str]:
        return ()

    def unfit(self, path: Path, binary: Binary, wheel: Iterable[Node]) -> str:
        """Why a host's file of the right format cannot serve, as a predicate; empty if it can."""
        return "" if binary.arch == self.arch else f"is for {binary.arch}, not {self.arch}"

    def preference(self, model: LoadModel, name: str) -> Callable[[Path, Binary], Any] | None:
        """A sort key, best last, if one copy must serve the whole wheel and not any will do."""
        return None

    def is_system_folder(self, folder: Path) -> bool:
        """Whether a library there is the system's own, though projects use its name too."""
        return False

    def must_stay_outside(self, model: LoadModel, name: str) -> str:
        """Why a bundled copy would break the process, as a clause; empty if it would not."""
        return ""

    def tag_promises(self, model: LoadModel, name: str) -> bool:
        """For a library of the kind "promised", under the tag that the user asks for."""
        return True

    def homes(self, model: LoadModel) -> Mapping[Node, str]:
        """For each of the wheel's own files, the folder for what is bundled on its behalf."""
        return dict.fromkeys(model.graph.nodes, model.libs_folder)

    # --- Stages of a repair, in their order

    def admit(self, model: LoadModel) -> Step:
        """Refuses a wheel that nothing could make work here."""
        return ()

    def tidy(self, model: LoadModel) -> Step:
        """Once libraries are bundled, removes what the binaries keep of the build machine."""
        return ()

    def name_bundled(self, model: LoadModel, node: Node, name: str | None) -> Step:
        """What goes with bundling a file, under this new name or its own."""
        return ()

    def fingerprint(self, node: Node) -> object:
        """What its edits so far add to the hash in a bundled file's name."""
        return False

    def obstacles(self, model: LoadModel) -> Iterable[Objection]:
        """The libraries to which `reach` cannot lead the loader."""
        return ()

    def reach(self, model: LoadModel) -> Step:
        """Leads the loader to the folder of each library that stays eager."""
        return ()

    def finish(self, model: LoadModel) -> Step:
        """Once every link is final: the last edits, and the tags."""
        return ()
