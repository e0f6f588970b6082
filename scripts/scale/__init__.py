"""Long runs on real binaries, started by hand. docs/testing.md has the commands."""
