"""Run folders, and what keeps a learner in one. The transformer and Ultimate share them."""
