"""Openings and game records."""
