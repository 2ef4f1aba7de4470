"""Which of a tree's modules import which."""

import re
from collections.abc import Callable, Iterable

from patchwall_core.tree import Tree

IMPORT = re.compile(rb"^[ \t]*(?:from[ \t]+(\.*)([\w.]*)[ \t]+)?import[ \t]+(\([^)]*|[^\n#]*)", re.M)
MOST_REMEMBERED = 10_000
_imports_by_blob: dict[str, list[tuple[int, list[str]]]] = {}


def imported_by(
    tree: Tree, start: Iterable[str], among: Iterable[str], name_of: Callable[[str], str]
) -> set[str]:
    """Those of the files `among` that the files of `start` import, directly or through each other."""
    left, found, waiting = {name_of(path): path for path in among}, set(), list(start)
    while waiting and left:
        path = waiting.pop()
        package = name_of(path).split(".")[: None if path.endswith("__init__.py") else -1]
        for level, name in _imports(tree, path):
            parts = [*(package[: len(package) - level + 1] if level else ()), *name]
            reached = filter(None, (left.pop(".".join(parts[: at + 1]), None) for at in range(len(parts))))
            for each in reached:
                found.add(each)
                waiting.append(each)
    return found


def _imports(tree: Tree, path: str) -> list[tuple[int, list[str]]]:
    """The level and the parts of each imported name."""
    blob = tree.entries[path].blob
    if (imports := _imports_by_blob.get(blob)) is None:
        if len(_imports_by_blob) > MOST_REMEMBERED:
            _imports_by_blob.clear()
        imports = _imports_by_blob[blob] = [
            (len(dots), (module + b"." + name).decode().strip(".").split("."))
            for dots, module, names in IMPORT.findall(tree.read(path))
            for name in re.findall(rb"(?:^|[(,])\s*([\w.*]+)", names)
        ]
    return imports
