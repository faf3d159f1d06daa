"""What a fitted model is, in terms that `run` and `certify` share."""
