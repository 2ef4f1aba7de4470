"""Where things are in the sandbox."""

from __future__ import annotations

import os

WORK = "/work/"
ENV = "/env"
REPORT = "/run/patchwall/report"
PYTHON = "/env/bin/python"
BUILDER = "/env/builder"
"""An environment with the project's build backend."""
PREBUILT = "/env/wheel"
"""The wheel of a project with compiled extensions, whose environment serves one tree."""
BASE_SITE = "/env/project"
"""The metadata of a project that is a pytest plugin, which is read before any tree is there."""
BUILD = "/build"
WHEEL = "/build/wheel"
SITE = "/build/wheel/site"
SCRIPTS = "/build/bin"
WORKERS_REQUEST = "/build/request.json"
REACH = "/build/reach"
"""It exists while a run measures what its tests reach."""


def in_tree(filename: str | None, root: str) -> str | None:
    """The path from the project's root, or None for a file that is not the repository's."""
    return os.path.relpath(filename, root) if filename and filename.startswith(WORK) else None
