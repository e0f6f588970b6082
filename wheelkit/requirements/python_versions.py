"""Which releases of Python 3 a project allows."""

from collections.abc import Iterable
from contextlib import suppress

# The minor versions that are in use.
CURRENT = range(9, 15)
_PATCHES = range(30)


def allows(requires_python: Iterable[str], minor: int) -> bool:
    """Whether the first valid specifier allows some patch release of Python 3.`minor`."""
    for text in requires_python:
        from packaging.specifiers import InvalidSpecifier, SpecifierSet

        # Installers ignore a specifier that is not valid.
        with suppress(InvalidSpecifier):
            specifiers = SpecifierSet(text)
            return any(specifiers.contains(f"3.{minor}.{patch}") for patch in _PATCHES)
    return True
