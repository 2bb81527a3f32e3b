"""Recipes, the training loop, run folders and the ablation study."""
