"""Self-play. Each algorithm is one file, `q_learning`, `refined_q` or `policy_gradient`.

`arena` is their vectorised environment, and `trainer` runs them.
"""
