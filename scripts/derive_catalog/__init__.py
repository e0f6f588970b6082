"""Derive the catalog's function tables from the vendors' headers.

Run `python -m scripts.derive_catalog` in the repository's root.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import tomli

REPOSITORY = Path(__file__).resolve().parents[2]


class DerivationError(Exception):
    """A source cannot be had, or a header holds something that the rules do not settle."""


def read_toml(path: Path) -> dict[str, Any]:
    return tomli.loads(path.read_text(encoding="utf-8"))
