"""What wheelkit knows of each GPU library: its files, where it is installed, how it fails.

This knowledge is the "catalog". It has one "entry" for each library: a TOML table from
data/libraries.toml or the user's config, which becomes a `Library`.
"""

from wheelkit.catalog.catalog import Catalog
from wheelkit.catalog.library import Library
from wheelkit.catalog.load import load_catalog

__all__ = ["Catalog", "Library", "load_catalog"]
