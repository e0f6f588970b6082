"""Libraries that another wheel ships: where a copy shows that, and where a claim looks wrong."""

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
    """Its folder under site-packages, if this file of the host is part of a requirement."""
    required = {canonicalize_name(each.name) for each in requirements_of(model).installed}
    for top in copy.parents[:-1] if required else ():
        is_named = canonicalize_name(top.name.removesuffix(".libs")) in required
        # A source checkout or a prefix such as /opt/lz4 has the name too.
        is_package = (top / "__init__.py").exists() or top.parent.name.endswith("-packages")
        path = copy.relative_to(top.parent).as_posix()
        records = (
            top.parent.glob("*.dist-info/RECORD") if top.parent.name.endswith("-packages") else ()
        )
        owners = (
            r for r in records if canonicalize_name(r.parent.name.partition("-")[0]) in required
        )
        is_known = shipped_in(top.name, copy.name) is not None
        if (is_named and (is_package or is_known)) or any(
            f"{path}," in r.read_text("utf-8", "replace") for r in owners
        ):
            return path.rpartition("/")[0]
    return None


def reason_to_leave(model: LoadModel, link: Link) -> str:
    """Why a wheel may do without a library that the host lacks, as a clause; empty if it cannot."""
    if supplier := requirements_of(model).supplier(link):
        return f"the requirement {supplier} evidently supplies it"
    graph = model.graph
    users = [each.importer for each in graph.links if each.name == link.name]
    entries = [e for e in graph.entries if not graph.closure([e]).keys().isdisjoint(users)]
    for entry in entries:
        is_asked = entry.is_module or entry.binary.executable or entry.source
        if is_asked or model.code.opens(entry.name) or breaks_import(model, entry):
            return ""
    return f"only the plugin {entries[0].member} needs it"


def objections(model: LoadModel) -> Iterator[Objection]:
    outside = [k for k in model.graph.links if not (k.provider or k.is_system or k.is_gpu)]
    provided = list(
        filter(
            model.choices.is_provided,
            [*outside, *filter(model.choices.providing_folder, model.graph.links)],
        )
    )
    if not provided:
        return
    known = {
        canonicalize_name(each.name).replace("-", "_")
        for each in requirements_of(model).by_text.values()
    }
    known |= {member.partition("/")[0].lower() for member in model.wheel.members}
    known |= {
        f.partition("/")[0] for f in model.catalog.pip_folders(model.platform.format, "", None)
    }
    known |= {each.framework for each in model.catalog.libraries if each.framework}
    known |= {
        requirements_of(model).shipped_folder(link).partition("/")[0] for link in provided
    } - {""}
    claims = {folder: link for link in provided for folder in _claimed(model, link)}
    for folder, link in claims.items():
        top = folder.partition("/")[0].removesuffix(".libs").lower()
        if not any(name.startswith(top) or top.startswith(name) for name in known) and (
            close := nearest(top, known)
        ):
            message = f"{link.name} is expected in {folder}, but no requirement is named like that."
            yield Objection(
                DOUBTFUL_PROVIDER,
                link.importer,
                message,
                f"Did you mean {close[0]}? Correct --provided-by.",
                link.name,
            )


def _claimed(model: LoadModel, link: Link) -> list[str]:
    if folder := model.choices.providing_folder(link):
        return [folder]
    site, folders = f"{model.platform.site}/", model.loader.own_folders([link.importer])
    return [each.removeprefix(site) for each in folders if each.startswith(site)]
