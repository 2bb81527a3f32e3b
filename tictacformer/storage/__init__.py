"""Stored files: atomic writes, versioned formats, checkpoints and model files."""
