"""Model and run folders."""
