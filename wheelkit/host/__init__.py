"""The machine that wheelkit runs on: its libraries, their packages, its Pythons and processes."""
