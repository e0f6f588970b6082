"""Decides where each file of each build is stored in the merged wheel.

No file that differs stays where another build would find it. There are three layouts, and the
first that suits the builds is used:

1. In place. A module that differs gets a hidden name in its own folder, and a linked library
   another folder. Every equal file is stored once. It is only for code that lists no folder.
2. Mirrors beside the packages. Each build gets a "mirror" of each package that differs, such as
   pkg.build-cu12/, and `__file__` leads there. A mirror has no file of another build, and all that
   may be opened by path, so only modules and linked libraries are still stored once.
3. One mirror of all site-packages, such as pkg.builds/cu12/. It serves code that climbs out of its
   package and returns by name, and files outside any package. Paths to other distributions are
   longer from there, so run paths have to be extended.
"""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from wheelkit.planning.merge.build import Build, folders_of, is_within
from wheelkit.planning.merge.modules import stem_of
from wheelkit.planning.merge.roles import Role, Roles, has_hashed_name

# Tools read these without importing the package, so an equal one stays in its usual place too.
_FOR_TOOLS = (".pyi", ".pxd", "/py.typed")
_WHEELKITS_MODULES = "__wheelkit"


class Placement(NamedTuple):
    """Where one build's files go."""

    # The build's folder for each folder that it has a mirror of. "" is all of site-packages.
    mirrors: Mapping[str, str]
    # The path in the merged wheel of each file, by the path that it had.
    stored: Mapping[str, str]
    # The files that lie in a mirror, and have a second copy in their usual place.
    kept_for_tools: Collection[str]
    # The files whose stored paths have the build's tag, so that no other build uses them.
    tagged: Collection[str]

    def seen_at(self, path: str) -> str:
        """The path at which the build's Python code sees a file or a folder."""
        for folder, mirror in self.mirrors.items():
            if is_within(path, folder):
                return posixpath.normpath(f"{mirror}/{path[len(folder) :]}")
        return path


class Layout(NamedTuple):
    by_label: Mapping[str, Placement]
    # The file that differs and may be reached by its path, if there are mirrors because of one.
    cause: str


class Comparison:
    """Which files are equal in all the builds.

    Files are compared by their "home". That is their path, except that a folder of bundled
    libraries takes the merged wheel's name.
    """

    def __init__(self, all_roles: Sequence[Roles]) -> None:
        self.all_roles = all_roles
        self.homes = {roles.build.label: self._homes_of(roles) for roles in all_roles}
        # Whether some build's code lists folders, and so could see what the others have there.
        self.may_be_listed = any(roles.clues.lists_folders for roles in all_roles)
        self._identities: dict[str, list[str]] = defaultdict(list)
        for roles in all_roles:
            for path, file in roles.build.files.items():
                self._identities[self.homes[roles.build.label][path]].append(file.identity)

    def is_equal(self, home: str) -> bool:
        return len(self._identities[home]) == len(self.all_roles) and self.has_one_content(home)

    def has_one_content(self, home: str) -> bool:
        return len(set(self._identities[home])) == 1

    def differing(self, build: Build) -> list[str]:
        return [path for path, home in self.homes[build.label].items() if not self.is_equal(home)]

    def _homes_of(self, roles: Roles) -> dict[str, str]:
        build = roles.build
        homes = {path: path for path in build.files}
        new_folder = posixpath.basename(build.model.libs_folder)
        for folder in {path.partition("/")[0] for path in build.nodes}:
            if not folder.endswith(".libs") or self._is_in_every_build(folder):
                continue
            moves = {p: new_folder + p[len(folder) :] for p in build.files if is_within(p, folder)}
            is_free = set(homes.values()).isdisjoint(moves.values())
            if is_free and all(roles.of(path) is Role.LINKED for path in moves):
                homes.update(moves)
        return homes

    def _is_in_every_build(self, folder: str) -> bool:
        builds = (roles.build for roles in self.all_roles)
        return all(any(is_within(path, folder) for path in build.files) for build in builds)


def lay_out(comparison: Comparison, tags: Mapping[str, str], *, is_split: bool) -> Layout:
    """`tags` has the word that each build's own paths hold, by its label."""
    in_place = _Attempt(comparison, (), tags, is_split)
    cause = in_place.obstacle()
    if cause is None:
        return Layout(in_place.placements(), "")
    if _can_mirror_beside(comparison.all_roles):
        for packages in (_differing_packages(comparison), packages_of(comparison.all_roles)):
            beside = _Attempt(comparison, packages, tags, is_split)
            if beside.obstacle() is None:
                return Layout(beside.placements(), cause)
    return Layout(_Attempt(comparison, [""], tags, is_split).placements(), cause)


