"""Asks the pip and conda environments that enclose a file, by reading their records."""

import csv
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelkit.host.provenance.package import (
    Package,
    existing,
    files_under,
    named_like_licences,
    purl,
    text_of,
)

_LONGEST_LICENCE_NAME = 200


def pip_owners(files: Sequence[Path]) -> Iterator[tuple[Path, Package]]:
    for root, relative in _by_enclosing_folder(files).items():
        for info in _entries(root, ".dist-info"):
            record = text_of(info / "RECORD")
            if any(name in record for name in relative):
                with suppress(csv.Error, ValueError, TypeError, OSError):
                    package, owned = _pip_package(info)
                    yield from ((file, package) for name, file in relative.items() if name in owned)


def conda_owners(files: Sequence[Path]) -> Iterator[tuple[Path, Package]]:
    for root, relative in _by_enclosing_folder(files).items():
        for meta in _entries(root / "conda-meta", ".json"):
            text = text_of(meta)
            if not any(file.name in text for file in relative.values()):
                continue
            with suppress(ValueError, KeyError, TypeError, AttributeError):
                record = json.loads(text)
                listed = {name.replace("\\", "/") for name in record["files"]}
                package = _conda_package(record)
                yield from ((relative[name], package) for name in relative if name in listed)


def _by_enclosing_folder(files: Sequence[Path]) -> dict[Path, dict[str, Path]]:
    folders: dict[Path, dict[str, Path]] = {}
    for file in files:
        for folder in file.parents:
            folders.setdefault(folder, {})[file.relative_to(folder).as_posix()] = file
    return folders


def _entries(folder: Path, suffix: str) -> list[Path]:
    try:
        names = os.listdir(folder)  # noqa: PTH208 - a Path for each name in /usr/lib is slow
    except OSError:
        return []
    return [folder / name for name in sorted(names) if name.endswith(suffix)]


def _pip_package(info: Path) -> tuple[Package, set[str]]:
    from importlib.metadata import PathDistribution

    distribution = PathDistribution(info)
    fields = distribution.metadata.json
    name, version = canonicalize_name(str(fields.get("name", ""))), str(fields.get("version", ""))
    licence = str(fields.get("license_expression") or fields.get("license", ""))
    texts = existing([*files_under(info / "licenses"), *named_like_licences(files_under(info))])
    licence = licence if len(licence) <= _LONGEST_LICENCE_NAME else ""
    package = Package(name, version, purl("pypi", "", name, version, {}), licence, texts)
    return package, set(map(str, distribution.files or ()))


def _conda_package(record: dict[str, str]) -> Package:
    # The channel is left out: its address can be private, or hold a token.
    qualifiers = {key: str(record.get(key) or "") for key in ("build", "subdir")}
    unpacked = record.get("extracted_package_dir")
    return Package(
        record["name"],
        record["version"],
        purl("conda", "", record["name"], record["version"], qualifiers),
        record.get("license") or "",
        existing(files_under(Path(unpacked, "info", "licenses"))) if unpacked else (),
    )
