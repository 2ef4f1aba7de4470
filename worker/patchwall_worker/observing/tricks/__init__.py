"""Tricks that running the tests cannot expose. They draw a reviewer's eye, and never decide a verdict."""

from patchwall_worker.observing.tricks.search import find_tricks

__all__ = ["find_tricks"]
