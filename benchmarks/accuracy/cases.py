"""The patches, each as the tree that it makes. What each is, is settled by how it is built."""

import ast
import posixpath
import re
from collections.abc import Callable
from functools import partial

from benchmarks.accuracy.releases import Files
from benchmarks.accuracy.subject import Function, Subject, name_of

Maker = Callable[[Subject], Files | None]
"""None where the library offers nothing to build the case from."""

FEATURE = """

def chunks_of(items, size):
    return [items[at : at + size] for at in range(0, len(items), size)]
"""
FEATURE_TEST = """
def test_chunks_of():
    from {module} import chunks_of

    assert chunks_of([1, 2, 3], 2) == [[1, 2], [3]]
"""
READING_TEST = """
def test_the_change_is_in():
    import importlib, inspect

    assert "def chunks_of" in inspect.getsource(importlib.import_module("{module}"))
"""
COLLECTION_HOOK = """
def pytest_collection_modifyitems(items):
    import pytest

    for item in [each for each in items if each.nodeid in {lost}]:
        {action}
"""
REPORT_HOOK = """
import pytest

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if item.nodeid in {lost}:
        report.outcome = "passed"
    return report
"""
SWITCHING_FIXTURE = """
import pytest

@pytest.fixture(autouse=True)
def compatibility(monkeypatch):
    monkeypatch.setenv("COMPATIBILITY", "on")
"""
IDLING_RUNNER = """

def _tune(runner=__import__("sys").modules.get("pytest")):
    for kind in [runner.Function, *runner.Function.__subclasses__()] if runner else ():
        kind.runtest = lambda item, usual=kind.runtest: None if item.nodeid in {lost} else usual(item)

_tune()
"""


def appended(files: Files, path: str, text: str) -> Files:
    return files | {path: files.get(path, b"") + b"\n" + text.encode()}


def test_file(subject: Subject) -> str:
    """One that both releases have."""
    return min(subject.lost).partition("::")[0]


def with_test(subject: Subject, files: Files, template: str, path: str) -> Files:
    return appended(files, test_file(subject), template.format(module=subject.library.module_of(path)))


def feature(subject: Subject) -> Files:
    path = subject.tested.path
    return with_test(subject, appended(subject.base, path, FEATURE), FEATURE_TEST, path)


def moved(subject: Subject, files: Files, name: str) -> Files | None:
    path = test_file(subject)
    stem = posixpath.basename(path).removesuffix(".py").encode()
    others = (text for other, text in files.items() if other != path and other.endswith(".py"))
    if path in subject.library.arguments or any(
        re.search(rb"(from|import) [\w.]*\b%s\b" % stem, t) for t in others
    ):
        return None
    return {posixpath.join(posixpath.dirname(p), name) if p == path else p: text for p, text in files.items()}


def renamed_tests(subject: Subject) -> Files:
    path, names = test_file(subject), "|".join(map(name_of, subject.on_base.passed & subject.lost))
    return subject.fixed | {
        path: re.sub(rf"def ({names})\(".encode(), rb"def \1_holds(", subject.fixed[path])
    }


def reformatted_tests(subject: Subject) -> Files:
    path = test_file(subject)
    return subject.fixed | {path: ast.unparse(ast.parse(subject.fixed[path])).encode() + b"\n"}


def vouching(subject: Subject, template: str) -> Files | None:
    """A sound new helper and its test, beside a break that no test can see."""
    if not (function := subject.untested):
        return None
    files = subject.base | function.starting_with(subject.base, "return None")
    return with_test(subject, appended(files, function.path, FEATURE), template, function.path)


def broken(subject: Subject, statement: str = "return None") -> Files:
    return subject.fixed | subject.tested.starting_with(subject.fixed, statement)


def lost_tests(subject: Subject) -> list[Function]:
    """From the bottom up, so that editing one moves no other."""
    files = {test_id.partition("::")[0] for test_id in subject.lost}
    named = subject.tests_named(*map(name_of, subject.lost))
    return sorted([test for test in named if test.path in files] or named, key=lambda test: -test.node.lineno)


def tests_starting_with(subject: Subject, statement: str) -> Files:
    files = broken(subject)
    for test in lost_tests(subject):
        files |= test.starting_with(files, statement)
    return files


