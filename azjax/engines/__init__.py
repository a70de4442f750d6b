"""Whatever thinks about positions and chooses moves."""
