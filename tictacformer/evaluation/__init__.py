"""How well a model plays: rates over all positions, the certificate, matches and Elo."""
