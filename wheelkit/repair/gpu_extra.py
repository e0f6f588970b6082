"""Moves the requirements that only supply lazy libraries into an extra."""

from __future__ import annotations

from collections.abc import Collection

from wheelkit.archive import with_requirements
from wheelkit.catalog import Library
from wheelkit.core.results import Action
from wheelkit.core.wording import listed
from wheelkit.graph.model import Link
from wheelkit.graph.requirements import is_optional, parse_requirement, parsed_requirements
from wheelkit.repair.draft import Draft


def plan_gpu_extra(draft: Draft, lazy: Collection[Link]) -> None:
    extra, wheel = draft.options.gpu_extra, draft.wheel
    movable = _movable(draft, lazy)
    if extra is None:
        if movable:
            draft.report(
                "gpu-requirements",
                "note",
                None,
                f"No binary needs {listed(movable.values())} in order to load.",
                "To make those optional, pass --gpu-extra NAME.",
            )
    elif movable:
        metadata = with_requirements(
            wheel.metadata, lambda text: _in_extra(text, extra) if text in movable else text, extra
        )
        draft.write(f"{wheel.dist_info}/METADATA", metadata.encode())
        draft.actions += (Action("gpu-extra", name, f"[{extra}]") for name in movable.values())
    elif not any(f'extra == "{extra}"' in text for text in wheel.requirements):
        draft.report(
            "gpu-requirements",
            "warning",
            None,
            f"No requirement only supplies lazy libraries, so there is no extra '{extra}'.",
            "List the GPU libraries' wheels as requirements; if plugins link them, pass"
            " --lazy-plugins.",
        )


def install_command(draft: Draft, library: Library) -> str | None:
    """The extra keeps the project's version pins, which a bare distribution name would lose."""
    extra = draft.options.gpu_extra
    for requirement in parsed_requirements(draft.wheel) if extra else ():
        if not is_optional(requirement) and library in draft.catalog.supplied_by(requirement):
            project = draft.wheel.filename.distribution.replace("_", "-")
            return f'pip install "{project}[{extra}]"'
    return None


def _movable(draft: Draft, lazy: Collection[Link]) -> dict[str, str]:
    """The distribution's name for each `Requires-Dist` that no eager import relies on."""
    outside = [link for link in draft.graph.links if link.library and not link.provider]
    eager = {
        link.library.name for link in outside if link.library and not (link.is_lazy or link in lazy)
    }
    if not any(link.proxy or link in lazy for link in outside):
        return {}
    movable = {}
    for text in draft.wheel.requirements:
        requirement = parse_requirement(text)
        if requirement is None or is_optional(requirement):
            continue
        supplied = {library.name for library in draft.catalog.supplied_by(requirement)}
        if supplied and not supplied & eager:
            movable[text] = requirement.name
    return movable


def _in_extra(text: str, extra: str) -> str:
    from packaging.markers import Marker
    from packaging.requirements import Requirement

    requirement = Requirement(text)
    condition = f"({requirement.marker}) and " if requirement.marker else ""
    requirement.marker = Marker(f'{condition}extra == "{extra}"')
    return str(requirement)
