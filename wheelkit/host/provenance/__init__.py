"""Which package a file of this machine belongs to."""

import sys
from collections.abc import Iterable
from pathlib import Path

from wheelkit.host.provenance import distributions, environments, homebrew
from wheelkit.host.provenance.package import Package

_MANAGERS = [environments.conda_owners, environments.pip_owners, homebrew.homebrew_owners]
if sys.platform == "linux":
    _MANAGERS += [distributions.dpkg_owners, distributions.rpm_owners, distributions.apk_owners]


def owners_of(files: Iterable[Path]) -> dict[Path, Package]:
    """Return the package of each file that some package manager knows."""
    owners: dict[Path, Package] = {}
    files = list(dict.fromkeys(files))
    for manager in _MANAGERS:
        if unowned := [file for file in files if file not in owners]:
            owners |= manager(unowned)
    return owners
