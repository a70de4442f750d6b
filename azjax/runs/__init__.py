"""Training with a disk, a clock and signals: the runner, checkpoints, data sets, the benchmark."""
