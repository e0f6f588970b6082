"""What wheelkit knows of each GPU library: its files, where it is installed, how it fails."""

from wheelkit.catalog.catalog import Catalog
from wheelkit.catalog.library import Library
from wheelkit.catalog.load import load_catalog

__all__ = ["Catalog", "Library", "load_catalog"]
