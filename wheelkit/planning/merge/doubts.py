"""Warnings about a merge that can be made, but looks like a mistake."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations

from wheelkit.core.results import Finding
from wheelkit.core.wording import listed
from wheelkit.planning.merge.build import Build
from wheelkit.planning.merge.extras import Extras
from wheelkit.planning.merge.needs import Needs
from wheelkit.requirements.cuda_major import cuda_major_in
from wheelkit.rules import DOUBTFUL_MERGE


def doubts(
    builds: Sequence[Build], needs: Mapping[str, Needs], extras: Extras, split_off: Collection[str]
) -> Iterator[Finding]:
    """`split_off` has the labels of the builds that only their extras install."""
    for first, second in combinations(builds, 2):
        if _contents(first) == _contents(second):
            message = f"The builds {first.label} and {second.label} have exactly the same files."
            yield DOUBTFUL_MERGE.finding(None, message, "Check that each was built as you meant.")
    project = builds[0].wheel.filename.distribution
    for index, build in enumerate(builds):
        label = build.label
        yield from _about_cuda(label, needs[label])
        later = [other.label for other in builds[index + 1 :]]
        if needs[label].uses_gpu:
            if later and needs[label].is_always_met and label not in split_off:
                yield _always_chosen(label, later)
            continue
        if later:
            message = (
                f"The build {label} needs no GPU library, so it is chosen before {listed(later)}"
                " even on a machine with a GPU."
            )
            yield DOUBTFUL_MERGE.finding(None, message, f"Give {label} last.")
        if extras.moved[label]:
            message = (
                f"A plain `pip install {project}` will not bring {listed(extras.moved[label], 3)},"
                f" which the build {label} requires, because the other builds do not."
            )
            fix = f"Give all builds that requirement, or tell users to install {project}[{label}]."
            yield DOUBTFUL_MERGE.finding(None, message, fix)


def _always_chosen(label: str, later: Sequence[str]) -> Finding:
    message = (
        f"The build {label} is chosen before {listed(later)} even on a machine without a GPU,"
        " because it needs no driver or outside library that wheelkit can look for."
    )
    fix = f"Pass --split, so that only users who install the extra {label} get that build."
    return DOUBTFUL_MERGE.finding(None, message, fix)


def _about_cuda(label: str, needs: Needs) -> Iterator[Finding]:
    named = cuda_major_in(label)
    linked, compiled = needs.evidence.linked, needs.evidence.compiled
    if named and named != (linked or compiled or named):
        found = f"links CUDA {linked}" if linked else f"has GPU code from CUDA {compiled}"
        message = f"The build {label} {found}, though its label says {named}."
        yield DOUBTFUL_MERGE.finding(None, message, "Check which wheel has which label.")
    if needs.driver == "cuda" and not needs.cuda_major:
        message = (
            f"The build {label} may be chosen on a machine whose NVIDIA driver is too old for it,"
            " because nothing in the build shows which version of CUDA it needs."
        )
        yield DOUBTFUL_MERGE.finding(None, message, "Give it a label that says so, such as cu12.")


def _contents(build: Build) -> dict[str, str]:
    return {path: file.identity for path, file in build.files.items()}
