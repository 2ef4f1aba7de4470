"""For languages whose compiler is not watched: which packages of a repository build on which."""

from collections.abc import Collection, Mapping


def dependents(needs: Mapping[str, Collection[str]], changed: Collection[str]) -> set[str]:
    """These packages, and all that need any of them, however indirectly."""
    found = set(changed)
    while more := {
        name for name, needed in needs.items() if name not in found and not found.isdisjoint(needed)
    }:
        found |= more
    return found
