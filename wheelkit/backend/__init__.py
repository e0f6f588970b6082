"""Builds a wheel from a source tree or an sdist, through the project's own backend."""
