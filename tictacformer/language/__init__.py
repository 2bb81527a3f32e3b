"""The same transformer on text: GPT-2, and character models."""
