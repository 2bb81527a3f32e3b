"""Tokens, generated games, the solver's labels, and the batches made of them."""
