"""What is stored. Each format has its own version."""
