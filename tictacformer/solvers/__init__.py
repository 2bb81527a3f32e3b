"""Perfect play: the solved table of the fading game, and minimax search."""
