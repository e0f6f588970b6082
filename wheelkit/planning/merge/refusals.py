"""What keeps repaired builds from being merged."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from wheelkit.core.results import Finding, Severity
from wheelkit.planning.merge.build import Build, folders_of, is_within
from wheelkit.planning.merge.dist_info import entry_points_of
from wheelkit.planning.merge.layout import Comparison, Layout, is_fixed, names_of_packages
from wheelkit.planning.merge.roles import Roles
from wheelkit.pysource.facts import names_folder
from wheelkit.rules import BUILDS_DISAGREE, CANNOT_FOLLOW

_MAKE_EQUAL = "Make the file equal in all builds, or move it into a package of your own."


def of_builds(comparison: Comparison) -> Iterator[Finding]:
    """Refuses what no layout can help with."""
    all_roles = comparison.all_roles
    if unrelated := list(_other_packages(all_roles)):
        yield from unrelated
        return
    builds = [roles.build for roles in all_roles]
    if any(entry_points_of(build) != entry_points_of(builds[0]) for build in builds):
        member = f"{builds[0].wheel.dist_info}/entry_points.txt"
        message = (
            "entry_points.txt differs between the builds, and cannot follow the choice of build,"
            " because it is read without importing the package."
        )
        yield CANNOT_FOLLOW.finding(member, message, "Give all builds the same entry points.")
    for roles in all_roles:
        for path in comparison.differing(roles.build):
            if reason := _why_it_cannot_follow(roles, path):
                message = (
                    f"{path} is not the same in all builds, and cannot follow the choice of build,"
                    f" because {reason}."
                )
                yield CANNOT_FOLLOW.finding(path, message, _MAKE_EQUAL)


def _other_packages(all_roles: Sequence[Roles]) -> Iterator[Finding]:
    for first, second in combinations(all_roles, 2):
        one, other = _own_roots(first), _own_roots(second)
        nested = [
            max(left, right)
            for left in one
            for right in other
            if left != right and (is_within(left, right) or is_within(right, left))
        ]
        labels = f"{first.build.label} and {second.build.label}"
        if nested:
            cause = f"only one of them has an __init__.py above {nested[0]}"
        elif one.isdisjoint(other):
            cause = "they have no package or module in common"
        else:
            continue
        message = f"The builds {labels} cannot be merged, because {cause}."
        yield BUILDS_DISAGREE.finding(None, message, "Merge only builds of one package.")
        return


def _own_roots(roles: Roles) -> set[str]:
    files = roles.modules.files
    return {
        root for root in roles.modules.roots if not roles.build.generated.issuperset(files[root])
    }


def _why_it_cannot_follow(roles: Roles, path: str) -> str:
    build = roles.build
    if not build.is_in_site(path):
        return "it is installed outside site-packages"
    if is_fixed(roles, path):
        return "Python runs it before any package of the wheel is imported"
    if roles.modules.root_of(path) is not None:
        return ""
    node = build.nodes.get(path)
    if node and (node.is_made_by_wheelkit or node not in build.model.graph.entries):
        return ""
    if init := _shared_init_above(build, path):
        return (
            f"{init} declares a namespace package, which other distributions may install too, so"
            " wheelkit cannot add the line that chooses the build to it"
        )
    top = path.partition("/")[0]
    is_named = any(names_folder(source, top) for source in build.sources.values())
    if is_named or top.endswith(".libs"):
        return ""
    return "it lies outside the wheel's packages, and their code does not name it"


def _shared_init_above(build: Build, path: str) -> str | None:
    """For a file outside the wheel's own packages, the `__init__.py` of a namespace around it."""
    inits = (f"{folder}/__init__.py" for folder in sorted(folders_of([path])))
    return next((init for init in inits if init in build.sources), None)


def of_layout(all_roles: Sequence[Roles], layout: Layout) -> Iterator[Finding]:
    for roles in all_roles:
        build = roles.build
        placement = layout.by_label[build.label]
        yield from _left_behind(build, placement.stored)
        yield from _ambiguous_roots(roles, placement.stored)
        if "" in placement.mirrors:
            yield from _lost_lazy_libraries(build)


def misled_code(all_roles: Sequence[Roles], layout: Layout) -> Iterator[Finding]:
    """Reports code whose paths seem not to hold in this layout. A waiver can lift such an error."""
    for roles in all_roles:
        mirrors = layout.by_label[roles.build.label].mirrors
        if not mirrors:
            continue
        if "" in mirrors:
            paths, sought = roles.clues.leaving(), "another distribution's files"
        else:
            paths = roles.clues.returning_by_name(names_of_packages(all_roles))
            sought = "its own package by that package's name"
        for path in paths:
            message = (
                f"{path} seems to look in site-packages for {sought}, starting from `__file__`."
                f" That may fail, because {layout.cause} differs, so each build gets its own"
                " folder."
            )
            fix = (
                "Have the code find that folder with importlib.util.find_spec. If it does no such"
                f" thing, pass --ignore {CANNOT_FOLLOW.id}:{path}."
            )
            severity: Severity = "error" if roles.clues.runs_at_import([path]) else "warning"
            yield CANNOT_FOLLOW.finding(path, message, fix, severity=severity)


def _left_behind(build: Build, stored: Mapping[str, str]) -> Iterator[Finding]:
    """A binary outside site-packages cannot be led to a place that depends on the build."""
    for link, target in build.loaded_links():
        importer, library = build.path_of(link.importer.member), build.path_of(target.member)
        if not build.is_in_site(importer) and stored[library] != library:
            message = (
                f"{library} cannot follow the choice of build, because {importer} links it, and"
                " runs without importing the package."
            )
            yield CANNOT_FOLLOW.finding(library, message, f"Move {importer} into the package.")


def _ambiguous_roots(roles: Roles, stored: Mapping[str, str]) -> Iterator[Finding]:
    for root in roles.modules.roots:
        compiled = [path for path in roles.modules.files[root] if not path.endswith(".py")]
        if len(compiled) > 1 and stored[compiled[0]] != compiled[0]:
            message = (
                f"{compiled[0]} cannot follow the choice of build, because it lies outside any"
                f" package, and {posixpath.basename(compiled[1])} is the same module."
            )
            yield CANNOT_FOLLOW.finding(compiled[0], message, "Build a wheel for each Python.")


def _lost_lazy_libraries(build: Build) -> Iterator[Finding]:
    """A proxy cannot be edited, so from a deeper folder it finds only what it seeks on sys.path."""
    model = build.model
    for link in model.graph.links:
        if not link.proxy or link.provider or model.choices.providing_folder(link):
            continue
        library = link.library
        is_beside_site = library is not None and library.family == "oneapi"
        folders = model.loader.own_folders([link.importer])
        tops = {path.partition("/")[0] for path in build.files}
        in_site = [
            f.removeprefix(f"{model.platform.site}/") for f in folders if model.platform.in_site(f)
        ]
        has_own_way = any(folder.partition("/")[0] not in tops for folder in in_site)
        if is_beside_site or (
            has_own_way and not (library and (library.distributions or library.driver))
        ):
            message = (
                f"{link.importer.member} cannot follow the choice of build, because it would no"
                f" longer find {link.name} from the build's own folder."
            )
            fix = f"Pass --eager {link.name}, or name the library's folder with --provided-by."
            yield CANNOT_FOLLOW.finding(link.importer.member, message, fix)
