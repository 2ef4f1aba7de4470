"""Which edits a test reaches: it runs their lines, uses the names that they define, or opens their files."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from patchwall_core.judging.observations import Edit, FileChange, Reach
from patchwall_core.results import TestRun
from patchwall_core.tree import Tree
from patchwall_worker.languages.common.prose import CODE, Mentions
from patchwall_worker.observing.edits import WORD
from patchwall_worker.project import Project
from patchwall_worker.syntax import language_of

MOST_USERS = 40
"""How many files are watched for the use of one changed name."""
OUTSIDE_TESTS = ""
_NOT_CODE = re.compile(r"""(?<![f\w])("[^"\n]*"|'[^'\n]*')|(#|//) .*""")
_IMPORT = re.compile(r"\s*+((from|import|use|#\s*include)\b|\w++,?\s*$|.*\brequire\()")


class Reaches:
    def __init__(self, project: Project, tree: Tree, files: Sequence[FileChange]) -> None:
        self._tree, self._edits = tree, [edit for file in files for edit in file.edits]
        self._users = _users_of(list(filter(_has_no_body, self._edits)), tree, project)
        changed = [file for file in files if file.role != "test" and file.path in tree]
        self._telltales = {f.path for f in changed if f.is_new or f.role == "prose" or CODE.fullmatch(f.path)}
        watched = [*(file.path for file in changed), *itertools.chain(*self._users.values())]
        self.paths = tuple(dict.fromkeys(watched)) if self._edits else ()
        """What a run has to measure."""

    def measure(self, run: TestRun, texts: Mapping[str, str]) -> dict[str, Reach]:
        """`texts` holds the source of each test that is asked about, by its id in `run`."""
        ran = defaultdict[str, set[tuple[str, int]]](set)
        for path, lines in (run.coverage or {}).items():
            for number, tests in lines.items():
                for test in (tests or (OUTSIDE_TESTS,)) if tests is not None else ():
                    ran[test].add((path, number))
        texts_by_path = {path: self._tree.text(path).split("\n") for path in run.coverage or ()}

        def words(places: set[tuple[str, int]]) -> set[str]:
            lines = (texts_by_path[path][n - 1] for path, n in places if n <= len(texts_by_path[path]))
            return {word for line in lines if not _IMPORT.match(line) for word in WORD.findall(line)}

        # A runner that cannot tell its tests apart gives each of them all that ran.
        tells_apart = run.opened is not None or len(ran.keys() - {OUTSIDE_TESTS}) > 0
        own_lines = {(edit.path, number) for edit in self._users for number in edit.lines}
        on_import = _Trail(run, OUTSIDE_TESTS, ran[OUTSIDE_TESTS], words(ran[OUTSIDE_TESTS] - own_lines))
        possible = frozenset(edit for edit in self._edits if self._is_possible(edit, run, on_import))
        found = {}
        for test_id, text in texts.items():
            name = run.result(test_id).part_of or test_id
            places = ran[name] if tells_apart else ran[OUTSIDE_TESTS] - own_lines
            trail = _Trail(run, name, places, words(places) | set(WORD.findall(_NOT_CODE.sub(" ", text))))
            seen = frozenset(edit for edit in self._edits if trail.reaches(edit))
            found[test_id] = Reach(seen, possible, not trail.opened.isdisjoint(self._telltales))
        return found

    def _is_possible(self, edit: Edit, run: TestRun, on_import: "_Trail") -> bool:
        is_measured = edit.path in (run.coverage or ())
        if not _has_no_body(edit):
            return not is_measured or (edit.adds and on_import.reaches(edit))
        if is_measured and edit.lines and on_import.never_ran(edit):
            return False
        users = self._users[edit]
        # With no user in the source, a framework, a build step or the import itself puts it to use.
        is_watched = users and len(users) < MOST_USERS and all(path in (run.coverage or ()) for path in users)
        can_see = is_watched and (run.opened is not None or language_of(edit.path))
        return not can_see or edit.path in on_import.opened or not on_import.words.isdisjoint(edit.names[-1:])


def _users_of(edits: list[Edit], tree: Tree, project: Project) -> dict[Edit, list[str]]:
    """The first source files that name what each edit defines."""
    users: dict[Edit, list[str]] = {edit: [] for edit in edits}
    named = [edit for edit in edits if edit.names and edit.names[-1]]
    names = rf"(?<!\w)(?:{'|'.join({re.escape(edit.names[-1]) for edit in named})})(?!\w)"
    for path in Mentions(tree, project.role, project.root).source if named else ():
        found = Counter(re.findall(names, tree.text(path)))
        for edit in named:
            # In its own file, the first mention is its definition.
            if found[edit.names[-1]] > (path == edit.path) and len(users[edit]) < MOST_USERS:
                users[edit].append(path)
    return users


def _has_no_body(edit: Edit) -> bool:
    """A constant, a deleted definition or a data file: no test runs a line of it."""
    return not edit.function and not (edit.adds and edit.lines)


class _Trail:
    """What one test ran, named and opened."""

    def __init__(self, run: TestRun, test_id: str, places: set[tuple[str, int]], words: set[str]) -> None:
        self._coverage, self._places, self.words = run.coverage or {}, places, words
        self.opened = {path for path, tests in (run.opened or {}).items() if test_id in tests}

    def never_ran(self, edit: Edit) -> bool:
        return any(self._coverage.get(edit.path, {}).get(number, ()) is None for number in edit.lines)

    def reaches(self, edit: Edit) -> bool:
        if any((edit.path, number) in self._places for number in edit.lines):
            return True
        if not language_of(edit.path):
            return edit.path in self.opened
        if self.never_ran(edit):
            return False
        # A signature or a deletion has no line of its own for a test to run.
        if edit.function and edit.path in self._coverage:
            return any((edit.path, number) in self._places for number in edit.function)
        return not edit.function and not self.words.isdisjoint(edit.names)
