"""Files that a command will write."""

import os
from pathlib import Path

from patchwall_core.errors import UsageError


def require_writable(path: Path, flag: str) -> None:
    """Now, and not after a batch of hours."""
    folder = next(parent for parent in (*path.absolute().parents, Path("/")) if os.path.exists(parent))
    if os.path.isdir(path) or not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise UsageError(f"{path} cannot be written. Give {flag} a file in a writable folder.")
