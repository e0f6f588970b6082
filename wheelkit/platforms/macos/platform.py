"""The interface for macOS. A universal2 wheel is one platform, with two architectures."""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from wheelkit.analysis import Link, LoadModel, Node, Objection, Platform, Step
from wheelkit.analysis.grading import breaks_import
from wheelkit.analysis.nodes import Kind
from wheelkit.analysis.platform import Chain, Check, Process
from wheelkit.archive import Wheel
from wheelkit.config import Options
from wheelkit.core.binary import Binary
from wheelkit.formats.macho.records import NOT_MACOS, MachOBinary, apple_name, joined_arch
from wheelkit.host.search import variable_folders
from wheelkit.platforms.macos import (
    architectures,
    dyld,
    homes,
    libpython,
    loadability,
    relinking,
    run_paths,
    symbols,
    tags,
)
from wheelkit.platforms.macos.files import EXECUTABLE_PATH, LOADER_PATH, arches_in, spelled, under
from wheelkit.rules import CANNOT_BE_LAZY, UNTESTED_PLATFORM

_REQUIRED = {
    "arm64": ["aarch64"],
    "i386": ["i686"],
    "intel": ["i686", "x86_64"],
    "universal2": ["x86_64", "aarch64"],
}
_UNTESTED = Objection(
    UNTESTED_PLATFORM,
    None,
    "wheelkit's macOS output is untested on a Mac: only other tools' readers have accepted it.",
    "Import the repaired wheel on a Mac before you release it.",
)


