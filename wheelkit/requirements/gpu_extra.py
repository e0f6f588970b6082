"""Writes the GPU requirements: adds those that are missing, and moves some into an extra."""

from wheelkit.analysis import LoadModel, Objection, Step, Write
from wheelkit.archive import with_requirements
from wheelkit.catalog import Library
from wheelkit.core.results import Action
from wheelkit.requirements.declared import is_optional, requirements_of
from wheelkit.requirements.gpu_requirements import missing_requirements
from wheelkit.rules import GPU_REQUIREMENTS


def move_requirements(model: LoadModel) -> Step:
    extra, wheel, movable = model.options.gpu_extra, model.wheel, movable_requirements(model)
    # An eager library is needed by every user.
    added = [
        _in_extra(text, extra) if extra and all(link.is_lazy for link in links) else text
        for text, links in missing_requirements(model).items()
    ]
    moved = movable if extra else {}
    if added or moved:
        metadata = with_requirements(
            wheel.metadata,
            lambda text: _in_extra(text, extra) if extra and text in moved else text,
            extra,
            added,
        )
        yield Write(f"{wheel.dist_info}/METADATA", metadata.encode())
        yield from (
            Action(
                "require", text.partition(";")[0], f"[{extra}]" if "extra ==" in text else "always"
            )
            for text in added
        )
        yield from (Action("gpu-extra", name, f"[{extra}]") for name in moved.values())
    elif extra and not any(f'extra == "{extra}"' in text for text in wheel.requirements):
        yield Objection(
            GPU_REQUIREMENTS,
            None,
            f"No requirement only supplies lazy libraries, so there is no extra '{extra}'.",
            "List the GPU libraries' wheels as requirements; if plugins link them, pass"
            " --lazy-plugins.",
        )


def install_command(model: LoadModel, library: Library) -> str | None:
    """The extra keeps the project's version pins, which a bare distribution name would lose."""
    extra = model.options.gpu_extra
    stated = (
        (each for each in requirements_of(model).by_text.values() if not is_optional(each))
        if extra
        else ()
    )
    is_moved = any(library in model.catalog.supplied_by(each) for each in stated)
    is_added = any(
        link.library is library for links in missing_requirements(model).values() for link in links
    )
    project = model.wheel.filename.distribution.replace("_", "-")
    return f'pip install "{project}[{extra}]"' if extra and (is_moved or is_added) else None


def movable_requirements(model: LoadModel) -> dict[str, str]:
    """The distribution's name for each `Requires-Dist` that no eager import relies on."""
    if not any(link.library and link.proxy and not link.provider for link in model.graph.links):
        return {}
    return {
        text: each.name
        for text, each in requirements_of(model).by_text.items()
        if model.catalog.supplied_by(each) and not is_optional(each)
        if not requirements_of(model).needed_to_load(each)
    }


def _in_extra(text: str, extra: str) -> str:
    from packaging.markers import Marker
    from packaging.requirements import Requirement

    requirement = Requirement(text)
    condition = f"({requirement.marker}) and " if requirement.marker else ""
    requirement.marker = Marker(f'{condition}extra == "{extra}"')
    return str(requirement)
