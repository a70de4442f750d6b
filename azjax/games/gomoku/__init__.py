"""Gomoku. Threats and the quick move load without JAX, so nothing is imported here."""
