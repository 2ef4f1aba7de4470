"""Runs rival patches on each other's tests and inputs."""
