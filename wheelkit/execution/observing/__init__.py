"""Reads what a run left behind, and turns it into records and findings."""
