"""Threats, fouls and tactics on arrays of fixed shape, which compile into the search."""
