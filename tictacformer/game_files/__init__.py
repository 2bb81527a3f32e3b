"""Game files: `tables` cuts one into cells, `readings` finds its moves, `reader` plays them."""
