"""`wheelkit build`: from a source tree or an sdist to a repaired and checked wheel."""
