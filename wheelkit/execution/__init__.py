"""`check --run`: installs a wheel and executes it with the host's GPU libraries hidden."""

from wheelkit.execution.run import execute

__all__ = ["execute"]
