"""Options, from the command line or the API over `[tool.wheelkit]`."""

from wheelkit.config.options import Options
from wheelkit.config.settings import Settings, load_settings

__all__ = ["Options", "Settings", "load_settings"]
