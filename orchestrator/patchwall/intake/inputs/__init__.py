"""Turns the places that patches come from into submissions.

Each function takes a template, which carries what all its submissions share. Bad usage is raised by the call
itself, before any submission is made.
"""

from patchwall.intake.inputs.commits import from_commit, from_range, from_working_tree, last_commits
from patchwall.intake.inputs.hidden import read_hidden
from patchwall.intake.inputs.manifest import from_manifest
from patchwall.intake.inputs.patch_files import from_paths, in_folders_task
from patchwall.intake.inputs.swebench import from_swebench, swebench_report

__all__ = [
    "from_commit",
    "from_manifest",
    "from_paths",
    "from_range",
    "from_swebench",
    "from_working_tree",
    "in_folders_task",
    "last_commits",
    "read_hidden",
    "swebench_report",
]
