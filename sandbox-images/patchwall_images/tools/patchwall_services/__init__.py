"""Runs database servers beside the tests. It may run under the project's own Python, which may be old."""
