"""From an open wheel to its model. Every command starts here."""

from pathlib import Path
from typing import NamedTuple

from wheelkit.analysis import LoadModel
from wheelkit.analysis.changes import WheelView
from wheelkit.analysis.contents import may_be_binary, read_nodes
from wheelkit.analysis.library_options import Choices
from wheelkit.analysis.manifest import Manifest, read_manifest
from wheelkit.archive import Problem, Wheel, WheelName
from wheelkit.config import Options, Settings
from wheelkit.core.errors import BadWheelError, WheelkitError
from wheelkit.core.progress import Progress
from wheelkit.core.results import BinaryReport
from wheelkit.formats import has_module_suffix
from wheelkit.platforms import Unread, every_platform, platform_for, platform_of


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
) -> LoadModel:
    """`filename` and `options` take the place of the wheel's own name and of its platform's."""
    filename = filename or wheel.filename
    platform = platform_for(filename)
    options, files = options or settings.options_for(platform.name), {}
    if platform.is_passed_over(options):
        platform = Unread(filename.platform_tags, platform.python)
    if platform.format or damage:
        with progress(f"Reading {wheel.path.name}", wheel.source.size) as advance:
            files = wheel.unpack(
                scratch,
                may_be_binary if platform.format else lambda name, head: False,
                jobs=options.jobs,
                verify=verify,
                progress=advance,
                problems=damage and damage.problems,
            )
    nodes = tuple(read_nodes(wheel, platform, files, damage and damage.errors.append))
    platform = platform.refined(filename.platform_tags, nodes, options)
    nodes = tuple(platform.selected(nodes, options))
    manifest = Manifest()
    try:
        manifest = read_manifest(wheel) if platform.format else manifest
    except BadWheelError as error:
        if damage is None:
            raise
        damage.errors.append(error)
    if damage:
        known = {*(node.member for node in nodes), *(error.file for error in damage.errors)}
        damage.unread_modules.update(filter(has_module_suffix, files.keys() - known))
    catalog = settings.catalog.for_wheel((node.name for node in nodes), platform.format)
    choices = Choices(options, catalog, manifest, platform.format)
    return LoadModel(WheelView(wheel, filename, nodes), platform, choices)


def read_parts(model: LoadModel, settings: Settings, scratch: Path) -> list[LoadModel]:
    """For a wheel that is tagged `any`, a model for each platform whose binaries it holds."""
    wheel, parts = model.wheel, list[LoadModel]()
    if not wheel.filename.is_pure or not any(
        each.claims_pure(wheel, scratch) for each in every_platform()
    ):
        return parts
    files = wheel.unpack(scratch, may_be_binary, verify=False, problems=[])
    found = read_nodes(wheel, model.platform, files, lambda error: None)
    for platform in {
        (p.system, p.arch): p for p in (platform_of(n.binary) for n in found if n.binary.needed)
    }.values():
        options = settings.options_for(platform.name)
        if not (platform.arch.startswith("machine-") or platform.is_passed_over(options)):
            nodes = [
                n
                for n in read_nodes(wheel, platform, files, lambda error: None)
                if platform.runs(n.binary)
            ]
            catalog = settings.catalog.for_wheel((node.name for node in nodes), platform.format)
            choices = Choices(options, catalog, Manifest(), platform.format)
            parts.append(
                LoadModel(WheelView(wheel, wheel.filename, tuple(nodes)), platform, choices)
            )
    return parts


def describe(*models: LoadModel) -> tuple[BinaryReport, ...]:
    by_path = {each.path: each for model in models for each in model.graph.describe(gpu_code=True)}
    return tuple(by_path[path] for path in sorted(by_path))
