"""Confinement for untrusted code."""
