"""Whole papers, each rebuilt from the parts that AlphaZero uses."""
