"""`last_line`, by the path under which the commands import it."""

from wheelkit.host.processes import last_line

__all__ = ["last_line"]
