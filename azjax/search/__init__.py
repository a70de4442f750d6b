"""Evaluators, and the searches over mctx."""
