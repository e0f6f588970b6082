"""Repair native wheels so that GPU libraries load on first call."""
