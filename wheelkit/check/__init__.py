"""The pre-release check: a module per family of rules."""
