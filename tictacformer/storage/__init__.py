"""Files that are written whole or not at all, and that say which format they are in."""
