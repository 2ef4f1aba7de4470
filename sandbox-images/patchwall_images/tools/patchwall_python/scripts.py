"""Launchers for a project's console scripts. Those of the environment hand over to the build's."""

from __future__ import annotations

import configparser
import glob
import os

from . import places

LAUNCHER = """#!{python}
import os, sys
if __file__ != {built!r} and os.path.isdir({wheel!r}):
    os.execv({built!r}, sys.argv)
from {module} import {first}
if __name__ == "__main__":
    sys.exit({target}())
"""


def console_scripts(site: str) -> dict[str, str]:
    parser = configparser.ConfigParser(delimiters=("=",), interpolation=None, strict=False)
    parser.optionxform = str  # type: ignore[assignment,method-assign]
    parser.read(glob.glob(f"{site}/*/entry_points.txt"), "utf-8")
    return dict(parser["console_scripts"]) if parser.has_section("console_scripts") else {}


def write_scripts(folder: str, scripts: dict[str, str], built_in: str = places.SCRIPTS) -> None:
    """Existing programs stay, so that a project cannot replace `python`."""
    for name, reference in scripts.items():
        module, _, target = (part.strip() for part in reference.partition("[")[0].partition(":"))
        path = os.path.join(folder, name)
        if not target or "/" in name or os.path.lexists(path):
            continue
        os.makedirs(folder, exist_ok=True)
        where = {"python": places.PYTHON, "wheel": places.WHEEL, "built": f"{built_in}/{name}"}
        with open(path, "w", encoding="utf-8") as file:
            file.write(LAUNCHER.format(module=module, first=target.partition(".")[0], target=target, **where))
        os.chmod(path, 0o755)
