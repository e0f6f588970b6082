"""What the loader will do with an installed wheel."""

from __future__ import annotations

import hashlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import TypeVar, cast

from wheelkit.analysis.changes import Bind, Leave, Step, WheelView
from wheelkit.analysis.graph import Graph
from wheelkit.analysis.library_options import Choices
from wheelkit.analysis.load_order import Resolution, load
from wheelkit.analysis.loader import Loader
from wheelkit.analysis.module_names import suffix_fault
from wheelkit.analysis.nodes import Link, Node
from wheelkit.analysis.platform import Platform
from wheelkit.archive import PREFIX
from wheelkit.config import Options
from wheelkit.formats import unhashed
from wheelkit.pysource.facts import PythonFacts
from wheelkit.pysource.sources import Installed

Result = TypeVar("Result")
_PLUGIN_FOLDER = re.compile(r"(^|/)(plugins?|qml|stubs)/", re.I)


class LoadModel:
    """It never changes. `after` gives the model of the wheel as a step would leave it."""

    def __init__(
        self, view: WheelView, platform: Platform, choices: Choices, like: LoadModel | None = None
    ) -> None:
        """What has not changed since `like` is taken from it."""
        self.view, self.wheel = view, view.wheel
        self.platform = platform
        self.loader = platform.part(Loader)
        self._worked_out: dict[object, object] = {}
        self.choices, self.options, self.catalog = choices, choices.options, choices.catalog
        written = ((member, each.content) for member, each in view.written.items())
        self._patches = {
            m: text
            for m, text in written
            if isinstance(text, bytes) and m.endswith((".py", ".pth"))
        }
        self.code: PythonFacts
        if like and like._patches == self._patches:
            self.code = like.code
        else:
            wheel, namespaces = self.wheel, self.options.namespace_pkg
            installed = Installed(lambda m: platform.location(wheel.installed(m)), platform.markers)
            earlier = like.code if like else None
            self.code = PythonFacts(wheel, self._patches, namespaces, installed, earlier)
        self.graph: Graph
        is_alike = like and (like.view.nodes, like.view.intents) == (view.nodes, view.intents)
        if like and is_alike and like.choices is choices:
            self.graph = like.graph
            return
        self.graph = Graph(platform, view.nodes, choices, view.intents)
        # Of several copies, the nearest is only a guess, and the loader may show which is meant.
        if doubtful := set(filter(self._has_choice, self.graph.links)):
            loads = (each for entry in self.graph.entries for each in self.load(entry))
            taken = [Bind(r.link, r.target) for r in loads if r.is_found and r.link in doubtful]
            intents = view.with_changes(reversed(taken)).intents
            self.graph = Graph(platform, view.nodes, choices, intents)

    def after(self, step: Step) -> LoadModel:
        step, choices = tuple(step), self.choices
        for each in step:
            choices = choices.leaving(*each) if isinstance(each, Leave) else choices
        return LoadModel(self.view.with_changes(step), self.platform, choices, self)

    def with_options(self, options: Options) -> LoadModel:
        return LoadModel(self.view, self.platform, self.choices._replace(options=options), self)

    def of(self, view: WheelView) -> LoadModel:
        return LoadModel(view, self.platform, self.choices, self)

    def once(self, work_out: Callable[[LoadModel], Result]) -> Result:
        """Keeps what another package works out from this model, so that it is done only once."""
        if work_out not in self._worked_out:
            self._worked_out[work_out] = work_out(self)
        return cast(Result, self._worked_out[work_out])

    @property
    def release_mark(self) -> str:
        """What `--split` adds to the name of a library that it moves."""
        name = self.wheel.filename
        return hashlib.sha256(f"{name.distribution} {name.version}".encode()).hexdigest()[:8]

    def is_bundled(self, node: Node) -> bool:
        """Whether a library is someone else's. The hook and the proxies are wheelkit's."""
        if node.is_module or node.is_wheelkits or node.binary.executable:
            return False
        return bool(
            node.member in self.choices.manifest.bundled
            or unhashed(node.name) != node.name.replace(f"-{self.release_mark}", "")
            or node.folder.endswith((".libs", ".dylibs"))
            or self.catalog.match(node.name, node.binary.format)
        )

    def is_vendors(self, node: Node) -> bool:
        """Its licence may forbid a change, and it may keep more GPU code where no tool looks."""
        entry = self.catalog.entry(node.name, node.binary.format)
        return entry is not None and entry.gpu and not entry.framework

    # --- Where files lie

    @property
    def libs_folder(self) -> str:
        """The usual folder for bundled libraries."""
        name = self.wheel.filename.distribution + (self.options.lib_sdir or ".libs")
        return f"{self.platform.site}/{name}"

    @cached_property
    def vendors_folders(self) -> list[str]:
        """Globs of where the vendors' wheels put libraries, outside this wheel's own packages."""
        folders = self.catalog.pip_folders(self.platform.format, self.platform.arch, None)
        own = {path.partition("/")[0].partition(".")[0] for path in self.code.packages.site}
        return [folder for folder in folders if folder.partition("/")[0] not in own]

    def location_of(self, member: str) -> str:
        return self.platform.location(self.wheel.installed(member))

    def member_at(self, location: str, near: Node | None) -> str:
        """The path in the wheel that installs to `location`, under the same root as `near`."""
        platform = self.platform
        if near is None or (platform.in_site(location) and not platform.in_site(near.location)):
            return posixpath.relpath(location, platform.site)
        installed = self.wheel.installed(near.member)
        root = platform.location(installed).removesuffix(installed.path)
        if not location.startswith(root):
            data = near.member.partition("/")[0]
            return f"{data}/data/{posixpath.relpath(location, PREFIX)}"
        return near.member.removesuffix(installed.path) + posixpath.relpath(location, root)

    # --- What is loaded

    def load(self, entry: Node) -> Iterator[Resolution]:
        return load(self.graph, entry, partial(self.loader.process, self.code, entry))

    @cached_property
    def importable(self) -> list[Node]:
        """The extension modules that a Python which takes this wheel can import."""
        return [
            node
            for node in self.graph.modules
            if self.platform.in_site(node.location)
            if not suffix_fault(node.member, self.view.filename, self.platform)
        ]

    @cached_property
    def imported(self) -> set[Node]:
        """The entries that an import opens. Without modules, ctypes does, or a program runs."""
        entries = self.importable
        if not self.graph.modules:
            entries = [e for e in self.graph.entries if not _PLUGIN_FOLDER.search(e.member)]
        return {entry for entry in entries if not self.code.is_test_data(entry.member)}

    def starts(self, node: Node, among: Sequence[Node] = ()) -> list[Node]:
        """The entries of `imported` that load the file at once; of `among`, if any are given."""
        entries = self._loads[0].get(node, ())
        return [each for each in among or entries if each in entries and each in self.imported]

    def openers(self, node: Node) -> list[Node]:
        """The entries that load the file at once, other than plugins and test data."""
        entries = (entry for entry in self._loads[0].get(node, ()) if entry in self.graph.reached)
        usable = (e for e in entries if not e.is_module or e in self.importable)
        return [entry for entry in usable if not self.code.is_test_data(entry.member)]

    def finders(self, node: Node) -> list[Node]:
        """The entries that load the file at once, and find it."""
        return [entry for entry, is_found in self._loads[0].get(node, {}).items() if is_found]

    def failures(self, link: Link) -> Sequence[Resolution]:
        """Each time that the loader does not find the wheel's file."""
        return () if link in self.graph.unaided else self._loads[1].get(link, ())

    def is_found(self, link: Link) -> bool:
        """Whether the binaries alone, and what is sure to run before them, lead to the file."""
        is_searched = link.proxy or not link.is_lazy
        return link in self.graph.unaided or bool(is_searched and not self.failures(link))

    def is_ambiguous(self, link: Link) -> bool:
        """The wheel has several copies and no path picks one, so at best Python code does."""
        return self._has_choice(link) and not self.is_found(link)

    def _has_choice(self, link: Link) -> bool:
        if link.provider is None or link.proxy or link in self.graph.unaided:
            return False
        return link.provider in (copies := self.graph.named(link.needed.name)) and len(copies) > 1

    @cached_property
    def _loads(self) -> tuple[dict[Node, dict[Node, bool]], dict[Link, list[Resolution]]]:
        loaded_by: dict[Node, dict[Node, bool]] = defaultdict(dict)
        failures = defaultdict(list)
        seen = set(self.graph.entries)
        # A copy that another of its name displaces is loaded only if something opens it.
        for entry in chain(self.graph.entries, (n for n in self.graph.nodes if n not in seen)):
            loaded_by[entry][entry] = True
            for each in self.load(entry):
                seen.update((each.target, each.opened))
                if each.opened is entry:
                    loaded_by[each.target].setdefault(entry, each.is_found)
                if not each.is_found:
                    failures[each.link].append(each)
        return loaded_by, failures
