"""Trained models, and players by name."""
