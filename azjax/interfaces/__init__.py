"""Thin ways in, with no game logic."""