class MacOS(Platform):
    name = system = "macos"
    format, module_extension = "macho", ".so"
    variables = ("MACOSX_",)
    installation_folders = ("lib",)
    search_variable = "DYLD_LIBRARY_PATH"
    ignores_case = loads_depth_first = True
    retagging = "retag it with `python -m wheel tags --platform-tag`, and repair it then"

    absence = staticmethod(dyld.absence)
    unfound = staticmethod(dyld.unfound)
    lacking = staticmethod(symbols.lacking)
    python_api = staticmethod(libpython.python_api)
    floor = staticmethod(tags.floor)
    homes = staticmethod(homes.homes)
    obstacles = staticmethod(relinking.obstacles)
    reach = staticmethod(relinking.reach)

    @property
    def arches(self) -> list[str]:
        return arches_in(self.arch)

    def is_passed_over(self, options: Options) -> bool:
        return options.copy_unsupported and not options.repair_macos

    def refined(self, tags: Sequence[str], nodes: Sequence[Node], options: Options) -> Platform:
        asked = (arch for name in options.require_archs for arch in _REQUIRED.get(name, [name]))
        return MacOS(joined_arch([*self.arches, *asked]), self.python)

    def narrowed(self, binary: Binary) -> Binary:
        return binary.only(self.arches) if isinstance(binary, MachOBinary) else binary

    def selected(self, nodes: Sequence[Node], options: Options) -> Sequence[Node]:
        nodes = [replace(node, original=self.narrowed(node.original)) for node in nodes]
        if not options.dylibs_only:
            return nodes
        linked = {posixpath.basename(each.name) for node in nodes for each in node.binary.needed}
        return [n for n in nodes if n.name.endswith((".so", ".dylib")) or n.name in linked]

    def claims_pure(self, wheel: Wheel, scratch: Path) -> bool:
        return any(name.endswith(".dylib") for name in wheel.members)

    def in_module_suffix(self, python: str) -> str:
        return "darwin"

    @property
    def markers(self) -> Mapping[str, str]:
        system = {"os_name": "posix", "sys_platform": "darwin", "platform_system": "Darwin"}
        return system | {"platform_machine": apple_name(self.arches[-1])}

    def runs(self, binary: Binary) -> bool:
        """On one of the architectures. Whether on all is among the objections."""
        return isinstance(binary, MachOBinary) and not {*self.arches}.isdisjoint(binary.arches)

    def may_emulate(self, binary: Binary) -> bool:
        return isinstance(binary, MachOBinary) and "x86_64" in binary.arches  # Rosetta

    def classify(self, name: str) -> Kind:
        if libpython.is_libpython(name):
            return "python"
        return "foundation" if dyld.is_system_path(name) else "other"

    def classify_for(self, importer: Node, name: str) -> Kind:
        return "system" if dyld.leads_to_system(importer, name) else self.classify(name)

    def search(self, name: str, chain: Chain, process: Process) -> Iterable[str]:
        return dyld.folders(name, chain, self.arches)

    def shares(self, name: str) -> bool:
        return under(name, LOADER_PATH) is None and under(name, EXECUTABLE_PATH) is None

    def may_mean(self, importer: Node, name: str, copy: Node) -> bool:
        """A path that leads to a file of the host means the wheel's only if it has that name."""
        is_of_host = name.startswith("/") or (importer.source and not self.shares(name))
        return not is_of_host or copy.binary.soname == name

    def known_as(self, node: Node, asked_for: str | None) -> Iterable[str]:
        return filter(None, [node.binary.soname])

    def objections(self, model: LoadModel) -> Iterable[Objection]:
        checks = (architectures.objections, libpython.objections, loadability.objections)
        return [each for check in checks for each in check(model)]

    def inspections(self, model: LoadModel) -> Iterable[Check]:
        return (
            tags.too_old,
            loadability.bad_signatures,
            run_paths.of_builder,
            symbols.looked_up_in_vain,
        )

    def host_folders(self, name: str, chain: Chain, options: Options) -> Iterator[str]:
        program = options.executable_path or Path(sys.executable).parent
        if inside := re.search(r"[^/]+\.framework(/.*)?(?=/)", name):
            roots = (*map(str, options.add_path), *variable_folders("DYLD_FRAMEWORK_PATH"))
            yield from (str(Path(root, inside[0]).absolute()) for root in roots)
        yield from variable_folders("DYLD_LIBRARY_PATH")
        yield from dyld.folders(name, chain, self.arches, str(program.absolute()), str(Path.cwd()))
        yield from variable_folders("DYLD_FALLBACK_LIBRARY_PATH") or ["/usr/local/lib"]

    def unfit(self, path: Path, binary: Binary, wheel: Iterable[Node]) -> str:
        assert isinstance(binary, MachOBinary)
        if not (own := [arch for arch in binary.arches if not arch.endswith(NOT_MACOS)]):
            return "is for another of Apple's systems, such as iOS"
        if lacking := [arch for arch in self.arches if arch not in own]:
            return f"lacks {spelled(lacking)}: it has only {spelled(own)}"
        return ""

    def must_stay_outside(self, model: LoadModel, name: str) -> str:
        return "it is Python itself" * libpython.is_libpython(name)

    def admit(self, model: LoadModel) -> Step:
        return architectures.admit(model)

    def tidy(self, model: LoadModel) -> Step:
        yield from (_not_lazy(model, k) for k in model.graph.links if model.choices.is_lazy(k))
        for each in libpython.objections(model):
            if each.node and breaks_import(model, each.node):
                yield each._replace(blocks=False)
        yield from (*run_paths.tidy(model), *homes.second_instances(model))

    def finish(self, model: LoadModel) -> Step:
        signed = list(loadability.sign(model))
        full = relinking.full_headers(model.after(signed) if signed else model)
        unlinkable = loadability.unlinkable_copies(model)
        return [
            *signed,
            *full,
            *unlinkable,
            *loadability.broken_seals(model),
            *tags.retag(model),
            _UNTESTED,
        ]


def _not_lazy(model: LoadModel, link: Link) -> Objection:
    choice = model.choices.loading(link)
    option = f"--{choice.option} {choice.pattern}" if choice and choice.pattern else "its default"
    message = (
        f"{link.importer.member} cannot load {link.name} lazily: macOS wheels have no proxies."
    )
    fix = (
        f"Limit {option} to [tool.wheelkit.linux] and [tool.wheelkit.windows]. To load without the"
        " library, link it with -weak_library, test its symbols for NULL, and pass --exclude."
    )
    is_named = choice is not None and choice.is_named
    return Objection(
        CANNOT_BE_LAZY, link.importer, message, fix, link.name, None if is_named else "warning"
    )
