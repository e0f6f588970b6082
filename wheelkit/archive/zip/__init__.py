"""ZIP records and framing."""
