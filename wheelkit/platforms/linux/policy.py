"""The manylinux and musllinux policies, from auditwheel's data files."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from wheelkit.archive.linux_tags import parse_tag

_LOADER_OR_MUSL = re.compile(r"ld-linux.*|ld64\.so\.\d|ld\.so\.1|(ld-|libc\.)musl-.*")
FAMILIES = {"glibc": "manylinux", "musl": "musllinux"}


@dataclass(frozen=True, eq=False)
class Policy:
    # A whole tag, such as manylinux_2_17_x86_64, and its legacy spellings.
    tag: str
    aliases: tuple[str, ...]
    libc_version: tuple[int, int]
    libraries: frozenset[str]
    # By prefix: {"GLIBC": {"2.2.5", ...}}.
    versions: Mapping[str, frozenset[str]]
    # By library: exports that some distributions lack.
    banned: Mapping[str, frozenset[str]]

    def allows_library(self, name: str) -> bool:
        return name in self.libraries or is_loader(name)

    def allows_version(self, version: str) -> bool:
        prefix, _, number = version.partition("_")
        return prefix not in self.versions or number in self.versions[prefix]


def is_loader(name: str) -> bool:
    """The dynamic loader, which in musl is also the C library."""
    return bool(_LOADER_OR_MUSL.fullmatch(name))


@cache
def policies_for(system: str, arch: str) -> tuple[Policy, ...]:
    """Oldest first. Empty for an architecture that has no policy."""
    policies = []
    for data in _policy_file(system):
        if (tag := parse_tag(data["name"])) and arch in data["symbol_versions"]:
            policies.append(
                Policy(
                    f"{data['name']}_{arch}",
                    tuple(f"{alias}_{arch}" for alias in data["aliases"]),
                    tag.libc_version,
                    frozenset(data["lib_whitelist"]),
                    {key: frozenset(each) for key, each in data["symbol_versions"][arch].items()},
                    {key: frozenset(each) for key, each in data["blacklist"].items()},
                )
            )
    return tuple(sorted(policies, key=lambda policy: policy.libc_version))


@cache
def allowed_by_any(system: str) -> frozenset[str]:
    return frozenset(name for data in _policy_file(system) for name in data["lib_whitelist"])


@cache
def _policy_file(system: str) -> list[dict[str, Any]]:
    """Read as data: importing auditwheel is slow, and probes the host."""
    spec = find_spec("auditwheel")
    assert spec is not None
    name = f"{FAMILIES[system]}-policy.json"
    policies: list[dict[str, Any]] = json.loads(
        (Path(str(spec.origin)).parent / "policy" / name).read_bytes()
    )
    return policies
