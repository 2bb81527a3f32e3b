"""A proof that a one-block model plays well after every legal game. docs/results.md explains it.

The method is branch and bound, with linear bounds on each layer over a region of inputs. Read
regions.py (the inputs), bounds.py and network.py (the bounds), search.py (the branching), and then
prover.py. repair.py trains a model further on the contexts that the search finds weakest.
"""
