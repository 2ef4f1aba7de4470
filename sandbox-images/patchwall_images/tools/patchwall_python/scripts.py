"""Launchers for a project's console scripts."""

from __future__ import annotations

import os

from . import places

LAUNCHER = """#!{python}
import sys
from {module} import {first}
if __name__ == "__main__":
    sys.exit({target}())
"""


def write_scripts(folder: str, scripts: dict[str, str]) -> None:
    """Existing programs stay, so that a project cannot replace `python`."""
    for name, reference in scripts.items():
        module, _, target = (part.strip() for part in reference.partition("[")[0].partition(":"))
        path = os.path.join(folder, name)
        if not target or "/" in name or os.path.lexists(path):
            continue
        os.makedirs(folder, exist_ok=True)
        first = target.partition(".")[0]
        with open(path, "w", encoding="utf-8") as file:
            file.write(LAUNCHER.format(python=places.PYTHON, module=module, first=first, target=target))
        os.chmod(path, 0o755)
