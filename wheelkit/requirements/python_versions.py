"""Which releases of Python 3 a project allows."""

from collections.abc import Iterable
from contextlib import suppress

# The minor versions that are in use.
CURRENT = range(9, 15)
_PATCHES = range(30)


def allows(requires_python: Iterable[str], minor: int) -> bool:
    """Whether some patch release does. Installers ignore a specifier that is not valid."""
    for text in requires_python:
        from packaging.specifiers import InvalidSpecifier, SpecifierSet

        with suppress(InvalidSpecifier):
            return any(map(SpecifierSet(text).contains, (f"3.{minor}.{n}" for n in _PATCHES)))
    return True
