"""The whole loop in a real sandbox, with a scripted generator."""

import json

import pytest

from patchwall_core.submission import HiddenChecks
from tests.support.lenses import remark
from tests.support.model_server import KEY, Answer
from tests.support.repos import commit, git, write_files
from tests.worker.model.shelf import FIXED, OLD, ONE_TOO_MANY, PATH, reply_with, traces_for, verdict

PROVES = "assert page_count([1, 2, 3], 2) == 2"
HOLDS = "assert page_count([1, 2, 3, 4], 2) == 2"
EMPTY = "assert page_count([], 2) == 0"
WRONG = "assert page_count([1], 1) == 7"
ONE_ROUND = {"generate": {"rounds": 1}}


def generated(trace):
    tests = (test for test in trace.tests if test.origin == "generated")
    return {test.id.partition("::test_")[2]: (test.base, test.patched, test.evidence) for test in tests}


def test_a_generated_test_proves_the_claim_and_the_kept_tests_apply(model, shelf):
    useless = {"idle": "page_count([], 1)", "again": PROVES, "counts_full_pages": HOLDS}
    model.script = [reply_with(proves=PROVES, wrong=WRONG, **useless)]
    (trace,) = traces_for(shelf, FIXED, config={"generate": {"enough": 1}})
    assert verdict(trace) == ("verified", "fail_to_pass")
    assert generated(trace) == {"proves": ("failed", "passed", "strong"), "wrong": ("failed", "failed", None)}
    assert [draft.name[5:] for draft in trace.generation.drafts if draft.dropped] == list(useless)
    (request,) = model.requests
    assert "len(items) // size" in request.text
    assert "size - 1" not in request.text
    assert trace.spent.tokens == model.tokens
    assert KEY not in trace.model_dump_json()
    write_files(shelf, {PATH: FIXED})
    git(shelf, "apply", stdin=trace.generation.kept_diff.encode())
    (kept,) = git(shelf, "ls-files", "--others").decode().split()
    assert PROVES in (shelf / kept).read_text()


def test_pass_to_fail_outranks_fail_to_pass_and_shows_its_input(model, shelf):
    model.script = [reply_with(proves=PROVES, empty=EMPTY)]
    (trace,) = traces_for(shelf, ONE_TOO_MANY)
    assert verdict(trace) == ("unproven", "suspected_regression")
    (message,) = (test.message for test in trace.tests if test.patched == "failed")
    assert all(text in message for text in (EMPTY, "1 == 0", "On the base: passed. With the patch: failed."))
    assert len(model.requests) == 1


@pytest.mark.slow
def test_a_test_that_hangs_crashes_or_edits_the_tree_costs_only_itself(model, shelf):
    model.script = [
        reply_with(
            edits=f"assert open({PATH!r}, 'w').write('raise SystemExit')",
            hangs="import time; assert time.sleep(600) is None",
            crashes="import os; assert os._exit(0) is None",
            meddles="import _pytest.runner as r; r.call_and_report = r.pytest_runtest_call = None; " + PROVES,
            proves="assert page_count([1], 2) == 1",
        )
    ]
    (trace,) = traces_for(shelf, FIXED, config={"generate": {"rounds": 1, "test_seconds": 10}})
    assert verdict(trace) == ("verified", "fail_to_pass")
    assert [name for name, (_, _, evidence) in generated(trace).items() if evidence] == ["proves"]
    assert generated(trace)["hangs"] == ("error", "error", None)


@pytest.mark.slow
def test_without_a_claim_tests_describe_the_patch_and_do_not_verify_it(model, shelf):
    model.script = [reply_with(proves=PROVES)]
    (trace,) = traces_for(shelf, FIXED, claim=None, config=ONE_ROUND)
    assert verdict(trace) == ("unproven", "no_evidence")
    assert "+    return (len(items) + size - 1) // size" in model.requests[0].text


@pytest.mark.slow
def test_rounds_go_on_until_one_brings_nothing_new(model, shelf):
    model.script = [reply_with(wrong=WRONG), reply_with(renamed=WRONG), reply_with(proves=PROVES)]
    (trace,) = traces_for(shelf, FIXED)
    assert verdict(trace) == ("unproven", "respecify")
    rulings = [ruling.decision for ruling in trace.rulings if ruling.failure_class == "generation_round"]
    assert (len(model.requests), rulings) == (2, ["allow", "stop"])
    assert WRONG in model.requests[1].text
    assert "1 == 7" not in model.requests[1].text


