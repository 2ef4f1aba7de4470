"""Patches into trees, and trees into diffs, in memory."""

from patchwall_core.diff.apply import Applied, apply_patch
from patchwall_core.diff.comparison import FileDiff, Hunk, Line, compare
from patchwall_core.diff.limits import MAX_FILES, MAX_PATCH_BYTES
from patchwall_core.diff.paths import check_path
from patchwall_core.diff.writer import unified

__all__ = [
    "MAX_FILES",
    "MAX_PATCH_BYTES",
    "Applied",
    "FileDiff",
    "Hunk",
    "Line",
    "apply_patch",
    "check_path",
    "compare",
    "unified",
]
