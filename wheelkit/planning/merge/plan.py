"""Puts the merged wheel together: its members, and those of its companions. Nothing is written."""

import hashlib
import posixpath
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from wheelkit.analysis import builds as record
from wheelkit.analysis import manifest
from wheelkit.archive import WheelName, Written
from wheelkit.archive.wheel.combine import Piece
from wheelkit.core.errors import VerificationError
from wheelkit.core.names import canonicalize_name
from wheelkit.core.results import Action, Finding
from wheelkit.core.wording import counted, in_megabytes, listed
from wheelkit.planning.merge import dist_info, refusals, support
from wheelkit.planning.merge.build import Build, File
from wheelkit.planning.merge.doubts import doubts
from wheelkit.planning.merge.extras import Extras, merge_requirements
from wheelkit.planning.merge.generated import followed
from wheelkit.planning.merge.layout import Comparison, Layout, Placement, lay_out, packages_of
from wheelkit.planning.merge.needs import Needs
from wheelkit.planning.merge.pyinstaller import pyinstaller_files, pyinstaller_package
from wheelkit.planning.merge.roles import Role, Roles
from wheelkit.planning.merge.searches import Searches
from wheelkit.proxy.hook import load_hook
from wheelkit.requirements.declared import unconditional_names
from wheelkit.stages.bundling import BundlingRules, Relocation


class MergedWheels(NamedTuple):
    # The builds, with the edits that lead them to the files that have moved.
    builds: Sequence[Build]
    filename: WheelName
    members: dict[str, Piece]
    # The members of each companion apart from its `.dist-info`, by the companion's name.
    companions: dict[str, dict[str, Piece]]


class MergePlan(NamedTuple):
    findings: list[Finding]
    actions: Sequence[Action] = ()
    # None if the merge is refused.
    wheels: MergedWheels | None = None


def plan_merge(builds: Sequence[Build], name: str, *, split: bool) -> MergePlan:
    searches = Searches()
    all_roles = [Roles(build, searches) for build in builds]
    comparison = Comparison(all_roles)
    if findings := list(dict.fromkeys(refusals.of_builds(comparison))):
        return MergePlan(findings)
    needs = {build.label: Needs(build, builds) for build in builds}
    leaving = {label for label in needs if split and needs[label].uses_gpu}
    tags = {b.label: _marked(builds, b.label) if b.label in leaving else b.label for b in builds}
    layout = lay_out(comparison, tags, is_split=bool(leaving))
    if findings := list(dict.fromkeys(refusals.of_layout(all_roles, layout))):
        return MergePlan(findings)
    plan = _Assembly(all_roles, layout, needs, name, leaving).plan()
    misled = dict.fromkeys(refusals.misled_code(all_roles, layout))
    return plan._replace(findings=[*misled, *plan.findings])


def _marked(builds: Sequence[Build], label: str) -> str:
    """The label with a hash of the release, for the paths in a companion.

    After an upgrade without the extra, the old companion is still installed, and must not be used.
    """
    mark = hashlib.sha256(builds[0].wheel.filename.version.encode())
    for build in builds:
        for path, file in sorted(build.files.items()):
            mark.update(f"{path} {file.identity}\n".encode())
    return f"{label}-{mark.hexdigest()[:6]}"


