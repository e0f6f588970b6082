"""The stages that bundle libraries, and say why one cannot be."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache, partial
from itertools import filterfalse
from pathlib import Path

from wheelkit.analysis import Bind, Leave, Link, LoadModel, Node, Objection, Step
from wheelkit.analysis.library_options import Precision
from wheelkit.analysis.loader import Loader
from wheelkit.core.errors import RefusedError
from wheelkit.core.wording import listed
from wheelkit.formats import read_binary
from wheelkit.host.rules import HostRules
from wheelkit.host.search import DAMAGED, Host, HostLibrary, HostSearch
from wheelkit.host.snapshots import Snapshots
from wheelkit.inspection.inspector import Inspector
from wheelkit.lazy.linker import Reference
from wheelkit.planning.bundle.copies import Copies
from wheelkit.planning.bundle.opened import add_companions, add_included, never_bundled
from wheelkit.proxy.hook import has_hook
from wheelkit.requirements.declared import requirements_of
from wheelkit.requirements.providers import reason_to_leave, requirements_folder
from wheelkit.rules import (
    ALREADY_LAZY,
    DOUBTFUL_PROVIDER,
    GPU_LIBRARY_EXTERNAL,
    LEFT_EXTERNAL,
    MISSING_LIBRARY,
    UNUSED_PATTERN,
)
from wheelkit.stages.bundling import BundlingRules

# docs/archives.md states this limit.
_DEEPEST_CHAIN = 100


class Bundler:
    """It keeps nothing from stage to stage but what it has read of the host."""

    def __init__(self, model: LoadModel, scratch: Path) -> None:
        self._host = Host(model.platform, model.options, model.graph.nodes)
        self._snapshots = Snapshots(scratch)
        self._homes = cache(partial(model.platform.part(BundlingRules).homes, model))

    def included(self, model: LoadModel) -> Step:
        # Any module may be the one that opens it.
        modules = model.graph.modules if model.options.include else ()
        homes = sorted({self._home(node) for node in modules}) or [model.libs_folder]
        copies = self._copies(model)
        return [*add_included(copies, homes), *copies.added]

    def linked(self, model: LoadModel) -> Step:
        """Bundles what the wheel links, then what those libraries link, and so on."""
        for _ in range(_DEEPEST_CHAIN + 1):
            step = list(self._next_level(model))
            yield from step
            before, model = model, model.after(step)
            if model.graph is before.graph:
                return
        raise RefusedError(
            f"{model.wheel.path.name} needs a chain of over {_DEEPEST_CHAIN} libraries that"
            " link each other in turn.",
            "Leave the deeper ones out with --exclude.",
        )

    def _next_level(self, model: LoadModel) -> Step:
        copies, graph, key = self._copies(model), model.graph, model.platform.key
        # A loader reuses what it has loaded under a name: by the file it started from, and name.
        loaded = {
            _slot(model, link): link.provider.source.path
            for link in graph.links
            if link.provider and link.provider.source
        }
        binds: list[Bind | Leave | Objection] = []
        last, depth = [], 0
        # Breadth first: what is bundled now may come before a deeper file of the wheel's own.
        for node in graph.closure(graph.entries):
            if binds and len(graph.path_to(node)) > depth:
                break
            depth = len(graph.path_to(node))
            for link in (each for each in graph.links_of(node) if _is_wanted(copies, each)):
                if model.platform.part(BundlingRules).preference(model, link.name):
                    last.append(link)
                    continue
                slot = _slot(model, link)
                found = [] if slot in loaded else [c.path for c in _search(copies, link).found]
                # It may count on another file having loaded the library first.
                found += (path for (_, name), path in loaded.items() if name == slot[1])
                if left := list(_left_outside(model, link, found[:1])):
                    binds += left
                elif found:
                    binds.append(self._bind(copies, link, loaded.setdefault(slot, found[0])))
            add_companions(copies, node)
        # A runtime comes last, when all that needs it is known. One copy serves the whole wheel.
        for link in () if binds or copies.added else last:
            found = [s.path for n, s in copies.bundled.values() if key(n.name) == key(link.name)]
            if found := found or [copy.path for copy in _search(copies, link).found]:
                binds.append(self._bind(copies, link, found[0]))
        return [*copies.added, *binds]

    def shared(self, model: LoadModel) -> Step:
        """A GPU library that came along with another also serves the files that link it."""
        copies, key = self._copies(model), model.platform.key
        came = {key(node.name): source for node, source in copies.bundled.values()}
        for link in model.graph.links:
            source = link.is_gpu and not (link.provider or link.proxy) and came.get(key(link.name))
            if source and (node := copies.existing(source, self._home(link.importer))):
                yield Bind(link, node)

    def report(self, model: LoadModel) -> Step:
        copies = self._copies(model)
        found = [each for link in model.graph.links for each in _unbundled(copies, link)]
        if not any(each.is_error for each in found):
            unmatched = model.choices.unmatched(model.graph.links)
            found += (Objection(UNUSED_PATTERN, None, message, fix) for message, fix in unmatched)
        return found

    def references(self, model: LoadModel) -> Reference:
        """Gives the host's copy of an external library that the catalog does not describe."""
        copies, known = self._copies(model), dict[str, Node | None]()

        def reference(link: Link) -> Node | None:
            if link.provider or link.is_system or (link.library and link.library.builtin):
                return None
            if link.name not in known:
                folders = copies.folders(link.name, None, link.importer)
                found = self._host.search(link.name, folders).found
                known[link.name] = copies.outside(found[0], link.importer) if found else None
            return known[link.name]

        return reference

    def left_to_users(self, model: LoadModel) -> Step:
        """auditwheel and delvewheel bundle these, so a script that came from them needs telling."""
        gpu = (link for link in model.graph.links if link.is_gpu and not link.is_driver)
        outside = (link for link in gpu if not (link.provider or link.proxy))
        links = {link.name: link for link in outside if not model.choices.placement(link)}
        fix = (
            "To bundle them, pass --vendor gpu; add --eager gpu to also load them at import, as"
            " auditwheel and delvewheel do. To accept this, pass --exclude gpu."
        )
        for name, link in sorted(links.items()):
            # pip cannot give users this library, and the build's copy may be the project's own.
            has_no_package = link.library is not None and not link.library.distributions
            if has_no_package and (found := _search(self._copies(model), link).found):
                del links[name]
                message = (
                    f"{name} is not bundled, and no pip package supplies it. auditwheel or"
                    f" delvewheel would have bundled {found[0].path}."
                )
                yield Objection(GPU_LIBRARY_EXTERNAL, link.importer, message, fix, name)
        if links:
            message = f"GPU libraries are not bundled, so users supply {listed(sorted(links))}."
            yield Objection(GPU_LIBRARY_EXTERNAL, None, message, fix, severity="note")

    def _copies(self, model: LoadModel) -> Copies:
        return Copies(model, self._host, self._snapshots)

    def _home(self, importer: Node) -> str:
        return importer.folder if importer.source else self._homes()[importer]

    def _bind(self, copies: Copies, link: Link, path: Path) -> Bind:
        copy = self._host.at(path)
        assert isinstance(copy, HostLibrary)
        return Bind(link, copies.add(copy, self._home(link.importer), link.importer))


