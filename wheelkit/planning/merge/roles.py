"""How each file of a build is reached, which decides where it can be moved."""

import posixpath
from collections import Counter
from enum import Enum, auto
from functools import cached_property

from wheelkit.analysis import Node
from wheelkit.formats import unhashed
from wheelkit.inspection.strings import opens_by_name, opens_libraries
from wheelkit.planning.merge.build import Build
from wheelkit.planning.merge.clues import Clues
from wheelkit.planning.merge.modules import modules_of, stem_of
from wheelkit.planning.merge.searches import Searches

# With these functions, a binary learns its own path, from which it may find other files.
_FINDS_ITSELF = ("dladdr", "dlinfo", "GetModuleFileName")


class Role(Enum):
    # Only imports reach it, so it may have any name.
    IMPORTED = auto()
    # Only links reach it, so it may lie in any folder.
    LINKED = auto()
    # A binary names it by its place, and its name is its own, as a proxy's is.
    PINNED = auto()
    # Anything may open it by its path, as with a data file.
    OPENED = auto()


class Roles:
    def __init__(self, build: Build, searches: Searches) -> None:
        self.build = build
        self.modules = modules_of(build)
        self.clues = Clues(build, searches)
        self._known: dict[str, Role] = {}

    def of(self, path: str) -> Role:
        if path not in self._known:
            node = self.build.nodes.get(path)
            if node and not node.is_module:
                self._known[path] = self._of_library(path, node)
            else:
                is_imported = self._is_only_imported(path, node)
                self._known[path] = Role.IMPORTED if is_imported else Role.OPENED
        return self._known[path]

    def works_outside_mirror(self, path: str) -> bool:
        """Whether the file can stay where it was, though the files around it move to a mirror."""
        role = self.of(path)
        node = self.build.nodes.get(path)
        if node is None:
            is_plain = role is Role.IMPORTED and path not in self.build.generated
            return is_plain and not self.clues.needs_own_file(path)
        if role is Role.LINKED:
            return has_hashed_name(node) or not opens_libraries(node)
        if role is not Role.IMPORTED or self.is_root_file(path):
            return False
        return not (_finds_itself(node) or opens_libraries(node) or self.clues.needs_own_file(path))

    def is_root_file(self, path: str) -> bool:
        root = stem_of(path).removesuffix("/__init__")
        return root in self.modules.roots and path in self.modules.files[root]

    def _is_only_imported(self, path: str, node: Node | None) -> bool:
        files = self.modules.files
        if files.get(stem_of(path).removesuffix("/__init__")) != [path]:
            return False
        if self.modules.root_of(path) is None:
            return False
        if node:
            return node not in self._linked and not self.clues.may_open_module(path)
        if path in self.build.generated:
            return True
        # A Python file in a folder without `__init__.py` may as well be a template or a script.
        is_in_package = posixpath.dirname(path) in files or self.is_root_file(path)
        return is_in_package and not self.clues.may_open_source(path)

    def _of_library(self, path: str, node: Node) -> Role:
        if node.is_made_by_wheelkit:
            return Role.PINNED
        if node not in self._linked or self.clues.may_open_library(path):
            return Role.OPENED
        is_held = node in self._held_in_place
        if has_hashed_name(node):
            has_plain_neighbours = posixpath.dirname(path) in self._folders_with_plain_names
            return Role.PINNED if is_held or has_plain_neighbours else Role.LINKED
        if is_held or _finds_itself(node) or self._is_opened_by_binary(node):
            return Role.OPENED
        return Role.LINKED

    def _is_opened_by_binary(self, node: Node) -> bool:
        others = (other for other in self.build.model.graph.nodes if other is not node)
        return any(opens_by_name(other, node.name) for other in others)

    @cached_property
    def _linked(self) -> set[Node]:
        return {link.provider for link in self.build.model.graph.links if link.provider}

    @cached_property
    def _held_in_place(self) -> set[Node]:
        """The libraries that are found in ways which a merge cannot lead to another folder."""
        graph = self.build.model.graph
        loaded_later = [link.provider for link in graph.links if link.provider and link.is_lazy]
        programs = [node for node in graph.nodes if node.binary.executable and not node.is_module]
        starts = [*loaded_later, *(node for node in programs if node not in self._linked)]
        namesakes = Counter(graph.platform.key(node.name) for node in graph.nodes)
        ambiguous = {node for node in graph.nodes if namesakes[graph.platform.key(node.name)] > 1}
        return set(graph.closure(starts)) | ambiguous

    @cached_property
    def _folders_with_plain_names(self) -> set[str]:
        """Where a bundled library has neighbours that it may open, or that may list it."""
        folders = set()
        for path in self.build.files:
            node = self.build.nodes.get(path)
            if node is None or not (has_hashed_name(node) or node.is_made_by_wheelkit):
                folders.add(posixpath.dirname(path))
        return folders


def has_hashed_name(node: Node) -> bool:
    return unhashed(node.name) != node.name


def _finds_itself(node: Node) -> bool:
    return any(symbol.id.name.startswith(_FINDS_ITSELF) for symbol in node.binary.imports)
