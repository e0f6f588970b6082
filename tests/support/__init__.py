"""Compilers, wheels and interpreters for every platform that wheelkit edits."""