class _Assembly:
    def __init__(
        self,
        all_roles: Sequence[Roles],
        layout: Layout,
        needs: dict[str, Needs],
        name: str,
        leaving: set[str],
    ) -> None:
        """`leaving` has the labels of the builds whose own files go to companions."""
        self._all_roles = all_roles
        self._layout = layout
        self._needs = needs
        self._name = name
        self._project = canonicalize_name(name)
        self._builds = [self._rerouted(roles.build) for roles in all_roles]
        self._filename = dist_info.merged_filename(self._builds)
        self._dist_info = f"{self._filename.distribution}-{self._filename.version}.dist-info"
        # The name of the companion of each build that has one.
        self._companion_of = {
            label: f"{self._project}-build-{label}"
            for label, placement in layout.by_label.items()
            if label in leaving and placement.tagged
        }
        self._stored = self._stored_paths()
        self._members: dict[str, Piece] = {}
        self._companions: dict[str, dict[str, Piece]] = {n: {} for n in self._companion_of.values()}
        self._identities: dict[str, str] = {}
        # The members that belong to no build.
        self._added: set[str] = set()

    def plan(self) -> MergePlan:
        for build, roles in zip(self._builds, self._all_roles, strict=True):
            self._store(build, roles)
        for path, source in support.entering_roots(
            self._all_roles[0], self._first_placement
        ).items():
            self._members[path] = self._members[path]._replace(written=Written(source))
        extras = merge_requirements(self._builds, self._project)
        self._add_runtime(extras)
        self._add_dist_info(extras)
        findings = list(doubts(self._builds, self._needs, extras, self._companion_of.keys()))
        actions = list(self._actions(extras))
        wheels = MergedWheels(self._builds, self._filename, self._members, self._companions)
        return MergePlan(findings, actions, wheels)

    @property
    def _first_placement(self) -> Placement:
        return self._layout.by_label[self._builds[0].label]

    # --- The builds' files

    def _relocation(self, build: Build) -> Relocation:
        placement = self._layout.by_label[build.label]
        site = build.model.platform.site

        def seen_at(location: str) -> str:
            if not location.startswith(f"{site}/"):
                return location
            return f"{site}/{placement.seen_at(location.removeprefix(f'{site}/'))}"

        folders = {}
        for path, node in build.nodes.items():
            location = (
                f"{site}/{placement.stored[path]}" if build.is_in_site(path) else node.location
            )
            folders[node.key] = posixpath.dirname(location)
        own_folders = {f"{site}/{folder}" for folder in build.folders}
        return Relocation(folders, seen_at, own_folders)

    def _rerouted(self, build: Build) -> Build:
        rules = build.model.platform.part(BundlingRules)
        return build.then(partial(rules.reroute, relocation=self._relocation(build)))

    def _stored_paths(self) -> dict[str, dict[str, str]]:
        """The layout's paths, except that a module which some builds have equal is stored once."""
        first_copies: dict[tuple[str, str], str] = {}
        by_label = {}
        for build, roles in zip(self._builds, self._all_roles, strict=True):
            placement = self._layout.by_label[build.label]
            stored = dict(placement.stored)
            by_label[build.label] = stored
            if placement.mirrors or build.label in self._companion_of:
                continue
            for path in placement.tagged:
                if roles.of(path) is Role.IMPORTED and path not in roles.build.generated:
                    key = path, build.files[path].identity
                    stored[path] = first_copies.setdefault(key, stored[path])
        return by_label

    def _store(self, build: Build, roles: Roles) -> None:
        placement = self._layout.by_label[build.label]
        stored = self._stored[build.label]
        companion = self._companion_of.get(build.label)
        own_members = self._companions[companion] if companion else self._members
        for path, file in build.files.items():
            if path in roles.build.generated and path in placement.tagged:
                source = followed(roles.build, path, placement, stored)
                file = file._replace(written=Written(source))
            self._put(
                own_members if path in placement.tagged else self._members,
                stored[path],
                build,
                file,
            )
        for path in placement.kept_for_tools:
            self._put(self._members, path, build, build.files[path])
            self._added.add(path)
        for path in support.folder_keepers(roles, placement):
            own_members[path] = Piece(build.wheel, path, Written(b""))
            self._added.add(path)

    def _put(self, members: dict[str, Piece], path: str, build: Build, file: File) -> None:
        if self._identities.setdefault(path, file.identity) != file.identity:
            raise VerificationError(f"The merge has two contents for {path}.")
        members.setdefault(path, Piece(build.wheel, file.member, file.written))

    def _add(self, files: dict[str, bytes], folder: str = "") -> None:
        for name, content in files.items():
            path = posixpath.join(folder, name)
            if path in self._members:
                raise VerificationError(f"The merge has two contents for {path}.")
            self._members[path] = Piece(self._builds[0].wheel, path, Written(content))
            self._added.add(path)

    # --- What chooses

    def _add_runtime(self, extras: Extras) -> None:
        first = self._builds[0]
        platform = first.model.platform
        rows = [self._row(roles, extras) for roles in self._all_roles]
        hook = load_hook(platform.system, platform.arch)
        hook_path = f"{posixpath.basename(first.model.libs_folder)}/{hook.name}"
        probes: dict[str, bytes] = {}
        for needs in self._needs.values():
            probes |= needs.probes
        if probes and hook_path not in self._members:
            probes[hook_path] = hook.path.read_bytes()
        self._add(probes)
        constants = {
            "PROJECT": self._project,
            "DIST_INFO": self._dist_info,
            "HOOK": hook_path,
            "PACKAGES": packages_of(self._all_roles),
            "BUILDS": rows,
        }
        self._add(support.runtime_files(support.runtime_name(first), constants))
        self._add(support.stubs(self._all_roles, self._layout.by_label))
        everything = [*self._members, *(p for each in self._companions.values() for p in each)]
        self._add(pyinstaller_files(self._all_roles, everything))

    def _row(self, roles: Roles, extras: Extras) -> dict[str, object]:
        """The build as runtime/table.py declares it."""
        build = roles.build
        needs = self._needs[build.label]
        placement = self._layout.by_label[build.label]
        companion = self._companion_of.get(build.label)
        platform = build.model.platform
        added = platform.part(BundlingRules).folders_to_add(build.model, self._relocation(build))
        return {
            "label": build.label,
            "marker": min(self._companions[companion]) if companion else "",
            "runtimes": needs.runtimes(),
            "libraries": needs.library_probes(),
            "distributions": needs.distributions,
            "requirements": unconditional_names(extras.moved[build.label]),
            "driver": needs.driver,
            "driver_probes": needs.driver_probes(),
            "driver_version": needs.driver_version,
            "uses_gpu": needs.uses_gpu,
            "mirrors": dict(placement.mirrors),
            "modules": support.module_table(roles, placement, self._stored[build.label]),
            "absent": support.absent_modules(roles, self._all_roles),
            "vacated": support.vacated_libraries(roles, placement),
            "asks_code_for_file": roles.clues.asks_code_for_file,
            "dll_folders": {posixpath.relpath(f, platform.site): added[f] for f in sorted(added)},
            "old_name": self._old_name(roles),
        }

    def _old_name(self, roles: Roles) -> str:
        """The name to answer for. Code that tries all the names must find only one of them."""
        old_names = {build.old_name for build in self._builds} - {self._project}
        knows_all = len(old_names) > 1 and roles.clues.has_strings([self._project, *old_names])
        return roles.build.old_name if roles.build.old_name in old_names and not knows_all else ""

    # --- .dist-info

    def _add_dist_info(self, extras: Extras) -> None:
        pins = [
            f'{companion}=={self._filename.version}; extra == "{label}"'
            for label, companion in self._companion_of.items()
        ]
        with_pins = extras._replace(requirements=[*extras.requirements, *pins])
        hooks = f"{pyinstaller_package(self._builds[0])}:hook_dirs"
        files = dist_info.core_files(self._builds, self._name, with_pins, hooks)
        files |= dist_info.other_files(self._builds, self._stored)
        for name, content in files.items():
            path = f"{self._dist_info}/{name}"
            self._members[path] = Piece(self._builds[0].wheel, path, Written(content))

        records = tuple(self._record_of(build, extras) for build in self._builds)
        if self._companions:
            own_manifest = manifest.Manifest(companions=frozenset(self._companions))
            self._add({manifest.FILE_NAME: own_manifest.to_bytes()}, self._dist_info)
        added = {*self._added, f"{self._dist_info}/{record.FILE_NAME}"}
        in_companions = set().union(*self._companions.values())
        content = record.BuildsRecord(records, frozenset(added - in_companions)).to_bytes()
        self._add({record.FILE_NAME: content}, self._dist_info)

    def _record_of(self, build: Build, extras: Extras) -> record.BuildRecord:
        stored = self._stored[build.label]
        files = {
            path: stored[path]
            for path in sorted(stored)
            if not all(other.get(path) == path for other in self._stored.values())
        }
        if own_manifest := build.dist_info.get(manifest.FILE_NAME):
            path = f"{self._dist_info}/builds/{build.label}/{manifest.FILE_NAME}"
            self._members[path] = Piece(build.wheel, path, Written(build.read(own_manifest)))
            files[f"{self._dist_info}/{manifest.FILE_NAME}"] = path
        needs = str(self._needs[build.label])
        companion = self._companion_of.get(build.label, "")
        return record.BuildRecord(
            build.label, needs, files, tuple(extras.moved[build.label]), companion
        )

    # --- What the user is told

    def _actions(self, extras: Extras) -> Iterator[Action]:
        for build in self._builds:
            label = build.label
            needs = str(self._needs[label]) or "no GPU"
            own = counted(len(self._layout.by_label[label].tagged), "file")
            where = f" in {self._companion_of[label]}" if label in self._companion_of else ""
            # A shortened summary keeps only the subject.
            yield Action("build", f"{label} needs {needs}", f"{own} of its own{where}")
        if self._layout.cause:
            subject = f"one for each build, since {self._layout.cause} differs"
            detail = f"they repeat {in_megabytes(self._copied_bytes())} of equal files"
            yield Action("folders", subject, detail)
        for label, moved in extras.moved.items():
            companion = [self._companion_of[label]] if label in self._companion_of else []
            if brought := [*companion, *moved]:
                yield Action("extra", label, f"brings {listed(brought, 3)}")
        for extra, successors in extras.replaced.items():
            subject = f"{extra} is now {' or '.join(successors)}"
            yield Action("renamed-extra", subject, "it differs between the builds")

    def _copied_bytes(self) -> int:
        """The compressed size of the equal files that a mirror has its own copy of."""
        first, *others = self._builds
        size = 0
        for path in self._first_placement.tagged:
            file = first.files[path]
            is_equal = all(
                path in o.files and o.files[path].identity == file.identity for o in others
            )
            if is_equal and file.member in first.wheel.members:
                size += first.wheel.members[file.member].compressed_size
        return size
