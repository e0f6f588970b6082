"""From an open wheel to its model. Every command starts here."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from wheelkit.analysis import LoadModel, Node, Platform
from wheelkit.analysis.changes import WheelView
from wheelkit.analysis.contents import may_be_binary, read_nodes
from wheelkit.analysis.library_options import Choices
from wheelkit.analysis.manifest import Manifest, read_manifest
from wheelkit.archive import Problem, Wheel, WheelName
from wheelkit.config import Options, Settings
from wheelkit.core.errors import BadWheelError, WheelkitError
from wheelkit.core.memory import return_free_memory
from wheelkit.core.progress import Progress
from wheelkit.core.results import BinaryReport
from wheelkit.formats import has_module_suffix
from wheelkit.platforms import every_platform, platform_for, platform_of
from wheelkit.platforms.recogniser import Recogniser
from wheelkit.requirements.declared import requires_gpu_package


class Damage(NamedTuple):
    """What `check` gathers, where the other commands stop at the first fault."""

    problems: list[Problem]
    errors: list[WheelkitError]
    # Members that are named like extension modules, but are of no format that is known.
    unread_modules: set[str]


def read_model(
    wheel: Wheel,
    settings: Settings,
    scratch: Path,
    progress: Progress,
    *,
    verify: bool = True,
    damage: Damage | None = None,
    filename: WheelName | None = None,
    options: Options | None = None,
    sibling: LoadModel | None = None,
    meanwhile: Callable[[LoadModel], None] | None = None,
) -> LoadModel:
    """`filename` and `options` take the place of the wheel's own name and of its platform's.

    `sibling` is the model of another build, whose work on equal Python files is shared. `meanwhile`
    gets a model that has no binaries yet, while other threads unpack those.
    """
    filename = filename or wheel.filename
    platform = platform_for(filename)
    options = options or settings.options_for(platform.name)

    # This model serves until the binaries are unpacked. The real one takes over its Python work.
    no_binaries = WheelView(wheel, filename, ())
    early = _model(no_binaries, platform, options, settings, Manifest(), sibling)

    def work_ahead() -> None:
        if verify and platform.format and requires_gpu_package(wheel):
            _study_python(early)
        if meanwhile:
            meanwhile(early)

    files = {}
    if platform.format or damage:
        with progress(f"Reading {wheel.path.name}", wheel.source.size) as advance:
            files = wheel.unpack(
                scratch,
                may_be_binary if platform.format else _no_member,
                jobs=options.jobs,
                verify=verify,
                progress=advance,
                problems=damage.problems if damage else None,
                meanwhile=work_ahead,
            )
    nodes = tuple(read_nodes(wheel, platform, files, damage.errors.append if damage else None))
    return_free_memory()
    platform = platform.part(Recogniser).refined(filename.platform_tags, nodes, options)
    nodes = tuple(platform.part(Recogniser).selected(nodes, options))
    manifest = _manifest_of(wheel, damage) if platform.format else Manifest()
    if damage:
        known = {node.member for node in nodes} | {error.file for error in damage.errors}
        damage.unread_modules.update(filter(has_module_suffix, files.keys() - known))
    return _model(WheelView(wheel, filename, nodes), platform, options, settings, manifest, early)


def read_parts(model: LoadModel, settings: Settings, scratch: Path) -> list[LoadModel]:
    """For a wheel that is tagged `any`, a model for each platform whose binaries it holds."""
    wheel = model.wheel
    if not wheel.filename.is_pure or platform_claiming(wheel, scratch) is None:
        return []
    files = wheel.unpack(scratch, may_be_binary, verify=False, problems=[])

    def readable_nodes(platform: Platform) -> list[Node]:
        return list(read_nodes(wheel, platform, files, lambda error: None))

    platforms = {}
    for node in readable_nodes(model.platform):
        if node.binary.needed:
            platform = platform_of(node.binary)
            platforms[platform.system, platform.arch] = platform
    parts = []
    for platform in platforms.values():
        # An architecture that wheelkit does not know goes by its number.
        if platform.arch.startswith("machine-"):
            continue
        nodes = tuple(node for node in readable_nodes(platform) if platform.runs(node.binary))
        view = WheelView(wheel, wheel.filename, nodes)
        options = settings.options_for(platform.name)
        parts.append(_model(view, platform, options, settings, Manifest()))
    return parts


def platform_claiming(wheel: Wheel, scratch: Path) -> Platform | None:
    """The first platform whose binaries a wheel holds, although it is tagged `any`."""
    for platform in every_platform():
        if platform.part(Recogniser).claims_pure(wheel, scratch):
            return platform
    return None


def describe(*models: LoadModel) -> tuple[BinaryReport, ...]:
    by_path: dict[str, BinaryReport] = {}
    for model in models:
        by_path |= {binary.path: binary for binary in model.graph.describe(gpu_code=True)}
    return tuple(by_path[path] for path in sorted(by_path))


def _study_python(model: LoadModel) -> None:
    """Starts on a GPU package's Python files while other threads unpack its binaries.

    The model has no binaries yet, so the answers are dropped. But the real model asks the same
    questions, and then finds nearly all the files that they lead to already read.
    """
    from wheelkit.lazy.demands import find_demands

    find_demands(model)
    model.code.openings()
    # The requirements are quick to parse, but the parser is slow to import.
    import_module("packaging.requirements")


def _no_member(name: str, head: bytes) -> bool:
    return False


def _manifest_of(wheel: Wheel, damage: Damage | None) -> Manifest:
    try:
        manifest = read_manifest(wheel)
    except BadWheelError as error:
        if damage is None:
            raise
        damage.errors.append(error)
        return Manifest()
    # Together with its companions, a split wheel lacks nothing.
    is_whole = wheel.is_joined
    return replace(manifest, companions=frozenset()) if is_whole else manifest


def _model(
    view: WheelView,
    platform: Platform,
    options: Options,
    settings: Settings,
    manifest: Manifest,
    like: LoadModel | None = None,
) -> LoadModel:
    catalog = settings.catalog.for_wheel((node.name for node in view.nodes), platform.format)
    return LoadModel(view, platform, Choices(options, catalog, manifest, platform.format), like)