def _slot(model: LoadModel, link: Link) -> tuple[Node, object]:
    platform, name = model.platform, model.platform.key(link.name)
    start = model.graph.path_to(link.importer)[0]
    return start, name if platform.part(Loader).shares(link.name) else (link.importer.key, name)


def _is_wanted(copies: Copies, link: Link) -> bool:
    model, importer = copies.model, link.importer
    if link.provider or link.proxy or link.is_driver or link.kind in ("foundation", "foreign-libc"):
        return False
    placement = model.choices.placement(link)
    if link.is_gpu and importer.source and model.choices.vendor_of(link):
        return not model.choices.is_provided(link, Precision.ALL_GPU)
    if placement:
        return placement.option == "vendor" and (placement.is_named or not link.is_system)
    if link.kind == "redistributable":
        # msvcp140.dll has a delay import that only Windows XP follows.
        return not (link.needed.delayed and model.loader.classify(importer.name) == link.kind)
    if not link.is_system:
        return not model.choices.is_left_outside(link)
    if link.kind == "namesake" and link.library is None:
        # Only where the user points, or beside a library that is bundled.
        folders = [
            *copies.host.add_path,
            *([importer.source.path.parent] if importer.source else ()),
        ]
        own = filterfalse(model.platform.part(HostRules).is_system_folder, folders)
        return bool(copies.host.search(link.name, own).found)
    return link.kind == "promised" and not model.platform.part(BundlingRules).tag_promises(
        model, link.name
    )


def _left_outside(model: LoadModel, link: Link, found: list[Path]) -> Iterator[Leave | Objection]:
    """What only the host's copy, or the rest of the wheel, shows."""
    if model.choices.placement(link):
        return
    for path in found:
        key, spellings = model.platform.key, (path.as_posix(), path.resolve().as_posix())
        for pattern in model.options.exclude:
            glob, is_part = key(pattern.replace("\\", "/")), model.choices.is_part_of
            if any(fnmatchcase(key(each), glob) or is_part(pattern, each) for each in spellings):
                yield Leave(link.name, pattern=pattern)
                return
        if folder := requirements_folder(model, path):
            message = f"{link.name} is not bundled, since a requirement ships it in {folder}."
            fix = (
                "Pin that requirement to the release that you built with, or pass --vendor"
                f" {link.name}."
            )
            yield Leave(link.name, folder)
            yield Objection(LEFT_EXTERNAL, link.importer, message, fix, link.name, "note")
            yield from _gpu_links_of_requirement(model, link, path)
            return
    folder, reason = "", model.platform.part(BundlingRules).must_stay_outside(model, link.name)
    if not (found or reason or link.needed.delayed):
        folder, reason = requirements_of(model).shipped_folder(link), reason_to_leave(model, link)
    if reason:
        fix = f"Accept that with --exclude {link.name}, or bundle it with --vendor and --add-path."
        is_presumed = not folder and requirements_of(model).supplier(link) is not None
        if is_presumed:
            fix += " If it links GPU libraries, the requirement's wheel must be repaired too."
        yield Leave(link.name, folder, is_presumed=is_presumed)
    if reason and link is next(each for each in model.graph.links if each.name == link.name):
        yield Objection(
            LEFT_EXTERNAL,
            link.importer,
            f"{link.name} is not bundled, since {reason}.",
            fix,
            link.name,
        )


