"""`wine_command`, by the path under which the tests' Wine helper imports it."""

from wheelkit.host.pythons.launcher import wine_command

__all__ = ["wine_command"]
