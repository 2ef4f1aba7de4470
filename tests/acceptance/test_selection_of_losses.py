"""A test that fails among the chosen ones, where each file of tests runs in a process of its own."""

import pytest

from tests.acceptance.library import LONG_SUITE, verdict
from tests.acceptance.test_selection_of_packages import NO_PYTHON, PROJECTS
from tests.support.sandboxes import BACKENDS

pytestmark = pytest.mark.slow

FILES, FIX, _, _ = PROJECTS["node"]
BREAK = {"src/calc.js": FILES["src/calc.js"].replace("Math.floor(n / 2)", "n % 10 / 2")}
DISK = "import { existsSync, writeFileSync } from 'node:fs';\n"
NOTE = "/tmp/left-by-far"
IN_ORDER = FILES | {
    "package.json": FILES["package.json"].replace("node --test", "node --test --test-concurrency=1"),
    "test/far.test.js": f"{DISK}{FILES['test/far.test.js']}writeFileSync('{NOTE}', '');\n",
}


def needing_far(test):
    return DISK + test.replace("assert.ok(", f"assert.ok(existsSync('{NOTE}') && ")


def judged(judge, patch, base, **more):
    config = LONG_SUITE | {"sandbox": {"backend": BACKENDS[-1]}} | more
    return judge(patch, base=NO_PYTHON | base, config=config)


@pytest.mark.parametrize(
    "tests",
    [{}, FIX, {"test/calc.test.js": FILES["test/calc.test.js"].replace("(4) === 2", "(3) === 1.5")}],
    ids=["no test", "a new test", "an edited test"],
)
def test_an_old_test_that_fails_only_with_the_patch_spares_the_whole_run(judge, tests):
    trace = judged(judge, tests | BREAK, FILES)
    assert verdict(trace) == ("rejected", "regression")
    assert "test/user.test.js::user" in trace.verdict.tests
    largest = max(sum(run.counts.values()) for run in trace.runs if run.name in ("submitted", "guard"))
    assert largest <= trace.selection.ran < trace.selection.of


def test_an_old_test_that_needs_a_file_that_was_left_out_blames_nobody(judge):
    trace = judged(judge, FIX, IN_ORDER | {"test/user.test.js": needing_far(FILES["test/user.test.js"])})
    assert verdict(trace) == ("verified", "fail_to_pass"), trace.verdict
    assert "user has another result" in trace.selection.why


def test_without_reruns_no_patch_is_blamed_for_a_part_of_the_suite(judge):
    base = IN_ORDER | {"test/user.test.js": needing_far(FILES["test/user.test.js"])}
    trace = judged(judge, FIX, base, referee={"classes": {"flake": {"decision": "stop"}}})
    assert trace.verdict.outcome != "rejected", trace.verdict
    assert trace.selection.ran == trace.selection.of


def test_a_new_test_that_needs_a_file_that_was_left_out_blames_nobody(judge):
    trace = judged(judge, FIX | {"test/odd.test.js": needing_far(FIX["test/odd.test.js"])}, IN_ORDER)
    assert trace.verdict.outcome != "rejected", trace.verdict
    assert "odd.test.js::calc has another result" in trace.selection.why
