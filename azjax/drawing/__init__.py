"""Boards as text and SVG; diagrams; plots."""
