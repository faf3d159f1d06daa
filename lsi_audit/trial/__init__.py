"""One subject on one case."""
