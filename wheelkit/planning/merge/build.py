"""One build, as it will be once it is repaired.

A file goes by its "path": where it is installed under site-packages, or else its place in the
merged wheel's `.data` folder.
"""

from __future__ import annotations

import hashlib
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from wheelkit.analysis import Link, Node
from wheelkit.archive import Change, Removed, Written
from wheelkit.archive.deflate.content import Content
from wheelkit.archive.wheel.record import Hasher
from wheelkit.stages.output import changes_for
from wheelkit.stages.plan import Plan, Stage

# wheelkit's own modules say this in their first line.
_GENERATED = re.compile(rb"[^\n]*(Added|Generated) by wheelkit")
# A repair adds a package with this prefix, for PyInstaller. The merged wheel gets another instead.
PYINSTALLER_PACKAGE = "__pyinstaller_"


class File(NamedTuple):
    # Its name in the build's wheel, and what the repair writes there, if anything.
    member: str
    written: Written | None
    # Files with the same identity have the same content.
    identity: str


class Build:
    def __init__(self, label: str, old_name: str, plan: Plan) -> None:
        """The wheel in `plan` has the merged wheel's name already, in place of `old_name`."""
        self.label = label
        self.old_name = old_name
        self.plan = plan
        self.model = plan.model
        self.wheel = plan.model.wheel
        self.changes: Mapping[str, Change] = changes_for(plan.model.view)
        self.files: dict[str, File] = {}
        # The files of `.dist-info`, by their paths in that folder.
        self.dist_info: dict[str, File] = {}
        for file in self._all_files():
            if file.member.startswith(f"{self.wheel.dist_info}/"):
                self.dist_info[file.member.partition("/")[2]] = file
            elif not self._is_for_pyinstaller(file.member):
                self.files[self.path_of(file.member)] = file
        graph = self.model.graph
        self.nodes = {self.path_of(node.member): node for node in (*graph.nodes, *graph.runtime)}

    def then(self, stage: Stage) -> Build:
        step = tuple(stage(self.model))
        if not step:
            return self
        return Build(self.label, self.old_name, self.plan.then(lambda model: step))

    def path_of(self, member: str) -> str:
        scheme, path = self.wheel.installed(member)
        if scheme == "site":
            return path
        name = self.wheel.filename
        return f"{name.distribution}-{name.version}.data/{scheme}/{path}"

    def is_in_site(self, path: str) -> bool:
        return self.wheel.installed(path).scheme == "site"

    def read(self, file: File) -> bytes:
        if file.written is None:
            return self.wheel.read(file.member)
        content = Content.of(file.written)
        return b"".join(content.chunks(0, content.size))

    @cached_property
    def sources(self) -> dict[str, bytes]:
        """The content of each Python file under site-packages."""
        paths = [path for path in self.files if path.endswith(".py") and self.is_in_site(path)]
        return {path: self.read(self.files[path]) for path in paths}

    @cached_property
    def folders(self) -> set[str]:
        return folders_of(self.files)

    @cached_property
    def generated(self) -> set[str]:
        """The Python files that a repair has added."""
        return {path for path, source in self.sources.items() if is_generated(source)}

    def loaded_links(self) -> Iterator[tuple[Link, Node]]:
        """Each link for which the loader opens a file of the wheel, with that file."""
        for link in self.model.graph.links:
            if target := link.proxy or link.provider:
                yield link, target

    def delete_unedited_copies(self) -> None:
        """Deletes the scratch files of the binaries that are written as they came in."""
        for node in self.model.view.nodes:
            is_unpacked_member = self.wheel.checkpoints(node.member, node.file) is not None
            if is_unpacked_member and node.member not in self.changes:
                node.file.unlink()

    def _all_files(self) -> Iterator[File]:
        for member in dict.fromkeys([*self.wheel.members, *self.changes]):
            change = self.changes.get(member)
            if not isinstance(change, Removed) and not self.wheel.record.is_exempt(member):
                yield File(member, change, self._identity(member, change))

    def _identity(self, member: str, written: Written | None) -> str:
        hashes = self.wheel.verified_hashes(None)
        if written is None:
            return hashes.of(member)
        origin = written.content
        if isinstance(origin, Path) and self.wheel.checkpoints(member, origin):
            # It is an edit of the wheel's own member, which need not be hashed a second time.
            edits = hashlib.sha256()
            for splice in written.splices:
                edits.update(f"{splice.offset} {splice.length} {len(splice.data)} ".encode())
                edits.update(splice.data)
            return f"{hashes.of(member)} {edits.hexdigest()}"
        hasher = Hasher()
        content = Content.of(written)
        for chunk in content.chunks(0, content.size):
            hasher.update(chunk)
        return hasher.record_hash()

    def _is_for_pyinstaller(self, member: str) -> bool:
        if not member.startswith(PYINSTALLER_PACKAGE):
            return False
        return is_generated(self.model.code.read(f"{member.partition('/')[0]}/__init__.py"))


def is_generated(source: bytes) -> bool:
    return bool(_GENERATED.match(source))


def is_within(path: str, folder: str) -> bool:
    """Whether the path is the folder or lies in it. The folder "" holds everything."""
    return not folder or f"{path}/".startswith(f"{folder}/")


def folders_of(paths: Iterable[str]) -> set[str]:
    """Every folder that holds one of the files, however deep."""
    folders: set[str] = set()
    for path in paths:
        folder = posixpath.dirname(path)
        while folder and folder not in folders:
            folders.add(folder)
            folder = posixpath.dirname(folder)
    return folders
