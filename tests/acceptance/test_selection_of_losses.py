"""A test that fails among the chosen ones, where each file of tests runs in a process of its own."""

import pytest

from patchwall.service.embedded import Embedded
from patchwall_core.settings import Settings
from patchwall_core.submission import Submission
from tests.acceptance.library import LONG_SUITE, verdict
from tests.acceptance.test_selection_of_packages import NO_PYTHON, PROJECTS
from tests.support.repos import make_diff, make_repo
from tests.support.sandboxes import BACKENDS

pytestmark = pytest.mark.slow

FILES, FIX, _, _ = PROJECTS["node"]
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


def test_an_old_test_that_the_patch_makes_need_a_file_that_was_left_out_blames_nobody(judge):
    """It fails alone with the patch and passes alone on the base, yet the project's own run is green."""
    needy = DISK + FIX["src/calc.js"].replace("n / 2", f"(existsSync('{NOTE}') ? n / 2 : 0)")
    first = {"test/a.test.js": IN_ORDER["test/far.test.js"]}
    trace = judged(judge, FIX | {"src/calc.js": needy}, IN_ORDER | first)
    assert trace.verdict.outcome != "rejected", trace.verdict
    assert "has another result" in trace.selection.why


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


def test_an_edited_test_that_needs_a_file_of_another_shard_blames_nobody(tmp_path):
    slow = FILES["test/user.test.js"].replace("end, 0)", "end, 1500)")
    repo = make_repo(tmp_path / "repo", IN_ORDER | {"test/user.test.js": slow})
    overrides = {
        "test": {"long_suite_seconds": 0.2, "selection": False},
        "strength": {"enabled": False},
        "sandbox": {"backend": BACKENDS[-1]},
    }
    patch = make_diff(repo, FIX | {"test/user.test.js": needing_far(slow)})
    with Embedded(Settings(home=tmp_path / "home"), jobs=2) as embedded:
        [trace] = embedded.verify([Submission(patch=patch, repo=str(repo), overrides=overrides)], fresh=True)
    assert "submitted, shard" in [run.name for run in trace.runs]
    assert trace.verdict.outcome != "rejected", trace.verdict