def packages_of(all_roles: Sequence[Roles]) -> list[str]:
    """The folders of the outermost packages of all the builds."""
    packages: set[str] = set()
    for roles in all_roles:
        packages.update(root for root, is_package in roles.modules.roots.items() if is_package)
    return sorted(packages)


def _differing_packages(comparison: Comparison) -> list[str]:
    """Those of the outermost packages that are not the same in all the builds."""
    differing: set[str] = set()
    for roles in comparison.all_roles:
        differing.update(comparison.differing(roles.build))
    folders = folders_of(differing)
    return [package for package in packages_of(comparison.all_roles) if package in folders]


def names_of_packages(all_roles: Sequence[Roles]) -> set[str]:
    """The names in a path from site-packages to an outermost package."""
    return {name for package in packages_of(all_roles) for name in package.split("/")}


def _can_mirror_beside(all_roles: Sequence[Roles]) -> bool:
    """Whether no code reaches a package's folder by its name, which such a mirror does not have."""
    names = names_of_packages(all_roles)
    for roles in all_roles:
        build, clues = roles.build, roles.clues
        for root, is_package in roles.modules.roots.items():
            if not is_package and roles.modules.files[root][0] not in build.generated:
                return False
        returning = clues.returning_by_name(names)
        if not returning:
            continue
        # Where code does both, that which runs at import counts for more.
        if clues.runs_at_import(returning) or not clues.runs_at_import(clues.leaving()):
            return False
    return True


