"""The transformer: its config, its forward pass, and weights set by hand."""
