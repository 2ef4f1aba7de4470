"""How tests are named and mixed in any language."""

import posixpath
import re
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_TEST_WORDS = {"test", "tests", "testing", "unittest", "unittests", "testsuite", "testdata", "testcases"}
_TEST_WORDS |= {"gtest", "gmock", "googletest", "googlemock", "ctest", "doctest", "catch"}
_LOOK_ALIKE = re.compile(r"(la|con|pro|at|de|fas|shor|grea|smar|sof|ligh|brigh|hot|fit|whi)tests?$")
_STARTS_WITH_TEST = re.compile(r"test(?!ab|am|im|if)")
_CHECKS = re.compile(r"(?i)assert|expect|\bfail|not ok")
DEFINES_A_TEST = re.compile(
    r"(?m)^[ \t]*((async )?def test|(it|test)(\.\w+)*\(|#\[test\]|func Test|TEST\w*\(|@Test)"
)


def words(name: str) -> list[str]:
    """The lower-case words of a name in snake, kebab or camel case."""
    return [word.lower() for word in _WORD.findall(name)]


def _is_test_word(word: str) -> bool:
    return word in _TEST_WORDS or bool(_STARTS_WITH_TEST.match(word))


def names_tests(name: str) -> bool:
    """For the name of a target or an option, where `xmltest` is likelier than `backtest`."""
    return any(
        _is_test_word(w) or (w.endswith(("test", "tests")) and not _LOOK_ALIKE.search(w)) for w in words(name)
    )


def in_test_folder(path: str) -> bool:
    folders = path.split("/")[:-1]
    return folders[:1] in (["t"], ["spec"]) or any(map(_starts_or_ends_with_test, folders))


def is_test_path(path: str) -> bool:
    stem = posixpath.splitext(posixpath.basename(path))[0]
    return in_test_folder(path) or _starts_or_ends_with_test(stem) or stem.endswith((".spec", "_spec"))


def looks_like_test(path: str, text: str) -> bool:
    """Where no runner says what a test is, a name such as `xmltest.c` counts if the file checks something."""
    last = "".join(words(posixpath.splitext(posixpath.basename(path))[0])[-1:])
    return is_test_path(path) or ("test" in last and names_tests(last) and bool(_CHECKS.search(text)))


def _starts_or_ends_with_test(name: str) -> bool:
    parts = words(name)
    if "catch" in parts:  # The framework, and not try_catch.cpp.
        return parts[-1] in ("test", "tests") or " ".join(parts) in (
            "catch",
            "catch amalgamated",
            "catch main",
        )
    return any(map(_is_test_word, parts[:1] + parts[-1:]))


def align(source: Sequence[Hashable], tests: Sequence[Hashable]) -> Iterator[tuple[int | None, int | None]]:
    """Indexes into two versions of a build file, in the order of their mix. None where one lacks the item."""
    for kind, start, end, other_start, other_end in SequenceMatcher(None, source, tests, False).get_opcodes():
        ours, theirs = range(start, end), range(other_start, other_end)
        if kind == "equal":
            yield from zip(ours, theirs, strict=True)
        else:
            yield from ((index, None) for index in ours)
            yield from ((None, index) for index in theirs)