class _Attempt:
    """The layout in which these folders have mirrors."""

    def __init__(
        self,
        comparison: Comparison,
        mirrored: Collection[str],
        tags: Mapping[str, str],
        is_split: bool,
    ) -> None:
        self._comparison = comparison
        self._mirrored = mirrored
        self._tags = tags
        self._is_split = is_split
        # The homes of the files that each build has a copy of, or that only some builds have.
        self._own: set[str] = set()
        for roles in comparison.all_roles:
            homes = self._homes(roles)
            self._own.update(homes[path] for path in homes if self._cannot_be_shared(roles, path))
        # A binary is led to a library that has moved by an edit, which differs for each build.
        while importers := set(self._shared_importers_of_moved()):
            self._own |= importers

    def obstacle(self) -> str | None:
        """A file that this layout has no place for, if there is one."""
        for roles in self._comparison.all_roles:
            own = [path for path, home in self._homes(roles).items() if home in self._own]
            homeless = [path for path in own if self._own_path(roles, path) is None]
            if homeless:
                # A Python file is the least telling example.
                return min(homeless, key=lambda path: (path.endswith(".py"), path))
            if library := self._parted_from_proxy(roles):
                return library
        return None

    def placements(self) -> dict[str, Placement]:
        return {roles.build.label: self._placement(roles) for roles in self._comparison.all_roles}

    def _placement(self, roles: Roles) -> Placement:
        stored = {path: self._stored(roles, path) for path in roles.build.files}
        homes = self._homes(roles)
        tagged = {path for path in stored if stored[path] != homes[path]}
        equal = [path for path in tagged if self._comparison.is_equal(homes[path])]
        for_tools = [path for path in equal if _is_for_tools(roles, path)]
        return Placement(self._mirrors(roles.build), stored, for_tools, tagged)

    def _stored(self, roles: Roles, path: str) -> str:
        home = self._homes(roles)[path]
        return (self._own_path(roles, path) or home) if home in self._own else home

    def _homes(self, roles: Roles) -> Mapping[str, str]:
        return self._comparison.homes[roles.build.label]

    def _mirrors(self, build: Build) -> dict[str, str]:
        tag = self._tags[build.label]
        return {
            folder: f"{folder}.build-{tag}" if folder else self._folder_of(build)
            for folder in self._mirrored
        }

    def _folder_of(self, build: Build) -> str:
        return f"{build.wheel.filename.distribution}.builds/{self._tags[build.label]}"

    def _mirrored_folder(self, path: str) -> str | None:
        return next((folder for folder in self._mirrored if is_within(path, folder)), None)

    def _cannot_be_shared(self, roles: Roles, path: str) -> bool:
        if is_fixed(roles, path):
            return False
        # The modules that a repair adds name other files by their paths.
        if path in roles.build.generated or not self._comparison.is_equal(self._homes(roles)[path]):
            return True
        return self._mirrored_folder(path) is not None and not roles.works_outside_mirror(path)

    def _shared_importers_of_moved(self) -> Iterator[str]:
        for roles in self._comparison.all_roles:
            build, homes = roles.build, self._homes(roles)
            for link, target in build.loaded_links():
                importer = build.path_of(link.importer.member)
                library = build.path_of(target.member)
                has_moved = self._stored(roles, library) != homes[library]
                if has_moved and homes[importer] not in self._own and build.is_in_site(importer):
                    yield homes[importer]

    def _own_path(self, roles: Roles, path: str) -> str | None:
        """Where a file that is not shared goes, or None if it has no place in this layout."""
        build = roles.build
        folder = self._mirrored_folder(path)
        if folder is not None:
            return posixpath.normpath(f"{self._mirrors(build)[folder]}/{path[len(folder) :]}")
        if self._mirrored and _is_in_package(roles, path):
            # Its package needs a mirror too.
            return None
        role = roles.of(path)
        if role is Role.IMPORTED:
            return self._renamed(roles, path)
        if role is not Role.OPENED and self._can_stay(roles, path):
            return self._homes(roles)[path]
        return f"{self._folder_of(build)}/{path}" if role is Role.LINKED else None

    def _renamed(self, roles: Roles, path: str) -> str | None:
        """A name for a module beside the other builds' copies, or None if they may be noticed."""
        tag = self._tags[roles.build.label]
        folder, name = posixpath.split(path)
        if path.startswith(_WHEELKITS_MODULES):
            # No package looks for these, and with its suffix the file keeps its cached bytecode.
            return posixpath.join(folder, name.replace(".", f".build-{tag}.", 1))
        is_named = roles.clues.names_in_path(stem_of(path))
        if is_named or self._comparison.may_be_listed or self._is_in_foreign_folder(folder):
            return None
        # It neither starts nor ends as a module's name does, so no search for modules takes it.
        kind = "text" if name.endswith(".py") else "native"
        return posixpath.join(folder, f".build-{tag}-{name.partition('.')[0]}.{kind}")

    def _is_in_foreign_folder(self, folder: str) -> bool:
        """Whether a build may notice this folder, or one around it, which only others have."""
        for roles in self._comparison.all_roles:
            foreign = folders_of([f"{folder}/"]) - roles.build.folders
            if any(map(roles.clues.names_in_path, foreign)):
                return True
        return False

    def _can_stay(self, roles: Roles, path: str) -> bool:
        """Whether a library can stay in place, because no other build links its name by chance."""
        node = roles.build.nodes[path]
        if not self._comparison.has_one_content(self._homes(roles)[path]):
            return False
        if node.is_made_by_wheelkit:
            return True
        # In a split wheel, a library must go to its companion, under a path that is the tag's.
        return has_hashed_name(node) and not self._is_split and not self._links_moved(roles, path)

    def _links_moved(self, roles: Roles, path: str) -> bool:
        """Whether a library leads to one that gets another folder in each build."""
        build = roles.build
        homes = self._homes(roles)
        for node in build.model.graph.walk(build.nodes[path]):
            other = build.path_of(node.member)
            is_unique = has_hashed_name(node) and self._comparison.has_one_content(homes[other])
            may_move = self._mirrored_folder(other) is not None or not is_unique
            if homes[other] in self._own and may_move:
                return True
        return False

    def _parted_from_proxy(self, roles: Roles) -> str | None:
        """A lazy library of the wheel that would no longer be where its proxy looks for it."""
        build = roles.build
        for link in build.model.graph.links:
            if not (link.proxy and link.provider):
                continue
            proxy, library = build.path_of(link.proxy.member), build.path_of(link.provider.member)
            if _way(proxy, library) != _way(
                self._stored(roles, proxy), self._stored(roles, library)
            ):
                return library
        return None


def is_fixed(roles: Roles, path: str) -> bool:
    """Whether the file is used from its usual place before any build has been chosen."""
    if not roles.build.is_in_site(path):
        return True
    is_start_up_file = path.endswith(".pth") and "/" not in path
    is_outside_packages = path.endswith("/__init__.py") and roles.modules.root_of(path) is None
    return is_start_up_file or is_outside_packages


def _is_in_package(roles: Roles, path: str) -> bool:
    root = roles.modules.root_of(path)
    return root is not None and roles.modules.roots[root]


def _is_for_tools(roles: Roles, path: str) -> bool:
    """Whether an equal file may be looked for by something that has not imported the package."""
    if roles.modules.root_of(path) is None:
        return path not in roles.build.nodes
    # An editor reads the source. An outermost module gives way to the stub that chooses.
    is_source = path.endswith(".py") and path not in roles.build.generated
    return path.endswith(_FOR_TOOLS) or (is_source and not roles.is_root_file(path))


def _way(start: str, end: str) -> str:
    return posixpath.relpath(f"/{end}", posixpath.dirname(f"/{start}"))
