"""Moves a project's node_modules to /env, and links them into a tree. Nothing is ever copied.

Usage: modules.py store, or modules.py link
"""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

STORE = Path("/env/node")
CACHES = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")
WRITTEN_IN_PLACE = {
    "vitest": [f"dist/{folder}tsconfig.tmp.tsbuildinfo" for folder in ("", "chunks/", "vendor/")]
}
"""Files that a package writes into its own folder. The store is read-only, so they lead to /tmp."""


def module_folders(top: Path) -> Iterator[Path]:
    for folder, below, _ in os.walk(top):
        if "node_modules" in below:
            below.remove("node_modules")
            yield Path(folder, "node_modules")


def link_copies(local: dict[str, str], folders: list[Path]) -> None:
    """Some installers copy a sibling, which would then stay as the base has it."""
    for name, source in local.items():
        copies = [folder / name for folder in folders]
        copies += Path("node_modules").glob(f".[pb]*/{name.replace('/', '+')}@file*/node_modules/{name}")
        for copy in (path for path in copies if path.is_dir() and not path.is_symlink()):
            # A release of the same package from the registry is not the sibling.
            if (copy / "package.json").read_bytes() == Path(source, "package.json").read_bytes():
                shutil.rmtree(copy)
                copy.symlink_to(Path(source).resolve())


def lead_out_writes(folders: list[Path]) -> None:
    for name, files in WRITTEN_IN_PLACE.items():
        for path in (folder / name / file for folder in folders for file in files):
            if path.parent.is_dir():
                path.unlink(missing_ok=True)
                path.symlink_to(f"/tmp/{name}-{path.name}")


def store(local: dict[str, str]) -> None:
    folders = list(module_folders(Path()))
    link_copies(local, folders)
    links = [path for folder in folders for path in folder.rglob("*") if path.is_symlink()]
    # Links to the tree's own packages must still lead into the tree.
    for link, target in [(link, link.resolve()) for link in links]:
        if "node_modules" not in target.parts:
            link.unlink()
            link.symlink_to(target)
    lead_out_writes(folders)
    for folder in folders:
        (STORE / folder).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder, STORE / folder)


def link() -> None:
    """Entry by entry, since tools write caches into node_modules."""
    for folder in module_folders(STORE):
        here = folder.relative_to(STORE)
        if here.parent.is_dir():
            here.mkdir(exist_ok=True)
            for name in set(os.listdir(folder)).difference(CACHES):
                if (path := here / name).is_symlink() and path.readlink() == folder / name:
                    continue
                # An install would replace a package that the tree brings with it.
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                path.unlink(missing_ok=True)
                path.symlink_to(folder / name)


if __name__ == "__main__":
    store(json.loads(sys.argv[2])) if sys.argv[1] == "store" else link()
