"""Writes the GPU requirements: adds those that are missing, and moves some into an extra."""

from wheelkit.analysis import LoadModel, Objection, Step, Write
from wheelkit.archive import with_requirements
from wheelkit.catalog import Library
from wheelkit.core.results import Action
from wheelkit.requirements.declared import is_optional, requirements_of
from wheelkit.requirements.gpu_requirements import missing_requirements
from wheelkit.rules import GPU_REQUIREMENTS


def move_requirements(model: LoadModel) -> Step:
    extra = model.options.gpu_extra
    wheel = model.wheel
    added = _requirements_to_add(model)
    moved = movable_requirements(model) if extra else {}
    if not added and not moved:
        if extra and not any(f'extra == "{extra}"' in text for text in wheel.requirements):
            yield _empty_extra(extra)
        return

    def rewrite(text: str) -> str:
        return _in_extra(text, extra) if extra and text in moved else text

    metadata = with_requirements(wheel.metadata, rewrite, extra, added)
    yield Write(f"{wheel.dist_info}/METADATA", metadata.encode())
    for text in added:
        when = f"[{extra}]" if "extra ==" in text else "always"
        yield Action("require", text.partition(";")[0], when)
    for name in moved.values():
        yield Action("gpu-extra", name, f"[{extra}]")


def _requirements_to_add(model: LoadModel) -> list[str]:
    extra = model.options.gpu_extra
    added = []
    for text, links in missing_requirements(model).items():
        # An eager library is needed by every user, so it cannot go into the extra.
        if extra and all(link.is_lazy for link in links):
            added.append(_in_extra(text, extra))
        else:
            added.append(text)
    return added


def _empty_extra(extra: str) -> Objection:
    message = f"No requirement can be made optional, so the wheel gets no extra '{extra}'."
    fix = (
        "List the GPU libraries' wheels as requirements; if plugins link them, pass --lazy-plugins."
    )
    return Objection(GPU_REQUIREMENTS, None, message, fix)


def install_command(model: LoadModel, library: Library) -> str | None:
    """The pip command that installs the library through the GPU extra, if the extra brings it.

    The extra keeps the project's version pins, which a bare distribution name would lose.
    """
    extra = model.options.gpu_extra
    is_added = _is_added(model, library)
    if not extra or not (is_added or _is_always_required(model, library)):
        return None
    project = model.wheel.filename.distribution.replace("_", "-")
    return f'pip install "{project}[{extra}]"'


def _is_added(model: LoadModel, library: Library) -> bool:
    """Whether this repair adds a requirement for the library."""
    for links in missing_requirements(model).values():
        if any(link.library is library for link in links):
            return True
    return False


def _is_always_required(model: LoadModel, library: Library) -> bool:
    for requirement in requirements_of(model).by_text.values():
        if not is_optional(requirement) and library in model.catalog.supplied_by(requirement):
            return True
    return False


def movable_requirements(model: LoadModel) -> dict[str, str]:
    """The GPU requirements that no eager link relies on, each with its distribution's name."""
    if not any(link.library and link.proxy and not link.provider for link in model.graph.links):
        return {}
    requirements = requirements_of(model)
    movable = {}
    for text, requirement in requirements.by_text.items():
        if not model.catalog.supplied_by(requirement) or is_optional(requirement):
            continue
        if not requirements.needed_to_load(requirement):
            movable[text] = requirement.name
    return movable


def _in_extra(text: str, extra: str) -> str:
    from packaging.markers import Marker
    from packaging.requirements import Requirement

    requirement = Requirement(text)
    condition = f"({requirement.marker}) and " if requirement.marker else ""
    requirement.marker = Marker(f'{condition}extra == "{extra}"')
    return str(requirement)
