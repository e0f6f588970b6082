"""Adds the SBOM and the licence texts to a plan."""

import re

from wheelkit.analysis import LoadModel, Objection, Step, Write
from wheelkit.core.results import Action
from wheelkit.core.wording import counted, listed
from wheelkit.host.provenance import owners_of
from wheelkit.host.provenance.package import Package
from wheelkit.planning.bundle.sbom import render_sbom, sbom_member
from wheelkit.rules import NO_LICENCE_TEXT


def record_provenance(model: LoadModel) -> Step:
    sources = {node: node.source for node in model.graph.nodes if node.source}
    owners = owners_of(source.real_path for source in sources.values())
    yield Write(sbom_member(model), render_sbom(model, sources, owners))
    libraries = counted(len({node.member for node in sources}), "library", "libraries")
    yield Action("sbom", sbom_member(model), libraries)

    folder = f"{model.wheel.dist_info}/licenses/bundled"
    licensed = {package: texts for package in owners.values() if (texts := _licences(package))}
    files = {f"{_portable(p.name)}/{n}": text for p in licensed for n, text in licensed[p].items()}
    yield from (Write(f"{folder}/{name}", text) for name, text in files.items())
    if licensed:
        yield Action("licences", folder, f"of {listed(sorted(each.name for each in licensed))}")
    unknown = [s.path.name for s in sources.values() if owners.get(s.real_path) not in licensed]
    if unknown:
        message = f"No package manager has a licence text for {listed(unknown)}."
        fix = "If their terms ask for one, add it to your project's license-files."
        yield Objection(NO_LICENCE_TEXT, None, message, fix)


def _licences(package: Package) -> dict[str, bytes]:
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
    return texts


def _portable(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9.+-]", "_", name).strip(".") or "_"
