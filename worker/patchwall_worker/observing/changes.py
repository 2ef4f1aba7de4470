"""What a patch does to each file. A changed file is an edit unless it is shown to be something else."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from patchwall_core.diff import compare
from patchwall_core.judging.observations import Edit, FileChange
from patchwall_core.tree import Tree
from patchwall_worker.languages.common.prose import Mentions, is_build_file
from patchwall_worker.observing.descriptions import without_descriptions
from patchwall_worker.observing.edits import TOKEN, WORD, edits_in, vocabulary
from patchwall_worker.project import Project
from patchwall_worker.syntax import language_of

_MODULE = re.compile(r"(?:src/|lib/)?(.*?)(?:/(?:__init__|index|mod))?\.(py|rs|[cm]?[jt]sx?)", re.S)


def changes_of(project: Project, base: Tree, patched: Tree) -> tuple[FileChange, ...]:
    changed, mentions = (
        project.concerning(base.changed(patched)),
        Mentions(patched, project.role, project.root),
    )
    # Of a file that is both, only the part that follows the source counts.
    source = project.mix(patched, base)
    paths = [path for path in changed if source.entries.get(path) != base.entries.get(path)]
    inert = mentions.inert(paths)
    files = {path: FileChange(path, inert.get(path, "test"), is_new=path not in base) for path in changed}
    paths = [path for path in paths if path not in inert]
    for path in paths:
        edits = _edits(path, base, source, paths)
        if edits and source.entries.get(path) != patched.entries.get(path):
            edits = _edits(path, base, patched, changed)  # for the lines' numbers
        is_data = path in base and not (language_of(path) or is_build_file(path, base))
        is_unknown = is_data and mentions.only_in_tests(path)
        files[path] = replace(files[path], role="unknown" if is_unknown else "source", edits=tuple(edits))
    return tuple(files.values())


def with_what_is_gone(files: tuple[FileChange, ...], base: Tree, patched: Tree) -> tuple[FileChange, ...]:
    """Only a lost test calls for this, since it parses every edited file twice more."""
    paths = [file.path for file in files if file.edits]
    kept = set[str]().union(*(vocabulary(path, _read(patched, path)) for path in paths))
    gone = {path: frozenset(vocabulary(path, _read(base, path)) - kept) for path in paths}
    return tuple(replace(file, gone=gone.get(file.path, frozenset())) for file in files)


def _read(tree: Tree, path: str) -> bytes:
    return tree.read(path) if path in tree else b""


def _edits(path: str, base: Tree, patched: Tree, changed: list[str]) -> list[Edit]:
    whole = Edit(path, names=(posixpath.basename(path),), adds=path not in base)
    if is_build_file(path, base) and path in base and path in patched:
        stems = {_stem(other) for other in changed if other not in base}
        return [] if _only_lists_or_describes(path, base, patched, stems) else [whole]
    old_path = path if path in base else next(_modules_named_like(path, base), path)
    edits = edits_in(path, _read(base, old_path), _read(patched, path))
    if edits is None or (path in base and _read(base, path) == _read(patched, path)):
        return [whole]
    return edits if path in patched else [replace(whole, names=(_stem(path),))]


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


def _modules_named_like(path: str, base: Tree) -> Iterator[str]:
    """A new `price/__init__.py` takes the place of `price.py`."""
    if not (new := _MODULE.fullmatch(path)):
        return
    for other in base:
        old = _MODULE.fullmatch(other) if new[1] in other else None
        if old and old[1] == new[1] and (old[2] == new[2] or not {old[2], new[2]} & {"py", "rs"}):
            yield other


def _only_lists_or_describes(path: str, base: Tree, patched: Tree, new_stems: set[str]) -> bool:
    """Whether a build file loses no token, and gains only lines that name the patch's new files."""
    for file in compare(base, base.taking(patched, [path]), context=0):
        added = without_descriptions(path, patched.text(path), file.added)
        removed = without_descriptions(path, base.text(path), file.removed)
        old, new = (Counter(TOKEN.findall("\n".join(lines))) for lines in (removed, added))
        unexplained = [line for line in added if new_stems.isdisjoint(WORD.findall(line))]
        if file.binary or old - new or any(Counter(TOKEN.findall(line)) - old for line in unexplained):
            return False
    return True
