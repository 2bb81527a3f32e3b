"""One module for each page, and for each tool of the larger ones."""
