"""Self-play. Each algorithm is one file, `q_learning`, `refined_q` or `policy_gradient`.

They play in an `arena`, and a `trainer` runs them in intervals.
"""
