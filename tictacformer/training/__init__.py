"""How the transformer is trained. Read loop.py first."""
