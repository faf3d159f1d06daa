"""The CI gate: hold a run against a baseline, and take a new one."""
