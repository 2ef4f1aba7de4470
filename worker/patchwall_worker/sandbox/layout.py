"""What the writable places should hold after a reset: a tree, over the products of a kept build."""

import stat
from collections.abc import Mapping

from patchwall_core.tree import SUBMODULE, Tree
from patchwall_worker.sandbox.protocol import WORK

Spec = tuple[int, str, int]
"""A mode, a blob id, and an mtime in nanoseconds: 0 for "newer than every product"."""
Layout = dict[str, Spec]
Survey = Mapping[str, tuple[int, str, int, int]]
"""By path, what a runner found: a Spec and a size."""

FOLDER: Spec = (stat.S_IFDIR, "", 0)
_SECOND_NS = 10**9


def tree_layout(tree: Tree) -> Layout:
    return {
        f"{WORK}/{path}": FOLDER if mode == SUBMODULE else (mode, blob, 0)
        for path, (mode, blob) in tree.entries.items()
    }


def folders_of(paths: Mapping[str, object]) -> set[str]:
    folders = {""}
    for path in paths:
        while (path := path.rpartition("/")[0]) not in folders:
            folders.add(path)
    return folders


def over_build(tree: Tree, sources: Survey, products: Survey) -> tuple[Layout, int]:
    """The layout, and the time that files of the tree must pass unless they get their old one."""
    layout = tree_layout(tree)
    floor_ns = max((spec[2] for found in (sources, products) for spec in found.values()), default=0)
    for path, (mode, blob, mtime_ns, size) in sources.items():
        spec = layout.get(path)
        if spec and spec[:2] == (mode, blob):
            layout[path] = (mode, blob, mtime_ns)
        elif (
            spec
            and spec != FOLDER
            and mtime_ns + _SECOND_NS > floor_ns
            and len(tree.read_blob(spec[1])) == size
        ):
            # Python's bytecode, for one, knows its source only by size and whole second.
            floor_ns = max(floor_ns, (mtime_ns // _SECOND_NS + 1) * _SECOND_NS)
    if products:
        folders = folders_of(layout)
        # A removed package must not live on as a folder of products.
        closed = (folders_of(sources) - folders - {WORK}) | {
            path for path in layout if layout[path] != FOLDER
        }
        for path, (mode, blob, mtime_ns, _) in products.items():
            if path not in folders and path not in layout and not _inside(path, closed):
                layout[path] = (mode, blob, mtime_ns)
    return layout, floor_ns


def _inside(path: str, closed: set[str]) -> bool:
    while path := path.rpartition("/")[0]:
        if path in closed:
            return True
    return False


def changes(old: Layout, new: Layout) -> list[tuple[str, Spec | None]]:
    changed: list[tuple[str, Spec | None]] = [(p, spec) for p, spec in new.items() if old.get(p) != spec]
    for path, _ in changed:
        if "\0" in path or not {"", ".", ".."}.isdisjoint(path[1:].split("/")):
            raise ValueError(f"{path!r} is not a path inside the tree")
    return changed + [(path, None) for path in old if path not in new]