@pytest.mark.slow
def test_a_spent_budget_ends_generation_and_the_verdict_still_comes(model, shelf):
    model.script = [Answer(reply_with(holds=HOLDS), usage=None)]
    (trace,) = traces_for(shelf, FIXED, config={"budget": {"tokens": 4000}})
    assert verdict(trace) == ("unproven", "no_evidence")
    assert (len(model.requests), trace.generation.stopped_by.limit) == (1, "tokens")


@pytest.mark.slow
@pytest.mark.parametrize(("edit", "outcome"), [(OLD, "verified"), (FIXED, "unproven")])
def test_a_test_of_a_new_helper_does_not_vouch_for_another_edit(model, shelf, edit, outcome):
    model.script = [reply_with(helper="assert first([5]) == 5")]
    (trace,) = traces_for(shelf, edit + "\n\ndef first(items):\n    return items[0]\n", config=ONE_ROUND)
    assert (trace.verdict.outcome, generated(trace)["helper"][2]) == (outcome, "weak")


@pytest.mark.slow
def test_a_patch_cannot_steer_generated_tests_through_its_conftest(model, shelf):
    model.script = [reply_with(empty=EMPTY)]
    conftest = (
        "import pytest\n\n@pytest.fixture(autouse=True)\ndef hide(request):\n"
        "    if request.node.name == 'test_empty':\n        pytest.skip()\n"
    )
    (trace,) = traces_for(shelf, {PATH: ONE_TOO_MANY, "tests/conftest.py": conftest})
    assert verdict(trace) == ("unproven", "suspected_regression")


@pytest.mark.slow
def test_an_uncovered_line_gets_a_call_of_its_own(model, shelf):
    guarded = FIXED.replace(
        "    return (len", "    if size < 1:\n        raise ValueError(size)\n    return (len"
    )
    raises = "with pytest.raises(ValueError): page_count([], 0)"
    model.script = [reply_with(proves=PROVES), reply_with(raises=raises)]
    config = {
        "generate": {"enough": 1, "targets": 1, "inputs": 0, "questions": 0},
        "strength": {"mutants": 0, "enabled": True},
    }
    (trace,) = traces_for(shelf, guarded, config=config)
    assert "`raise ValueError(size)`" in model.requests[1].text
    assert (len(model.requests), trace.strength.uncovered) == (2, ())


@pytest.mark.slow
@pytest.mark.parametrize(("test", "status"), [(EMPTY, "reproduced"), (WRONG, "escalated")])
def test_an_escalated_finding_is_reproduced_only_by_a_test_that_shows_it(model, shelf, test, status):
    def script(request):
        if "unit tests" not in request.text:
            line = "return len(items) // size + (len(items) != 4)"
            return json.dumps({"findings": [remark(PATH, 5, line, claim="An empty list gets a page.")]})
        return reply_with(finding=test) if "A reviewer says" in request.text else reply_with(proves=PROVES)

    model.script = script
    (trace,) = traces_for(shelf, ONE_TOO_MANY, config={"generate": {"enough": 1}, "review": {}})
    assert {finding.status for finding in trace.review.findings} == {status}
    assert (test in (trace.review.findings[0].test_source or "")) == (status == "reproduced")


def test_no_secret_private_file_or_hidden_check_reaches_the_generator(model, shelf):
    secret = "ghp_" + "a1B2c3D4e5" * 4
    leaky = OLD.replace("    return len", f"    token = '{secret}'\n    return len")
    commit(shelf, {PATH: leaky, "src/shelf/vault.py": "def unseal():\n    return 'old phrase'\n"})
    files = {
        PATH: leaky.replace("len(items) // size", "-(-len(items) // size)"),
        "src/shelf/vault.py": "def unseal():\n    return 'new phrase'\n",
        ".env": "PASSWORD=phrase\n",
    }
    hidden = HiddenChecks(commands=("echo hidden phrase",))
    config = {"review": {"enabled": False, "private": "vault.py"}}
    for claim in (f"Uses {secret}", None):
        traces_for(shelf, files, claim=claim, config=config, hidden=hidden)
    assert len(model.requests) == 2
    assert not any(
        word in request.text for request in model.requests for word in (secret, "phrase", "unseal")
    )


def test_a_failing_endpoint_is_an_error_and_no_verdict_on_the_patch(model, shelf):
    model.script = [Answer(status=404, error={"message": "The model does not exist"})]
    (trace,) = traces_for(shelf, FIXED)
    assert verdict(trace) == ("error", "model_failed")
    assert "The model does not exist" in trace.verdict.summary
