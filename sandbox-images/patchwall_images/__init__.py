"""Dockerfiles, and the programs that run inside a sandbox."""
