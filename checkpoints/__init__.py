"""Shipped weights, their training histories and measured results."""
