"""Rules, as pure functions of an immutable state."""
