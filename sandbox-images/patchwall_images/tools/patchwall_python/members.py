"""The repository's own packages that the project depends on. /env holds none of their source."""

from __future__ import annotations

import glob
import importlib.metadata
import os
import re
import shutil
from pathlib import Path

from . import places
from .scripts import console_scripts, write_scripts

FOLDER = f"{places.ENV}/members"
PRODUCTS = Path(f"{FOLDER}/products")
"""What their builds made, by its place in the tree."""


def keep_products(folder: str) -> None:
    """Called in the member's folder. A file that the wheel only moves becomes a link to the tree's."""
    generated = Path(folder, "generated")
    for product in [path for path in generated.rglob("*") if path.is_file()]:
        place = PRODUCTS / Path.cwd().relative_to(places.WORK) / product.relative_to(generated)
        place.parent.mkdir(parents=True, exist_ok=True)
        namesakes = (path for path in Path.cwd().rglob(glob.escape(product.name)) if path.is_file())
        same = [path for path in namesakes if path.read_bytes() == product.read_bytes()]
        if same:
            place.symlink_to(max(same, key=lambda path: path.parent.name == product.parent.name))
        else:
            shutil.move(str(product), place)
    shutil.rmtree(generated, ignore_errors=True)


def remove_releases(site: str, names: list[str]) -> None:
    for release in list(importlib.metadata.distributions(path=[site])):
        if re.sub(r"[-_.]+", "-", release.metadata["Name"]).lower() in names:
            _remove([Path(os.path.normpath(str(file.locate()))) for file in release.files or ()], site)


def put_in_place(site: str, held: list[str]) -> None:
    """Remove the releases of the packages that the tree holds, and install the members' metadata."""
    remove_releases(site, held)
    for own in sorted(glob.glob(f"{FOLDER}/*/site")):
        # No later build makes a member's scripts again.
        write_scripts(f"{places.ENV}/bin", console_scripts(own), built_in=f"{places.ENV}/bin")
        shutil.copytree(own, site, dirs_exist_ok=True)


def _remove(files: list[Path], site: str) -> None:
    """A folder that stayed behind would be imported as a namespace package."""
    for file in files:
        file.unlink(missing_ok=True)
    folders = {folder for file in files for folder in file.parents if Path(site) in folder.parents}
    for folder in sorted(folders, reverse=True):
        shutil.rmtree(folder / "__pycache__", ignore_errors=True)
        if folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()


def restore_products() -> None:
    for product in PRODUCTS.rglob("*"):
        place = Path(places.WORK, product.relative_to(PRODUCTS))
        if (product.is_symlink() or product.is_file()) and not os.path.lexists(place):
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(product, place, follow_symlinks=False)
