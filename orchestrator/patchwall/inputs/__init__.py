"""Turns the places that patches come from into submissions.

Each function takes a template, which carries what all its submissions share. Bad usage is raised by the call
itself, before any submission is made.
"""

from patchwall.inputs.commits import from_range, from_working_tree
from patchwall.inputs.hidden import read_hidden
from patchwall.inputs.manifest import from_manifest
from patchwall.inputs.patch_files import from_paths
from patchwall.inputs.swebench import from_swebench, swebench_report

__all__ = [
    "from_manifest",
    "from_paths",
    "from_range",
    "from_swebench",
    "from_working_tree",
    "read_hidden",
    "swebench_report",
]
