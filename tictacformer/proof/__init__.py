"""A proof that a one-block model plays well after every legal game. docs/proof.md explains it.

Read windows.py (what there is to cover), bounds.py and network.py (how thousands of windows are
covered at once), search.py, and then prover.py. repair.py trains a model on what they find.
"""
