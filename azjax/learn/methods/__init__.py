"""Published methods, each built from the parts that a user can replace."""
