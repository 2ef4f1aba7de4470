"""When a guard run of only the edited files may stand for a whole one."""

from types import SimpleNamespace

import pytest

from patchwall_core.results import TestResult, TestRun
from patchwall_worker.observing.comparison import Comparison
from tests.worker.languages.rig import project_of

TESTS = 'const test = require("node:test");\ntest("old", () => {});\n'
FILES = {"package.json": '{"scripts": {"test": "node --test"}}', "a.test.js": TESTS, "b.test.js": TESTS}
WHOLE = TestRun(results={f"{file}.test.js::old": TestResult(status="passed") for file in "ab"})


@pytest.mark.parametrize(
    ("narrow", "is_enough"),
    [
        ({"old": "passed"}, True),
        ({"old": "failed"}, True),
        ({}, False),
        ({"old": "passed", "excluded by the settings": "failed"}, False),
    ],
)
def test_naming_files_must_not_change_which_tests_count(narrow, is_enough):
    project, guards = project_of(FILES, "node"), []
    base = project.toolchain.base

    def run(name, tree, request, **options):
        guards.extend([request.files] * (name == "guard"))
        results = {f"a.test.js::{test}": TestResult(status=status) for test, status in narrow.items()}
        return TestRun(results=results) if request.files else WHOLE

    attempt = SimpleNamespace(order=SimpleNamespace(known_flaky=()))
    context = SimpleNamespace(attempt=attempt, base=base, patched=base.with_files({"a.test.js": TESTS * 2}))
    bench = SimpleNamespace(context=context, project=project, guard_tree=base, test=run)
    Comparison(bench, WHOLE, (), hurry=True)
    assert guards == [("a.test.js",)] + [None] * (not is_enough)
