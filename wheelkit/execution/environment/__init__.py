"""Finds an interpreter, and installs the wheel and its requirements for it."""
