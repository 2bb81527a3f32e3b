"""Tokens, solver-played games and game files."""
