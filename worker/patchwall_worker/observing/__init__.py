"""Runs the tests on the base, the patched tree and their mixtures, and records what that shows."""
