"""Tools for working on wheelkit. They are not part of the package."""
