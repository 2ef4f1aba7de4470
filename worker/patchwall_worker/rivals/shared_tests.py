"""Pools the rivals' tests, so that one run gives a rival's result in all of them."""

import posixpath
from collections.abc import Iterator, Sequence

from patchwall_core.results import TestRun
from patchwall_core.trace.evidence import RED
from patchwall_core.trace.piles import Cell, Member, SharedTest
from patchwall_core.tree import Tree
from patchwall_worker.languages.python.tolerating import tolerating
from patchwall_worker.observing.edits import WORD, vocabulary
from patchwall_worker.rivals.field import Field
from patchwall_worker.syntax import language_of

MOST_TESTS, MOST_SEPARATE_RUNS = 500, 3
_FILES_STAND_ALONE = ("python", "javascript", "typescript", "tsx")
"""Elsewhere two copies of a test file would define the same names, and not compile."""


def shared_tests(field: Field) -> tuple[SharedTest, ...]:
    """A test that several rivals wrote alike is taken once."""
    found: dict[tuple[str, str], SharedTest] = {}
    separate = set[str]()
    for number, rival in enumerate(field.rivals.values()):
        tree = field.tree(rival)
        new_names = _new_names(field, tree) if rival.tests else set()
        for test in rival.tests:
            source, named = field.project.test_source(tree, test.id), field.project.identify(test.id)
            key = (source.shape, named.case) if source and source.shape else (rival.id, test.id)
            copy = _copy_of(field, named.file, number) if test.id.startswith(named.file) else None
            if key in found or not (copy or rival.id in separate or len(separate) < MOST_SEPARATE_RUNS):
                continue
            separate |= set() if copy else {rival.id}
            used = new_names.intersection(WORD.findall(source.text if source else ""))
            asked = used.intersection(WORD.findall(field.claim))
            found[key] = SharedTest(
                id=test.id,
                author=rival.id,
                copy_id=copy and copy + test.id.removeprefix(named.file),
                private=tuple(sorted(used - asked)),
                asked=tuple(sorted(asked)),
            )
    return tuple(found.values())[:MOST_TESTS]


def with_copies(field: Field, source: Tree, tests: Sequence[SharedTest]) -> Tree:
    """The source with the base's tests and their settings, the copies, and the data that came with those."""
    project, tree = field.project, field.project.mix(source, field.base)
    files = {(t.author, _path(field, t.id), _path(field, t.copy_id)) for t in tests if t.copy_id}
    for author, path, copy in sorted(files):
        theirs = field.tree(field.rivals[author])
        new = (p for p in field.base.changed(theirs) if p not in tree and p in theirs and p != path)
        data = [p for p in new if project.role(p) == "test" and not _steers(field, p)]
        if path in theirs:
            is_python = language_of(path) == "python"
            content = tolerating(theirs, path) if is_python else theirs.read(path)
            tree = tree.taking(theirs, data).with_files({copy: content})
    return tree


def separate_trees(field: Field, source: Tree, tests: Sequence[SharedTest]) -> Iterator[tuple[str, Tree]]:
    for author in dict.fromkeys(test.author for test in tests if not test.copy_id):
        yield author, field.project.mix(source, field.tree(field.rivals[author]))


def files_of(field: Field, ids: Sequence[str]) -> tuple[str, ...] | None:
    """None if some id does not name its file."""
    is_named = all(field.project.identify(test_id).file for test_id in ids)
    return tuple(dict.fromkeys(_path(field, test_id) for test_id in ids)) if is_named else None


def cells(field: Field, rival: Member, runs: Sequence[tuple[SharedTest, TestRun]]) -> Iterator[Cell]:
    names = _names(field, tree := field.tree(rival), tree) if runs else set()
    for test, run in runs:
        result = run.result(test.copy_id or test.id)
        is_stuck = result.status == "missing" and run.status in ("stopped", "crashed")
        if result.status == "passed" and not run.forgery:
            yield "passed"
        elif not (result.status in RED or is_stuck or run.status == "build_failed"):
            yield "unknown"
        elif not names.issuperset(test.asked):
            yield "failed"
        elif result.missing_name or run.status == "build_failed" or not names.issuperset(test.private):
            yield "private"
        else:
            yield "failed"


def _new_names(field: Field, patched: Tree) -> set[str]:
    return _names(field, patched, patched) - _names(field, field.base, patched)


def _names(field: Field, tree: Tree, patched: Tree) -> set[str]:
    """What `tree` defines in the source files that the patch changes."""
    paths = (p for p in field.base.changed(patched) if p in tree and field.project.role(p) != "test")
    return set[str]().union(*(vocabulary(path, tree.read(path)) for path in paths))


def _copy_of(field: Field, file: str, number: int) -> str | None:
    """Beside the file, so that its imports and fixtures still work, and named as a test."""
    folder, name = posixpath.split(file)
    start = "test_" * name.startswith("test_")
    copy = posixpath.join(folder, f"{start}rival{number}_{name.removeprefix(start)}")
    are_tests = all(field.project.role(field.project.outer_path(path)) == "test" for path in (file, copy))
    is_own_runner = not field.project.config.test.command
    return copy if language_of(file) in _FILES_STAND_ALONE and are_tests and is_own_runner else None


def _path(field: Field, test_id: str) -> str:
    return field.project.outer_path(field.project.identify(test_id).file)


def _steers(field: Field, path: str) -> bool:
    return posixpath.basename(path) == "conftest.py" or field.project.runner.steers_tests(path)
