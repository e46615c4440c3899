"""Notes in markdown files, which are the truth, and an index that is derived from them."""
