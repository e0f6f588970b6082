"""Inflating members, and compressing them again with the blocks that no edit touches."""
