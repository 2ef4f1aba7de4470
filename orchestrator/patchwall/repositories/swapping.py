"""Replaces a folder by a successor that was made beside it, so that a kill loses neither."""

import shutil
from pathlib import Path

_SUCCESSOR, _DOOMED = ".new", ".old"


def successor_of(folder: Path) -> Path:
    return folder.with_suffix(_SUCCESSOR)


def swap(folder: Path) -> Path:
    """The successor, if there is one, must be complete. Gives the old folder, for the caller to delete."""
    doomed = folder.rename(folder.with_suffix(_DOOMED))
    complete_swap(folder)
    return doomed


def complete_swap(folder: Path) -> None:
    """Call before making the folder anew. A successor without its folder is complete."""
    if not folder.exists() and successor_of(folder).exists():
        successor_of(folder).rename(folder)


def clear_up(parent: Path) -> None:
    for leftover in [*parent.glob(f"*/*{_SUCCESSOR}"), *parent.glob(f"*/*{_DOOMED}")]:
        complete_swap(leftover.with_suffix(""))
        shutil.rmtree(leftover, ignore_errors=True)
