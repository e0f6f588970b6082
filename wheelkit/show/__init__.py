"""Describes a wheel or a binary without changing it."""
