"""The built-in subjects, and the ways to name one's own. An adapter translates and never repairs."""
