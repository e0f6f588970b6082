"""Compares wheelkit's repairs with delocate's, on delocate's own tests and on published wheels."""
