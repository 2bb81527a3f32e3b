"""The transformer: its config, its forward pass and its checkpoint file."""
