"""Documents and tools' settings that no process of a test run opens. This holds for every runner."""

import posixpath
import re
from collections.abc import Collection

from patchwall_core.tree import FILE, Tree
from patchwall_worker.languages.common.prose import CODE, Mentions, is_build_file
from patchwall_worker.project import Project

_PART_OF_A_PATH = re.compile(r"""https?://\S+|(?<=["'/])([\w.-]+)(?=["'/])""")
_ONLY_DECLARES = re.compile(r".*\.(toml|json|lock|cfg|in|txt|xml|sum|mod)")


def unopened(project: Project, touched: Collection[str] | None, old: Tree, new: Tree) -> set[str]:
    """The changed files that cannot matter, given what a run of `old` has touched.

    Its build was not watched, so no file counts that any code names. Nor does one that is removed, since a
    test may only ask whether it exists.
    """
    if touched is None:
        return set()
    touched, paths = set(touched), []
    for path in old.changed(new):
        is_plain = path in new and all(tree.entries[path].mode == FILE for tree in (old, new) if path in tree)
        is_found = path in touched or (
            path not in old and f"{relisted_folders(path, old, new)[-1]}/" in touched
        )
        if is_plain and not (is_found or CODE.fullmatch(path) or is_build_file(path, new)):
            paths.append(path)
    mentions = Mentions(new, project.role, project.root)
    paths = [path for path in mentions.inert(paths) if not mentions.only_in_tests(path)]
    scripts = (p for p in (new if paths else ()) if is_build_file(p, new) and not _ONLY_DECLARES.fullmatch(p))
    named = set(_PART_OF_A_PATH.findall(" ".join(map(new.text, scripts))))
    return {path for path in paths if named.isdisjoint(path.split("/"))}


def relisted_folders(path: str, *trees: Tree) -> list[str]:
    """Those whose listing differs, for a file that only one of the trees has."""
    folders = [posixpath.dirname(path)]
    while folders[-1] and not all(any(p.startswith(f"{folders[-1]}/") for p in tree) for tree in trees):
        folders.append(posixpath.dirname(folders[-1]))
    return folders
