"""Run folders, checkpointing, devices and worker processes, for the transformer and Ultimate."""
