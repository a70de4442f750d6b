"""Models, runs, checkpoints and data sets on disk, and the shipped models."""
