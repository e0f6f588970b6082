"""The CUDA major that a wheel was built for."""

from __future__ import annotations

import re
from collections.abc import Iterable

from wheelkit.graph.model import Link
from wheelkit.graph.requirements import parsed_requirements
from wheelkit.repair.draft import Draft

# cupy_cuda12x, cumm_cu126, faiss_gpu_cu12
_IN_PROJECT_NAME = re.compile(r"(?:^|_)cu(?:da)?(1\d)(?:\d|x)?(?:_|$)")


def _only(majors: Iterable[int | None]) -> int | None:
    distinct = set(majors) - {None}
    return distinct.pop() if len(distinct) == 1 else None


def wheel_cuda_major(draft: Draft) -> int | None:
    requirements = parsed_requirements(draft.wheel)
    in_name = _IN_PROJECT_NAME.search(draft.wheel.filename.distribution.lower())
    return (
        _only(link.cuda_major for link in draft.graph.links)
        or _only(map(draft.catalog.cuda_major_of_requirement, requirements))
        or (int(in_name[1]) if in_name else None)
    )


def link_cuda_major(draft: Draft, link: Link, wheel_major: int | None) -> int | None:
    """The nearest evidence wins, since one wheel can hold builds for several majors."""
    return (
        link.cuda_major
        or draft.options.cuda_major
        or _only(other.cuda_major for other in link.importer.links)
        or wheel_major
    )
