"""Splits a Makefile into what builds the source and what runs tests."""

import posixpath
import re

from patchwall_core.tree import Tree
from patchwall_worker.languages.conventions import align, is_test_path, names_tests

NAMES = ("GNUmakefile", "makefile", "Makefile")
# A line with its continuations, and the recipe below it.
_LINE = r"(?:\\\r?\n|[^\n])*+\n"
_ITEM = re.compile(rf"{_LINE}(?:(?:[ \r]*\n|#.*\n)*+\t{_LINE})*+")
_HEAD = re.compile(r"(?:export |override )*([^#:=\n]+?)\s*(?:[:?+!]*=|:)")
_STEERS_RECIPES = {".IGNORE", ".ONESHELL", ".SHELLFLAGS", "SHELL", "MAKEFLAGS", ".PHONY", "check"}


def is_makefile(path: str) -> bool:
    return posixpath.basename(path) in NAMES or path.endswith(".mk")


def test_target(tree: Tree) -> str | None:
    text = next((tree.text(name) for name in NAMES if name in tree), "")
    rules = re.findall(r"^([^\s#:=][^#:=\n]*):(?!:?=)", text, re.MULTILINE)
    targets = {target for rule in rules for target in rule.split()}
    return next((name for name in ("test", "check", "tests") if name in targets), None)


def _items(tree: Tree, path: str) -> list[str]:
    text = tree.read(path).decode("utf-8", "surrogateescape") if path in tree else ""
    return _ITEM.findall(text if text.endswith("\n") or not text else text + "\n")


def _runs_tests(item: str, targets: set[str]) -> bool:
    head = _HEAD.match(item)
    names = head[1].split() if head else []
    return "NDEBUG" in item or any(name in _STEERS_RECIPES | targets or names_tests(name) for name in names)


def product_words(tree: Tree, path: str) -> list[str]:
    """The files, without suffixes, that `install` or a library needs, through rules and variables."""
    needs: dict[str, list[str]] = {}
    for item in _items(tree, path):
        for name in head[1].split() if (head := _HEAD.match(item)) else ():
            needs.setdefault(name, []).extend(re.findall(r"[\w./-]+", item))
    pending = [name for name in needs if name in ("all", "install") or name.endswith((".a", ".so"))]
    found = set(pending)
    while pending:
        fresh = {word for word in needs.get(pending.pop(), ()) if word not in found}
        found |= fresh
        # `all` may build the tests too, so a rule or variable with a test's name is not followed.
        pending += (word for word in fresh if word in needs and not _runs_tests(f"{word}:", set()))
    return [posixpath.splitext(word)[0] for word in found if word.endswith((".c", ".cc", ".cpp", ".o"))]


def _source_stems(path: str, source: Tree, tests: Tree) -> set[str]:
    """Source files that only one tree has, as the Makefile would name them, without their suffixes."""
    files = (p for p in source.changed(tests) if (p in source) != (p in tests) and not is_test_path(p))
    folder = "/" + posixpath.dirname(path)
    return {posixpath.splitext(posixpath.relpath("/" + file, folder))[0] for file in files}


def mix_makefile(path: str, source: Tree, tests: Tree, targets: set[str]) -> bytes | None:
    ours, theirs = _items(source, path), _items(tests, path)
    stems, all_tests = _source_stems(path, source, tests), is_test_path(path)

    def key(item: str) -> tuple[str, ...]:
        """A test's rule that only gains or loses a source file follows the source."""
        return tuple(
            word for word in item.split() if word != "\\" and posixpath.splitext(word)[0] not in stems
        )

    merged = []
    for mine, other in align(list(map(key, ours)), list(map(key, theirs))):
        item = ours[mine] if mine is not None else theirs[other or 0]
        if None not in (mine, other) or (all_tests or _runs_tests(item, targets)) == (mine is None):
            merged.append(item)
    for tree, items in ((source, ours), (tests, theirs)):
        if merged == items:
            return tree.read(path) if path in tree else None
    return "".join(merged).encode("utf-8", "surrogateescape")
