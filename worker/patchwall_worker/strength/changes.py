"""The source that a patch changes."""

from dataclasses import dataclass

from patchwall_core.diff import FileDiff, Hunk, compare
from patchwall_core.privacy import is_private
from patchwall_core.tree import LINK, SUBMODULE, Tree
from patchwall_worker.languages.common.prose import Mentions, is_build_file
from patchwall_worker.project import Project
from patchwall_worker.strength.source import Source
from patchwall_worker.syntax import language_of


@dataclass(frozen=True)
class ChangedFile:
    old: Source
    new: Source
    hunks: list[Hunk]
    """Those that change more than layout, comments and logging."""
    is_new: bool

    @property
    def code_lines(self) -> list[int]:
        return [line for hunk in self.hunks for line in new_lines(hunk) if self.new.code([line])]


def changed_source(project: Project, base: Tree, patched: Tree) -> list[ChangedFile]:
    files, inert = [], Mentions(patched, project.role, project.root).inert(base.changed(patched))
    own = set(project.concerning(base.changed(patched), used=False))
    for diff in compare(base, patched, context=0):
        if diff.path in inert or diff.path not in own or not _is_source(project, diff, patched):
            continue
        old_path = diff.old_path or diff.path
        old = Source(old_path, base.read(old_path) if old_path in base else b"", diff.removed)
        new = Source(diff.path, patched.read(diff.path), diff.added)
        if hunks := [h for h in diff.hunks if old.code(old_lines(h)) != new.code(new_lines(h))]:
            files.append(ChangedFile(old, new, hunks, is_new=old_path not in base))
    return files


def _is_source(project: Project, diff: FileDiff, patched: Tree) -> bool:
    path = diff.path
    if diff.binary or path not in patched or patched.entries[path].mode in (LINK, SUBMODULE):
        return False
    role, is_code = project.role(path), language_of(path) is not None
    if role == "test" or (not is_code and (role == "mixed" or is_private(path))):
        return False
    return not is_build_file(path, patched)


def old_lines(hunk: Hunk) -> range:
    return range(hunk.old_start, hunk.old_start + hunk.old_count)


def new_lines(hunk: Hunk) -> range:
    return range(hunk.new_start, hunk.new_start + hunk.new_count)
