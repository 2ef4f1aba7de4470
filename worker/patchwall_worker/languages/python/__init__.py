"""Python, tested by pytest, which also runs unittest suites and doctests."""

from patchwall_worker.languages.python.toolchain import Python

__all__ = ["Python"]
