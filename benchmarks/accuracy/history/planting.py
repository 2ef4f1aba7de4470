"""Plants a regression beside a real fix: one that the test command is seen to catch with an older test."""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from benchmarks.accuracy.history.cases import Case, blamed, files_of_tests, text_of, written
from benchmarks.accuracy.history.commits import Fix, is_source, is_test
from benchmarks.accuracy.history.plain import Label
from patchwall_core.tree import Tree

MOST_TRIES = 6
_PHRASE = re.compile(r"""["'`][^"'`\n]*?\b([A-Za-z]+(?: [A-Za-z]+){2,})""")
_FLIPS = {"return true": "return false", "return false": "return true", " === ": " !== ", " == ": " != "}
_NO_STATEMENT = re.compile(r"\s*(//|/?\*|import\b|@)")


@dataclass(frozen=True)
class Edit:
    path: str
    at: int
    old: str
    new: str

    def applied(self, tree: Tree) -> Tree:
        text = text_of(tree, self.path)
        return written(tree, {self.path: text[: self.at] + self.new + text[self.at + len(self.old) :]})


@dataclass(frozen=True)
class Regression:
    fix: Fix
    edit: Edit
    tree: Tree
    failing: list[Case]


def _old_lines(fix: Fix) -> Iterator[tuple[str, int, str]]:
    """Lines of source that the fix leaves alone, with their offsets."""
    for path in sorted(filter(is_source, fix.fixed)):
        old, at = set(text_of(fix.base, path).splitlines(keepends=True)), 0
        for line in text_of(fix.fixed, path).splitlines(keepends=True):
            if line in old and not _NO_STATEMENT.match(line):
                yield path, at, line
            at += len(line)


def _edits(fix: Fix) -> Iterator[Edit]:
    """In turn, a garbled message that few tests quote, and a flipped condition."""
    quoting = [path for path in fix.base if is_test(path) and path.endswith(".snap")]
    tests = "\n".join(text_of(fix.base, path) for path in (*files_of_tests(fix.base), *quoting))
    tests = re.sub(r"(?m)^\s*((it|test|describe)\(|//|/?\*).*", "", tests)
    messages, flips = [], []
    for path, at, line in _old_lines(fix):
        if (found := _PHRASE.search(line)) and found[1] in tests:
            messages.append(Edit(path, at + found.start(1), found[1], " ".join(found[1].split()[::-1])))
        flips += [Edit(path, at + line.index(old), old, new) for old, new in _FLIPS.items() if old in line]
    for edits in (messages, flips):
        random.Random(fix.commit).shuffle(edits)
    messages.sort(key=lambda edit: tests.count(edit.old))
    return filter(None, chain.from_iterable(zip_longest(messages, flips)))


def plant(fix: Fix, label: Callable[[Tree], Label]) -> Regression | None:
    """If it can, one that spares the fix's own tests: they then still prove the fix."""
    wider = None
    for edit in islice(_edits(fix), MOST_TRIES):
        result = label(tree := edit.applied(fix.fixed))
        if result.green or result.hung:
            continue
        failing = blamed(tree, result.output, label(fix.fixed).output)
        are_old = [case.text in text_of(fix.base, case.path) for case in failing]
        if any(are_old):
            if all(are_old):
                return Regression(fix, edit, tree, failing)
            wider = wider or Regression(fix, edit, tree, failing)
    return wider
