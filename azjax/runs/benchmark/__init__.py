"""The speed of the real training and playing code, beside the limits of the machine."""
