"""Whether the wheel will import."""
