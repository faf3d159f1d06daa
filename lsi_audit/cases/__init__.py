"""The inputs of an audit, and their right answers."""
