"""Whether the wheel will upload and install."""
