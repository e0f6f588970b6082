"""Readers and editors of binary files. Nothing else knows a file offset."""
