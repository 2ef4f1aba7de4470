"""Where things are in the sandbox."""

from __future__ import annotations

import os

WORK = "/work/"
ENV = "/env"
REPORT = "/run/patchwall/report"
PYTHON = "/env/bin/python"
BUILDER = "/env/builder"
"""An environment with the project's build backend, for projects that have to be built."""
GENERATED = "/env/generated"
"""What building the base added to its tree: version files and compiled extensions."""
STAMP = "/env/generated.stamp"
BASE_SITE = "/env/project"
"""The package metadata that building the base gave."""
BUILD = "/build"
SITE = "/build/site"
"""Package metadata read from the tree's manifests."""
SCRIPTS = "/build/bin"
REACH = "/build/reach"
"""It exists while a run measures what its tests reach."""


def in_tree(filename: str | None, root: str) -> str | None:
    """The path from the project's root, or None for a file that is not the repository's."""
    return os.path.relpath(filename, root) if filename and filename.startswith(WORK) else None
