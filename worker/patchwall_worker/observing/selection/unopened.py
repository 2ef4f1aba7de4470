"""Documents and tools' settings that no process of a test run opens. This holds for every runner."""

import posixpath

from patchwall_core.results import OUTSIDE, TestRun
from patchwall_core.tree import FILE, Tree
from patchwall_worker.languages.common.prose import CODE, Mentions, is_build_file
from patchwall_worker.project import Project


def changes_nothing_opened(project: Project, known: TestRun, old: Tree, new: Tree) -> bool:
    """`known` is a run of `old`. Its build was not watched, so no file counts that any code names."""
    changed = old.changed(new)
    if known.touched is None or OUTSIDE in known.results:
        return not changed
    touched = set(known.touched)
    for path in changed:
        is_plain = all(tree.entries[path].mode == FILE for tree in (old, new) if path in tree)
        if not is_plain or path in touched or CODE.fullmatch(path) or is_build_file(path, new):
            return False
        if (path in old) != (path in new) and _holder(path, old, new) in touched:
            return False
    mentions = Mentions(new, project.role, project.root)
    return len(mentions.inert(changed)) == len(changed) and not any(map(mentions.only_in_tests, changed))


def _holder(path: str, *trees: Tree) -> str:
    """The folder whose listing differs."""
    while (path := posixpath.dirname(path)) and not all(tree.subtree(path).entries for tree in trees):
        continue
    return f"{path}/"
