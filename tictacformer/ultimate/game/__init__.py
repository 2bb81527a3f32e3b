"""The game: `rules` plays many positions at once, and `checked` one game, checking each move."""
