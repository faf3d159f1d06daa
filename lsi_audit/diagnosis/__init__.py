"""Explaining a failure."""
