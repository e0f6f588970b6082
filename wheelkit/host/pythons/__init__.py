"""Finds this machine's Pythons, asks what they are, starts them and makes venvs of them."""
