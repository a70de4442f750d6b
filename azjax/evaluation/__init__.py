"""Players, the arena and ratings."""
