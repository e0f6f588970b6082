"""Libraries that another wheel ships.

It tells whether a file on the build machine belongs to a requirement, and whether a folder given to
`--provided-by` looks misspelt.
"""

from collections.abc import Iterator
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelkit.analysis.grading import breaks_import
from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.nodes import Link, Objection
from wheelkit.catalog.suppliers import shipped_in
from wheelkit.core.wording import nearest
from wheelkit.requirements.declared import requirements_of
from wheelkit.rules import DOUBTFUL_PROVIDER


def requirements_folder(model: LoadModel, copy: Path) -> str | None:
    """The folder under site-packages of a file of the host, if it is part of a requirement."""
    required = requirements_of(model).installed_names
    if not required:
        return None
    for top in copy.parents[:-1]:
        path = copy.relative_to(top.parent).as_posix()
        if _is_required_package(top, copy.name, required) or _is_recorded(
            top.parent, path, required
        ):
            return path.rpartition("/")[0]
    return None


def _is_required_package(folder: Path, library: str, required: set[str]) -> bool:
    if canonicalize_name(folder.name.removesuffix(".libs")) not in required:
        return False
    # A source checkout or a prefix such as /opt/lz4 has the name too.
    is_package = (folder / "__init__.py").exists() or _is_site_packages(folder.parent)
    return is_package or shipped_in(folder.name, library) is not None


def _is_recorded(site: Path, path: str, required: set[str]) -> bool:
    """Whether a required distribution that is installed in `site` lists the path in its RECORD."""
    if not _is_site_packages(site):
        return False
    for record in site.glob("*.dist-info/RECORD"):
        owner = canonicalize_name(record.parent.name.partition("-")[0])
        if owner in required and f"{path}," in record.read_text("utf-8", "replace"):
            return True
    return False


def _is_site_packages(folder: Path) -> bool:
    return folder.name.endswith("-packages")


def reason_to_leave(model: LoadModel, link: Link) -> str:
    """Why a wheel may do without a library that the host lacks, as a clause; empty if it cannot."""
    if supplier := requirements_of(model).supplier(link):
        return f"the requirement {supplier} evidently supplies it"
    graph = model.graph
    users = {other.importer for other in graph.links if other.name == link.name}
    entries = [entry for entry in graph.entries if not users.isdisjoint(graph.closure([entry]))]
    for entry in entries:
        is_asked = entry.is_module or entry.binary.executable or entry.source
        if is_asked or model.code.opens(entry.name) or breaks_import(model, entry):
            return ""
    return f"only the plugin {entries[0].member} needs it"


def objections(model: LoadModel) -> Iterator[Objection]:
    """Objects where the folder of a provided library looks like a misspelt requirement."""
    provided = _provided_links(model)
    if not provided:
        return
    known = _known_top_folders(model, provided)
    claims = {}
    for link in provided:
        for folder in _claimed(model, link):
            claims[folder] = link
    for folder, link in claims.items():
        top = _top_of(folder).removesuffix(".libs").lower()
        if any(name.startswith(top) or top.startswith(name) for name in known):
            continue
        if close := nearest(top, known):
            message = f"{link.name} is expected in {folder}, but no requirement is named like that."
            fix = f"Did you mean {close[0]}? Correct --provided-by."
            yield Objection(DOUBTFUL_PROVIDER, link.importer, message, fix, link.name)


def _provided_links(model: LoadModel) -> list[Link]:
    links = model.graph.links
    outside = [link for link in links if not (link.provider or link.is_system or link.is_gpu)]
    with_folder = [link for link in links if model.choices.providing_folder(link)]
    return [link for link in outside + with_folder if model.choices.is_provided(link)]


def _known_top_folders(model: LoadModel, provided: list[Link]) -> set[str]:
    """The folders of site-packages that the requirements, the wheel and the catalog account for."""
    requirements = requirements_of(model)
    known = set()
    for requirement in requirements.by_text.values():
        known.add(canonicalize_name(requirement.name).replace("-", "_"))
    for member in model.wheel.members:
        known.add(_top_of(member).lower())
    for folder in model.catalog.pip_folders(model.platform.format, "", None):
        known.add(_top_of(folder))
    for library in model.catalog.libraries:
        if library.framework:
            known.add(library.framework)
    for link in provided:
        if top := _top_of(requirements.shipped_folder(link)):
            known.add(top)
    return known


def _top_of(path: str) -> str:
    return path.partition("/")[0]


def _claimed(model: LoadModel, link: Link) -> list[str]:
    """The folders under site-packages in which an option or the importer expects the library."""
    if named := model.choices.providing_folder(link):
        return [named]
    site = f"{model.platform.site}/"
    folders = model.loader.own_folders([link.importer])
    return [folder.removeprefix(site) for folder in folders if folder.startswith(site)]
