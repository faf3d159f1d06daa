"""The vocabulary, and the one judge that `run` and `certify` share."""
