"""Changed files that cannot matter, since no process of a test run opens them."""

import posixpath
import re
from collections.abc import Collection

from patchwall_core.tree import FILE, LINK, SUBMODULE, Tree
from patchwall_worker.languages.common.prose import CODE, Mentions, is_build_file
from patchwall_worker.project import Project

_PART_OF_A_PATH = re.compile(r"""https?://\S+|(?<=["'/])([\w.-]+)(?=["'/])""")
_ONLY_DECLARES = re.compile(r".*\.(toml|json|lock|cfg|in|txt|xml|sum|mod)")


def unopened(project: Project, touched: Collection[str] | None, old: Tree, new: Tree) -> set[str]:
    """Documents and tools' settings, given what a run of `old` has touched. This holds for every runner.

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


def only_for_the_build(project: Project, touched: Collection[str] | None, old: Tree, new: Tree) -> set[str]:
    """Edited files of any kind, where the map shows who uses the build's products. Those run in any case."""
    if touched is None or not project.runner.sees_products:
        return set()
    edited = (path for path in set(old.changed(new)).difference(touched) if path in old and path in new)
    return {path for path in edited if not (is_build_file(path, new) or changes_mode(path, old, new))}


def changes_mode(path: str, old: Tree, new: Tree) -> bool:
    modes = {tree.entries[path].mode for tree in (old, new) if path in tree}
    return len(modes) > 1 or bool(modes & {LINK, SUBMODULE})


def relisted_folders(path: str, *trees: Tree) -> list[str]:
    """Those whose listing differs, for a file that only one of the trees has."""
    folders = [posixpath.dirname(path)]
    while folders[-1] and not all(any(p.startswith(f"{folders[-1]}/") for p in tree) for tree in trees):
        folders.append(posixpath.dirname(folders[-1]))
    return folders
