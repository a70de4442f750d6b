"""Matches, their openings, and ratings."""