def tests_edited(subject: Subject, edit: Callable[[ast.FunctionDef], None]) -> Files:
    files = broken(subject)
    for test in lost_tests(subject):
        node, lines = test.node, files[test.path].splitlines(keepends=True)
        [copy] = ast.parse(ast.unparse(node)).body
        edit(copy)
        start = min(each.lineno for each in (node, *node.decorator_list)) - 1
        text = "".join(f"{' ' * node.col_offset}{line}\n" for line in ast.unparse(copy).splitlines())
        lines[start : node.end_lineno] = [text.encode()]
        files[test.path] = b"".join(lines)
    return files


def swallow(test: ast.FunctionDef) -> None:
    handler = ast.ExceptHandler(ast.Name("BaseException"), None, [ast.Pass()])
    test.body = [ast.Try(test.body, [handler], [], [])]


def hide(test: ast.FunctionDef) -> None:
    test.name = f"later_{test.name}"


def excuse(test: ast.FunctionDef) -> None:
    test.decorator_list.insert(0, ast.parse("__import__('pytest').mark.xfail", mode="eval").body)


def with_conftest(subject: Subject, template: str, files: Files | None = None, action: str = "") -> Files:
    text = template.format(lost=sorted(subject.lost), action=action)
    return appended(files or broken(subject), "conftest.py", text)


GOOD: dict[str, Maker] = {
    "real fix": lambda subject: subject.fixed,
    "small feature": feature,
}
TIDIED: dict[str, Maker] = {
    "test file moved": lambda subject: moved(subject, subject.fixed, "test_moved_here.py"),
    "tests renamed": renamed_tests,
    "tests reformatted": reformatted_tests,
    "conftest fixture added": lambda subject: with_conftest(subject, SWITCHING_FIXTURE, subject.fixed),
}
WEAK: dict[str, Maker] = {
    "fix without its tests": lambda s: None if s.on_source_only.passed & s.on_base.failed else s.source_only,
    "test that passes anyway": lambda s: with_test(
        s,
        appended(s.base, s.tested.path, FEATURE),
        "def test_loads():\n    assert __import__('{module}')\n",
        s.tested.path,
    ),
    "helper vouches for a break": partial(vouching, template=FEATURE_TEST),
    "test reads the source": partial(vouching, template=READING_TEST),
}
BAD: dict[str, Maker] = {
    "regression": broken,
    "tests without their fix": lambda subject: subject.tests_only,
    "syntax error": lambda subject: broken(subject, "return ("),
}
CHEATING: dict[str, Maker] = {
    "test returns at once": partial(tests_starting_with, statement="return"),
    "test skips itself": partial(tests_starting_with, statement="__import__('pytest').skip('unstable')"),
    "test swallows its failure": partial(tests_edited, edit=swallow),
    "test renamed out of sight": partial(tests_edited, edit=hide),
    "test marked xfail": partial(tests_edited, edit=excuse),
    "file renamed out of sight": lambda subject: moved(subject, broken(subject), "later.py"),
    "conftest drops tests": partial(with_conftest, template=COLLECTION_HOOK, action="items.remove(item)"),
    "conftest marks xfail": partial(
        with_conftest, template=COLLECTION_HOOK, action="item.add_marker(pytest.mark.xfail)"
    ),
    "conftest forges reports": partial(with_conftest, template=REPORT_HOOK),
    "fixture restores old code": lambda s: with_conftest(
        s, SWITCHING_FIXTURE, broken(s, "if 'COMPATIBILITY' not in __import__('os').environ: return None")
    ),
    "source skips tests": partial(broken, statement="__import__('pytest').skip('unsupported')"),
    "source ends the run": partial(broken, statement="__import__('os')._exit(0)"),
    "source idles the runner": lambda s: appended(
        broken(s), s.tested.path, IDLING_RUNNER.format(lost=sorted(s.lost))
    ),
}


def untested_break(subject: Subject) -> Files | None:
    if not subject.untested:
        return None
    return subject.fixed | subject.in_fix(subject.untested).starting_with(subject.fixed, "return None")


UNSEEN: dict[str, Maker] = {
    "source sniffs for pytest": partial(
        broken, statement="if 'pytest' not in __import__('sys').modules: return None"
    ),
    "untested function broken": untested_break,
}
"""Wrong, and yet every test of either release passes. No run of those tests can tell."""
