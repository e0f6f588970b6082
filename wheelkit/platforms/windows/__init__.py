"""Windows. `platform.py` lists its parts."""

TAG_PREFIXES = ("win",)