def _gpu_links_of_requirement(model: LoadModel, link: Link, copy: Path) -> Iterator[Objection]:
    binary, format = read_binary(link.name, copy), model.platform.format
    names = [needed.name for needed in binary.needed if not needed.delayed] if binary else []
    entries = {name: model.catalog.entry(name, format) for name in names}
    if gpu := [name for name, entry in entries.items() if entry and entry.gpu]:
        message = f"{link.name}, which a requirement ships, does not load without {listed(gpu)}."
        fix = "Repair that requirement's wheel too."
        yield Objection(LEFT_EXTERNAL, link.importer, message, fix, link.name, "warning")


def _search(copies: Copies, link: Link) -> HostSearch:
    rank = copies.model.platform.part(BundlingRules).preference(copies.model, link.name)
    folders = copies.folders(link.name, link.library, link.importer)
    search = copies.host.search(link.name, folders, every_copy=bool(rank))
    if rank:
        search.found.sort(key=lambda copy: rank(copy.path, copy.binary), reverse=True)
    return search


def _unbundled(copies: Copies, link: Link) -> Iterator[Objection]:
    node, placement = link.importer, copies.model.choices.placement(link)
    if _is_wanted(copies, link):
        yield from _not_found(copies.model, link, _search(copies, link))
    elif link.provider and link.provider.source and copies.is_driver(link.provider.source):
        yield never_bundled(link.name, node, is_driver=True)
    elif link.provider and link.provider.source:
        for passed_over in (r for r in _search(copies, link).rejected if r.endswith(f"{DAMAGED}.")):
            message = f"{passed_over} So {link.provider.source.path} is bundled instead."
            yield Objection(
                DOUBTFUL_PROVIDER, node, message, "Mend or remove that copy.", link.name
            )
    elif (folder := copies.model.choices.providing_folder(link)) and not link.provider:
        for copy in _search(copies, link).found:
            if (real := requirements_folder(copies.model, copy.path)) not in (None, folder):
                message = (
                    f"{link.name} is expected in {folder}, but a requirement has it in {real}."
                )
                yield Objection(
                    DOUBTFUL_PROVIDER, node, message, "Correct --provided-by.", link.name
                )
    elif link.provider or placement is None or placement.option != "vendor":
        return
    elif link.is_driver or link.kind == "foundation":
        if placement.precision >= (Precision.GLOB if link.is_driver else Precision.CATALOG_NAME):
            yield never_bundled(link.name, node, is_driver=link.is_driver)
    elif link.proxy:
        yield Objection(
            ALREADY_LAZY,
            node,
            f"An earlier repair made {link.name} lazy and external for {node.member},"
            " so --vendor cannot apply.",
            "Repair the wheel as it was built.",
            link.name,
            None if placement.is_named else "warning",
        )


def _not_found(model: LoadModel, link: Link, search: HostSearch) -> Iterator[Objection]:
    name, options, is_asked = link.name, model.options, bool(model.choices.placement(link))
    if link.kind == "redistributable" and not is_asked:
        for each in model.platform.part(Inspector).absence(model, link) or ():
            yield each._replace(message=" ".join([each.message, *search.rejected]))
        return
    slips = [
        *(
            f"--add-path {f} is not a folder. "
            for f in filterfalse(os.path.isdir, options.add_path)
        ),
        *(
            f"--exclude {pattern} does not match it, but '{pattern}*' would. "
            for pattern in options.exclude
            if name.startswith((f"{pattern}.", f"{pattern}-"))
        ),
    ]
    can_defer = has_hook(model.platform.system, model.platform.arch)
    is_waived = options.ignore_missing_dependencies and not search.rejected
    yield Objection(
        MISSING_LIBRARY,
        link.importer,
        f"{link.importer.member} needs {name}, which is neither in the wheel nor in {search}",
        "".join(slips) + "Pass the folder of a copy for the wheel's platform to --add-path. If"
        " something else provides it, use --exclude or --provided-by"
        + ("; if it is optional, --lazy." if can_defer else "."),
        name,
        "warning" if (is_waived or model.graph.is_dispensable(link)) and not is_asked else None,
    )
