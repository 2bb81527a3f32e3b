"""Self-play. Each algorithm is one file, `q_learning`, `policy_gradient` or `foresight`.

They play in an `arena`, and a `trainer` runs them in intervals.
"""
