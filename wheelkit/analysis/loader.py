"""The rules by which a platform's loader names and finds libraries."""

import posixpath
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wheelkit.analysis.nodes import Kind, Node, Placed
from wheelkit.analysis.platform import Part
from wheelkit.pysource.facts import PythonFacts

# An importer first, then the file that led to it, and so on up to the file that was opened.
Chain = Sequence[Node | Placed]


class Process(NamedTuple):
    """The folders that the loader searches for reasons other than what the binaries say."""

    first: Sequence[str] = ()
    added: Sequence[str] = ()
    system: Sequence[str] = ()


class Loader(Part):
    # Whether it loads all that a file's first library needs before it loads the second library.
    loads_depth_first = False

    def classify(self, name: str) -> Kind:
        return "other"

    def classify_for(self, importer: Node, name: str) -> Kind:
        """Classifies a library where its name alone may not tell."""
        return self.classify(name)

    def shares(self, name: str) -> bool:
        """Whether a loaded file that is known by this name serves every link to that name."""
        return "/" not in name

    def known_as(self, node: Node, asked_for: str | None) -> Iterable[str]:
        """The names that a loaded file serves. `asked_for` is None if it was opened by path."""
        return [node.name]

    def may_mean(self, importer: Node, name: str, copy: Node) -> bool:
        """Whether a link may be meant for a file of its name that the search does not reach."""
        return True

    def search(self, name: str, chain: Chain, process: Process) -> Iterable[str]:
        """The folders in which it looks for the name, in order, be it in a wheel or on a host."""
        return ()

    def own_folders(self, chain: Chain) -> list[str]:
        """The folders that the files themselves lead it to."""
        return [posixpath.normpath(folder) for folder in self.search("", chain, Process())]

    def process(self, code: PythonFacts, entry: Node, opened: Node) -> Process:
        """The state of a process that has loaded `entry`, and now opens a file by its path."""
        return Process()
