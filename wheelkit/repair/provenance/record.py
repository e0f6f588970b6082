"""Adds the SBOM and the licence texts to a plan."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from wheelkit.core.results import Action
from wheelkit.core.wording import counted, listed
from wheelkit.repair.draft import Draft
from wheelkit.repair.provenance import distributions, environments
from wheelkit.repair.provenance.package import Package
from wheelkit.repair.provenance.sbom import render_sbom, sbom_member

_Manager = Callable[[Sequence[Path]], Iterator[tuple[Path, Package]]]
_ENVIRONMENTS: tuple[_Manager, ...] = (environments.conda_owners, environments.pip_owners)
_DISTRIBUTIONS: tuple[_Manager, ...] = (
    distributions.dpkg_owners,
    distributions.rpm_owners,
    distributions.apk_owners,
)


def record_provenance(draft: Draft) -> None:
    files = {node: copy.real_path for node, copy in draft.bundled.items()}
    owners = _owners(files.values())
    packages = {node: owners[file] for node, file in files.items() if file in owners}
    draft.write(sbom_member(draft), render_sbom(draft, packages))
    libraries = counted(len({node.member for node in files}), "library", "libraries")
    draft.actions.append(Action("sbom", sbom_member(draft), libraries))

    licensed = {each for each in set(packages.values()) if _add_licences(draft, each)}
    if licensed:
        names = listed(sorted(package.name for package in licensed))
        draft.actions.append(Action("licences", _licence_folder(draft), f"of {names}"))
    unknown = [c.path.name for n, c in draft.bundled.items() if packages.get(n) not in licensed]
    if unknown:
        draft.report(
            "no-licence-text",
            "note",
            None,
            f"No package manager has a licence text for {listed(unknown)}.",
            "If their terms ask for one, add it to your project's license-files.",
        )


def _owners(files: Iterable[Path]) -> dict[Path, Package]:
    owners: dict[Path, Package] = {}
    files = list(dict.fromkeys(files))
    for manager in (*_ENVIRONMENTS, *(_DISTRIBUTIONS if sys.platform == "linux" else ())):
        if unowned := [file for file in files if file not in owners]:
            owners |= manager(unowned)
    return owners


def _licence_folder(draft: Draft) -> str:
    return f"{draft.wheel.dist_info}/licenses/bundled"


def _add_licences(draft: Draft, package: Package) -> bool:
    texts: dict[str, bytes] = {}
    for file in package.licence_files:
        try:
            content = file.read_bytes()
        except OSError:
            continue
        name = _portable(file.name)
        # Two folders of one package can each have a LICENSE.
        while name.lower() in map(str.lower, texts) and texts.get(name) != content:
            file = file.parent
            name = f"{_portable(file.name)}-{name}"
        texts[name] = content
    for name, content in texts.items():
        draft.write(f"{_licence_folder(draft)}/{_portable(package.name)}/{name}", content)
    return bool(texts)


def _portable(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9.+-]", "_", name).strip(".") or "_"
