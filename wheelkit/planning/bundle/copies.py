"""Finds the host's copies of libraries, and makes each a node for every folder that needs it."""

from dataclasses import replace
from pathlib import Path

from wheelkit.analysis import Add, LoadModel, Node
from wheelkit.analysis.nodes import Placed, Source
from wheelkit.catalog import Library
from wheelkit.host.search import Host, HostLibrary
from wheelkit.host.snapshots import Snapshots
from wheelkit.requirements.declared import requirements_of


class Copies:
    """For one stage. `added` is that stage's own result."""

    def __init__(self, model: LoadModel, host: Host, snapshots: Snapshots) -> None:
        self.model, self.host, self._snapshots = model, host, snapshots
        self.bundled = {node.key: (node, node.source) for node in model.graph.nodes if node.source}
        self.added: list[Add] = []

    def chain(self, node: Node | None) -> tuple[Placed, ...]:
        """A file that is only in the wheel lies nowhere on the host."""
        if node is None or node.source:
            return node.source.chain if node and node.source else ()
        return tuple(Placed(step.original, None) for step in self.model.graph.path_to(node)[::-1])

    def folders(self, name: str, library: Library | None, importer: Node | None) -> list[Path]:
        major = self.cuda_major(name, library) if library else None
        return self.host.folders(name, self.chain(importer), library, major)

    def cuda_major(self, name: str, library: Library) -> int | None:
        model = self.model
        return (
            library.cuda_major(name)
            or model.options.cuda_major
            or requirements_of(model).cuda_major
        )

    def add(
        self, copy: HostLibrary, home: str, importer: Node | None, *, by_name: bool = False
    ) -> Node:
        location, node = f"{home}/{copy.path.name}", self.existing(copy, home)
        # Wheels hold no links, so each name that is opened needs a file of its own.
        if node is None or (by_name and node.location != location):
            file, sha256 = self._snapshots.of(copy)
            # A path that is relative to the file starts where its symbolic links end.
            origin = copy.real_path if self.model.platform.links_by_path else copy.path
            chain = (Placed(copy.binary, str(origin.parent)), *self.chain(importer))
            source = Source(copy.path, copy.real_path, file, sha256, chain, by_name)
            member = self.model.member_at(location, importer)
            node = Node(member, location, file, copy.binary, source=source, is_rewritten=True)
        elif by_name and not (source := self.bundled[node.key][1]).opened_by_name:
            node = replace(node, source=(source := source._replace(opened_by_name=True)))
        else:
            return node
        self.bundled[node.key] = node, source
        self.added.append(Add(node))
        return node

    def outside(self, copy: HostLibrary, importer: Node) -> Node:
        """A file that is read where it lies. Its member is its location, as no other node's is."""
        chain = (Placed(copy.binary, str(copy.path.parent)), *self.chain(importer))
        source, path = Source(copy.path, copy.real_path, copy.path, "", chain), copy.path.as_posix()
        return Node(path, path, copy.path, copy.binary, source=source)

    def existing(self, copy: HostLibrary | Source, home: str) -> Node | None:
        """The same file, and if possible by the same name."""
        here = (each for each in self.bundled.values() if each[0].folder == home)
        same = {source.path: node for node, source in here if source.real_path == copy.real_path}
        return same.get(copy.path) or next(iter(same.values()), None)

    def is_driver(self, copy: HostLibrary | Source) -> bool:
        """Under any of its names."""
        binary = copy.chain[0].binary if isinstance(copy, Source) else copy.binary
        names = (copy.path.name, copy.real_path.name, binary.soname)
        entries = (self.model.catalog.entry(name, binary.format) for name in names)
        return any(entry and entry.driver for entry in entries)
