"""A CycloneDX document of the bundled libraries, as PEP 770 places it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from wheelkit.archive.filename import normalized
from wheelkit.core.errors import BadWheelError
from wheelkit.graph.model import Node
from wheelkit.repair.draft import Draft
from wheelkit.repair.provenance.package import Package, purl
from wheelkit.version import __version__


def sbom_member(draft: Draft) -> str:
    return f"{draft.wheel.dist_info}/sboms/wheelkit.cdx.json"


def render_sbom(draft: Draft, packages: Mapping[Node, Package]) -> bytes:
    """It has no time or serial number, so that a repair can be reproduced."""
    name, version = normalized(draft.wheel.filename.distribution), draft.wheel.filename.version
    project = purl("pypi", "", name, version, {})
    components, needs = _earlier(draft)
    for node in draft.bundled:
        components[node.member] = _component(draft, node, packages.get(node))
        needs[node.member] = sorted(
            {
                to.provider.member
                for to in node.links
                if to.provider in draft.bundled and to.provider
            }
        )
    needs[project] = sorted(components)
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "tools": {
                "components": [{"type": "application", "name": "wheelkit", "version": __version__}]
            },
            "component": {
                "type": "library",
                "bom-ref": project,
                "name": name,
                "version": version,
                "purl": project,
            },
        },
        "components": [components[member] for member in sorted(components)],
        "dependencies": [{"ref": ref, "dependsOn": needs[ref]} for ref in sorted(needs)],
    }
    return (json.dumps(document, indent=2) + "\n").encode()


def _component(draft: Draft, node: Node, package: Package | None) -> dict[str, Any]:
    original = draft.bundled[node]
    component: dict[str, Any] = {
        "type": "library",
        "bom-ref": node.member,
        "name": original.path.name,
    }
    if package:
        component |= {"name": package.name, "version": package.version, "purl": package.purl}
        if package.licence:
            component["licenses"] = [{"license": {"name": package.licence}}]
    # Of the file as it was published, which is how databases know it.
    component["hashes"] = [{"alg": "SHA-256", "content": draft.snapshots.of(original).sha256}]
    component["evidence"] = {"occurrences": [{"location": node.member}]}
    return component


def _earlier(draft: Draft) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """The components and dependencies that an earlier repair recorded."""
    member = sbom_member(draft)
    if member not in draft.wheel.members:
        return {}, {}
    try:
        document = json.loads(draft.wheel.read(member))
        return (
            {str(each["bom-ref"]): each for each in document["components"]},
            {str(each["ref"]): each["dependsOn"] for each in document["dependencies"]},
        )
    except (ValueError, RecursionError, KeyError, TypeError):
        raise BadWheelError(
            f"{draft.wheel.path.name}: {member} is not the SBOM that wheelkit wrote.",
            "Start again from the wheel as built.",
        ) from None
