"""A 14,000-parameter GPT that plays fading tic-tac-toe, checked against perfect play."""

__version__ = "1.0.0"
