"""Decides which linked libraries are to be bundled, and which stay outside the wheel.

A link's placement is the option that applies to it among --vendor, --exclude and --provided-by. The
kinds of library, such as "promised", are explained at `Kind` in `analysis.nodes`.
"""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import filterfalse
from pathlib import Path

from wheelkit.analysis import Leave, Link, LoadModel, Objection
from wheelkit.analysis.library_options import Precision
from wheelkit.core.wording import listed
from wheelkit.formats import read_binary
from wheelkit.host.rules import HostRules
from wheelkit.planning.bundle.copies import Copies
from wheelkit.requirements.declared import requirements_of
from wheelkit.requirements.providers import reason_to_leave, requirements_folder
from wheelkit.rules import LEFT_EXTERNAL
from wheelkit.stages.bundling import BundlingRules


def is_wanted(copies: Copies, link: Link) -> bool:
    """Whether the linked library should be bundled, and is not yet."""
    model = copies.model
    if link.provider or link.proxy:
        return False
    if link.is_driver or link.kind in ("foundation", "foreign-libc"):
        return False
    placement = model.choices.placement(link)
    if link.is_gpu and link.importer.source and model.choices.vendor_of(link):
        return not model.choices.is_provided(link, Precision.ALL_GPU)
    if placement:
        return placement.option == "vendor" and (placement.is_named or not link.is_system)
    return _is_wanted_by_default(copies, link)


def _is_wanted_by_default(copies: Copies, link: Link) -> bool:
    model = copies.model
    if link.kind == "redistributable":
        # msvcp140.dll has a delay import that only Windows XP follows.
        return not (link.needed.delayed and model.loader.classify(link.importer.name) == link.kind)
    if not link.is_system:
        return not model.choices.is_left_outside(link)
    if link.kind == "namesake" and link.library is None:
        return _has_private_copy(copies, link)
    if link.kind == "promised":
        return not model.platform.part(BundlingRules).tag_promises(model, link.name)
    return False


def _has_private_copy(copies: Copies, link: Link) -> bool:
    """Whether the library is in a folder of `--add-path`, or beside its bundled importer."""
    folders = list(copies.host.add_path)
    if link.importer.source:
        folders.append(link.importer.source.path.parent)
    private = filterfalse(copies.model.platform.part(HostRules).is_system_folder, folders)
    return bool(copies.host.search(link.name, private).found)


def left_outside(model: LoadModel, link: Link, copy: Path | None) -> Iterator[Leave | Objection]:
    """Leaves a wanted library outside after all, or yields nothing if it is to be bundled.

    `copy` is the host's copy, if there is one. The library stays outside if, for one, --exclude
    matches that path or the file belongs to a package that the wheel requires.
    """
    if model.choices.placement(link):
        return
    if copy is not None:
        pattern = _excluding_pattern(model, copy)
        if pattern is not None:
            yield Leave(link.name, pattern=pattern)
            return
        if folder := requirements_folder(model, copy):
            yield from _left_to_requirement(model, link, copy, folder)
            return
    if reason := model.platform.part(BundlingRules).must_stay_outside(model, link.name):
        yield from _left_for_reason(model, link, "", reason)
    elif copy is None and not link.needed.delayed:
        folder = requirements_of(model).shipped_folder(link)
        if reason := reason_to_leave(model, link):
            yield from _left_for_reason(model, link, folder, reason)


def _excluding_pattern(model: LoadModel, copy: Path) -> str | None:
    """Returns the first pattern of `--exclude` that matches the path of the host's copy."""
    key = model.platform.key
    spellings = (copy.as_posix(), copy.resolve().as_posix())
    for pattern in model.options.exclude:
        glob = key(pattern.replace("\\", "/"))
        for path in spellings:
            if fnmatchcase(key(path), glob) or model.choices.is_part_of(pattern, path):
                return pattern
    return None


def _left_to_requirement(
    model: LoadModel, link: Link, copy: Path, folder: str
) -> Iterator[Leave | Objection]:
    yield Leave(link.name, folder)
    message = f"{link.name} is not bundled, since a requirement ships it in {folder}."
    fix = f"Pin that requirement to the release that you built with, or pass --vendor {link.name}."
    yield Objection(LEFT_EXTERNAL, link.importer, message, fix, link.name, "note")
    if gpu := _eager_gpu_libraries(model, link.name, copy):
        message = f"{link.name}, which a requirement ships, does not load without {listed(gpu)}."
        fix = "Repair that requirement's wheel too."
        yield Objection(LEFT_EXTERNAL, link.importer, message, fix, link.name, "warning")


def _eager_gpu_libraries(model: LoadModel, name: str, copy: Path) -> list[str]:
    binary = read_binary(name, copy)
    if binary is None:
        return []
    names = []
    for needed in binary.needed:
        entry = model.catalog.entry(needed.name, model.platform.format)
        if entry and entry.gpu and not needed.delayed:
            names.append(needed.name)
    return names


def _left_for_reason(
    model: LoadModel, link: Link, folder: str, reason: str
) -> Iterator[Leave | Objection]:
    is_presumed = not folder and requirements_of(model).supplier(link) is not None
    yield Leave(link.name, folder, is_presumed=is_presumed)
    # One objection is enough, however many files link the library.
    first_link = next(other for other in model.graph.links if other.name == link.name)
    if link is not first_link:
        return
    message = f"{link.name} is not bundled, since {reason}."
    fix = f"Accept that with --exclude {link.name}, or bundle it with --vendor and --add-path."
    if is_presumed:
        fix += " If it links GPU libraries, the requirement's wheel must be repaired too."
    yield Objection(LEFT_EXTERNAL, link.importer, message, fix, link.name)
