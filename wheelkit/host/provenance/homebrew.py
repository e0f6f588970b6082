"""Reads Homebrew's kegs, from which most libraries on a Mac come."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from wheelkit.host.provenance.package import Package, existing, named_like_licences, purl, text_of

# A formula may also state an expression in Ruby, which is left to the licence texts.
_LICENCE = re.compile(r'^  license "([^"\n]+)"', re.M)


def homebrew_owners(files: Sequence[Path]) -> Iterator[tuple[Path, Package]]:
    """Yield each file that lies in a keg, which is a folder NAME/VERSION, with its package.

    The paths must be real ones, since Homebrew's prefix holds only links into the kegs.
    """
    for file in files:
        for keg in file.parents:
            if os.path.isfile(keg / "INSTALL_RECEIPT.json"):  # noqa: PTH113 - it never raises
                with suppress(OSError):
                    yield file, _package(keg)
                break


def _package(keg: Path) -> Package:
    name = keg.parent.name
    version = keg.name
    stated = _LICENCE.search(text_of(keg / ".brew" / f"{name}.rb"))
    # Homebrew copies the source's licence files to the top of the keg.
    texts = existing(named_like_licences(keg.iterdir()))
    url = purl("brew", "", name, version, {})
    return Package(name, version, url, stated[1] if stated else "", texts)
