"""Which Patchwall this is."""

import hashlib
import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path

VERSION = "0.1.0"
_DECIDING_PACKAGES = ("patchwall_core", "patchwall_worker", "patchwall_images")


@cache
def code_version(packages: tuple[str, ...] = _DECIDING_PACKAGES) -> str:
    """Changes with any code that produces results, so that no cache outlives a correction."""
    digest = hashlib.sha256(VERSION.encode())
    for package in packages:
        spec = find_spec(package)
        assert spec is not None
        assert spec.origin is not None
        for folder, subfolders, files in os.walk(Path(spec.origin).parent):
            subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
            for name in sorted(files):
                digest.update(Path(folder, name).read_bytes())
    return digest.hexdigest()[:16]
