"""The pip distributions that ship a library, and the CUDA major that a requirement asks for."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from packaging.utils import canonicalize_name

from wheelkit.catalog.field import Field
from wheelkit.catalog.patterns import matches
from wheelkit.core.binary import Format
from wheelkit.formats import FORMATS

if TYPE_CHECKING:
    from packaging.specifiers import SpecifierSet

# NVIDIA's folder names, where they differ from ours.
_ARCH_FOLDERS = {"aarch64": "arm64"}


class Distribution(NamedTuple):
    """A pip distribution, and where it puts the library under site-packages."""

    # It may hold `*`, and so may the first part of each folder.
    name: str
    # None when it serves any.
    cuda_major: int | None
    folders_by_format: Mapping[Format, tuple[str, ...]]

    def is_named(self, normalized_name: str) -> bool:
        return matches(normalized_name, canonicalize_name(self.name))

    def serves(self, cuda_major: int | None) -> bool:
        return cuda_major is None or self.cuda_major in (None, cuda_major)

    def folders(self, format: Format, arch: str) -> tuple[str, ...]:
        folders = self.folders_by_format.get(format, ())
        return tuple(folder.replace("{arch}", _ARCH_FOLDERS.get(arch, arch)) for folder in folders)


def read_distributions(field: Field) -> tuple[Distribution, ...]:
    """Read the key `pip`, newest CUDA major first."""
    found = []
    for item in field.items():
        if isinstance(item.value, str):
            found.append(Distribution(item.text(), None, {}))
            continue
        item.allow_keys(("name", "cuda", *(files.system for files in FORMATS.values())))
        name = item["name"].text()
        folders = {each: _read_folders(item[files.system]) for each, files in FORMATS.items()}
        majors = [major.integer(1, 99) for major in item["cuda"].items()]
        if not majors:
            if "{cuda}" in name:
                raise item["cuda"].expected("the CUDA majors that stand for {cuda}")
            found.append(Distribution(name, None, folders))
        found += [
            Distribution(name.replace("{cuda}", str(major)), major, folders) for major in majors
        ]
    return tuple(sorted(found, key=lambda distribution: -(distribution.cuda_major or 0)))


def _read_folders(field: Field) -> tuple[str, ...]:
    for item in field.items():
        folder = item.text()
        if "\\" in folder or ":" in folder or folder.startswith("/") or ".." in folder.split("/"):
            raise item.expected("a folder under site-packages, written with '/'")
        if "*" in folder.partition("/")[2] or "**" in folder:
            raise item.expected("a folder with '*' only in its first part, and no '**'")
    return field.texts()


def only_major(specifiers: SpecifierSet) -> int | None:
    """The one major version that `specifiers` allow, or None when they allow several."""
    lowest, highest = 0, None
    for specifier in specifiers:
        release = re.match(r"\d+(\.\d+)*", specifier.version)
        if release is None:
            continue
        major, *rest = map(int, release[0].split("."))
        if specifier.operator in ("==", "===", "~=", ">=", ">"):
            lowest = max(lowest, major)
        if specifier.operator in ("==", "===", "~=", "<=", "<"):
            limit = major - 1 if specifier.operator == "<" and not any(rest) else major
            highest = limit if highest is None else min(highest, limit)
    return lowest if lowest == highest else None
