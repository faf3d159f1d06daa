"""Implementations to try the auditor on: sound ones that differ in every legal way, and faulty ones."""
