"""Memory: notes in markdown files, and a search index that can always be rebuilt from them."""
