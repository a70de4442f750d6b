"""Settings and presets. Nothing here imports JAX."""
