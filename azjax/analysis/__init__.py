"""What a search thinks of a position or a game, as data that draws itself."""
