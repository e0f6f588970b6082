"""`--split`: which files leave the main wheel, and under which names."""

import posixpath
from collections.abc import Sequence
from functools import partial

from wheelkit.analysis import Bind, LoadModel, Move, Node, Objection, Step
from wheelkit.analysis.changes import Remove
from wheelkit.analysis.naming import is_only_linked
from wheelkit.archive import Wheel
from wheelkit.core.errors import RefusedError
from wheelkit.core.wording import in_megabytes
from wheelkit.planning.bundle.naming import rename_links
from wheelkit.planning.plan import Plan
from wheelkit.rules import SPLIT_WHEEL

# For a wheel's metadata and ZIP records, and for importers that grow as they are edited.
_MARGIN, _PER_MEMBER = 8 << 10, 1 << 10


def plan_split(model: LoadModel, limit: int) -> tuple[Plan, list[str]]:
    """The whole wheel, with the members that are to leave it."""
    leaving = _leaving(model, limit)
    relink = model.platform.reach if model.platform.links_by_path else rename_links
    plan = Plan(model).then(partial(_rename, leaving), relink)
    return plan, [plan.model.graph.by_key[node.key].member for node in leaving]


def _leaving(model: LoadModel, limit: int) -> list[Node]:
    """The largest first, but libraries before modules, which cannot be renamed."""
    wheel, leaving = model.wheel, []
    for member in wheel.members.values():
        _require_room(wheel, member.name, limit)
    excess = wheel.source.size + _MARGIN - limit
    weights = {node: wheel.members[node.member].compressed_size for node in model.graph.nodes}
    libraries = sum(size for node, size in weights.items() if not node.is_module)
    spares_modules = libraries >= excess
    for node in sorted(weights, key=lambda n: (n.is_module and spares_modules, -weights[n])):
        if excess > 0 and model.platform.in_site(node.location):
            leaving.append(node)
            excess -= weights[node] - _PER_MEMBER
    if excess > 0:
        raise RefusedError(
            f"Even without its libraries, {wheel.path.name} would have"
            f" {in_megabytes(limit + excess)}, and the limit is {in_megabytes(limit)}.",
            "Raise --split, or ship its data in another way. See `wheelkit show --sizes`.",
        )
    return leaving


def _require_room(wheel: Wheel, member: str, limit: int) -> None:
    if (size := wheel.members[member].compressed_size) + _MARGIN > limit:
        raise RefusedError(
            f"{member} alone takes {in_megabytes(size)} in a wheel, so no split fits"
            f" {in_megabytes(limit)}.",
            "See `wheelkit show --sizes` for what would shrink it.",
        )


def _rename(leaving: Sequence[Node], model: LoadModel) -> Step:
    """pip installs a new companion before it removes the old main wheel, with all of its files.

    So a file gets a name that no other release has, in the same folder.
    """
    tag = model.release_mark
    for node in leaving:
        links = [link for link in model.graph.links if link.provider is node]
        is_plain = links and not any(link.is_lazy or link.needed.forwards for link in links)
        if is_plain and is_only_linked(model, node):
            stem, dot, rest = node.name.partition(".")
            name = f"{stem}-{tag}{dot}{rest}"
            member = posixpath.join(posixpath.dirname(node.member), name)
            yield from (Move(node, member, f"{node.folder}/{name}"), Remove(node.member))
            yield from (Bind(link, node) for link in links)
        else:
            message = (
                f"{node.member} moves to a companion under its own name, so `pip install --upgrade`"
                " loses it if another distribution held it before."
            )
            fix = "Tell those who upgrade from such a release to use --force-reinstall, or uv."
            yield Objection(SPLIT_WHEEL, node, message, fix, severity="warning")


def packed(wheel: Wheel, members: Sequence[str], limit: int) -> list[list[str]]:
    """First fit, the largest first."""
    parts: list[list[str]] = []

    def weight(names: Sequence[str]) -> int:
        return sum(wheel.members[name].compressed_size + _PER_MEMBER for name in names)

    for member in sorted(members, key=lambda name: -weight([name])):
        _require_room(wheel, member, limit)
        part = next((each for each in parts if weight([*each, member]) + _MARGIN <= limit), None)
        if part is None:
            parts.append(part := [])
        part.append(member)
    return parts
