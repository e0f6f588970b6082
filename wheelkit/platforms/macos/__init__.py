"""macOS. `platform.py` lists its parts."""

TAG_PREFIXES = ("macosx",)
