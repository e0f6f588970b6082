"""Reads and edits a wheel's Python files. Nothing is executed."""
