"""Generator, critic and tester. The models are scripted, and the tester is the real loop."""

import json

import pytest

from patchwall_core.diff import apply_patch
from patchwall_core.submission import HiddenChecks
from patchwall_worker.stages import draft
from tests.support.cli import patchwall, traces_of
from tests.support.model_server import Answer
from tests.support.repos import git, make_repo
from tests.worker.model.shelf import CLAIM, FIXED, OLD, ONE_TOO_MANY, PATH, traces_for, verdict

CHECK = """from shelf import page_count

def test_unseen():
    assert (page_count([0] * 7310, 1000), page_count([], 1)) == (8, 0)
"""
NO_TESTS = {"generate": {"enabled": False}}


def whole(text, path=PATH):
    return f"{path}\n```python\n{text}```"


def script(*edits):
    replies = iter(edits)
    return lambda request: "PASS. Mind empty lists." if "You review" in request.text else next(replies)


def solve(shelf, *arguments):
    (shelf.parent / "check.py").write_text(CHECK)
    (shelf.parent / "config.toml").write_text("generate.enabled = false")
    hidden = f"{shelf.parent}/check.py=tests/test_unseen.py"
    options = ("--hidden", hidden, "--quick", "--config", shelf.parent / "config.toml")
    return patchwall("solve", CLAIM, *options, *arguments, cwd=shelf)


def test_a_second_round_solves_it_and_no_model_sees_the_check(model, shelf, tmp_path):
    model.script = script(whole(ONE_TOO_MANY), whole(FIXED))
    done = solve(shelf, "--json", "-o", tmp_path / "fix.diff")
    first, second = traces_of(done)
    assert (done.returncode, first["verdict"]["reason"]) == (0, "hidden_check_failed")
    assert (second["verdict"]["outcome"], second["parent"]) == ("verified", first["id"])
    assert first["spent"]["tokens"] + second["spent"]["tokens"] == model.tokens
    assert not any(
        word in request.text for request in model.requests for word in ("7310", "unseen", "def test")
    )
    retry = model.requests[2].text
    assert all(
        text in retry for text in (CLAIM, "hidden_check", "Mind empty lists", "+    return len(items)")
    )
    assert git(shelf, "status", "--porcelain") == b""
    git(shelf, "apply", tmp_path / "fix.diff")
    assert (shelf / PATH).read_text() == FIXED


@pytest.mark.slow
@pytest.mark.parametrize(("rounds", "calls"), [(1, 1), (3, 5)])
def test_after_the_last_round_it_keeps_the_attempt_and_says_that_it_failed(model, shelf, rounds, calls):
    model.script = script(*(whole(f"{ONE_TOO_MANY}# attempt {number}\n") for number in (1, 2, 3)))
    done = solve(shelf, "--rounds", rounds)
    assert (done.returncode, len(model.requests)) == (1, calls)
    assert f"Not solved after {rounds} round" in done.stdout
    assert f"+# attempt {rounds}" in done.stdout


@pytest.mark.slow
def test_a_rejected_patch_is_mended_in_a_trace_of_its_own(model, shelf):
    model.script = script(whole(FIXED))
    hidden = HiddenChecks(files={"tests/test_unseen.py": CHECK.encode()})
    broken = FIXED.replace("// size", "// siez")
    submitted, mended = traces_for(
        shelf, broken, config=NO_TESTS | {"repair": {"enabled": True}}, hidden=hidden
    )
    assert (verdict(submitted), submitted.spent.tokens) == (("rejected", "regression"), 0)
    assert (mended.verdict.outcome, mended.id) == ("verified", submitted.next_try)
    assert "name 'siez' is not defined" in model.requests[0].text


@pytest.mark.slow
def test_the_same_error_twice_ends_the_repair_with_rounds_to_spare(model, shelf):
    model.script = script(*(whole("\n" * n + OLD.replace("// size", "// siez")) for n in (1, 2, 3)))
    first, second = traces_of(solve(shelf, "--json"))
    assert (first["verdict"]["retry"], second["verdict"]["retry"]) == (True, False)
    assert "has not changed" in second["rulings"][-1]["reason"]


def test_solve_says_what_it_lacks(shelf):
    assert "--check" in patchwall("solve", CLAIM, cwd=shelf).stderr
    done = patchwall("solve", CLAIM, "--check", "true", cwd=shelf)
    assert (done.returncode, "PATCHWALL_MODEL_URL" in done.stderr) == (2, True)


@pytest.fixture
def drafted(model, claims, tmp_path):
    def run(files, reply, task="Make total add one", paths=(), **config):
        claims.repo, model.script = make_repo(tmp_path / "repo", files), [reply]
        context = claims.context(task, paths, **config)
        result = draft.run(context)
        patch = result.repair.patch
        return result, apply_patch(patch, context.base).tree if patch else None

    return run


TOTAL = "def total(n):\n    return n\n"
ADD_ONE = "```\n<<<<<<< SEARCH\n    return n\n=======\n    return n + 1\n>>>>>>> REPLACE\n```"


@pytest.mark.parametrize("path", ["tests/test_a.py", "conftest.py", "locked/b.py", "deploy.env", "a.py/b.py"])
def test_the_generator_edits_only_allowed_source(drafted, path):
    result, _ = drafted({"a.py": TOTAL}, whole("x = 1\n", path), scope={"protected": "locked/"})
    assert (result.reason, result.repair.refused_paths) == ("no_draft", (path,))


def test_the_file_is_found_by_the_tasks_words_and_a_long_one_is_shown_in_part(drafted, model):
    filler = "".join(f"VALUE_{number} = {number}\n" for number in range(2000))
    files = {"README.md": "Make one total.", "b.py": "x = 1\n", "long.py": filler + TOTAL + filler}
    _, tree = drafted(files, ADD_ONE)
    assert tree.text("long.py") == filler + TOTAL.replace("return n", "return n + 1") + filler
    assert TOTAL in model.requests[0].text


@pytest.mark.parametrize(
    ("reply", "status"), [(whole(TOTAL + "x = 1\n", "a.py"), "failed"), (ADD_ONE, "passed")]
)
def test_a_secret_is_neither_shown_nor_overwritten(drafted, model, reply, status):
    secret = "ghp_" + "a1B2c3D4e5" * 4
    result, tree = drafted({"a.py": f"TOKEN = '{secret}'\n{TOTAL}"}, reply)
    assert result.status == status
    assert tree is None or secret in tree.text("a.py")
    assert secret not in json.dumps([request.body for request in model.requests])


def test_a_reply_that_was_cut_off_is_not_applied(drafted):
    result, _ = drafted({"a.py": TOTAL}, Answer(whole("def total(n): ...\n", "a.py"), finish_reason="length"))
    assert (result.reason, "cut off" in result.summary) == ("no_draft", True)


def test_a_draft_without_tokens_says_so(drafted, model):
    result, _ = drafted({"a.py": TOTAL}, ADD_ONE, budget={"tokens": 100})
    assert (result.repair.stopped_by.limit, model.requests) == ("tokens", [])


def test_a_named_file_that_is_a_test_is_refused_before_any_call(drafted, model):
    result, _ = drafted({"a.py": TOTAL, "test_a.py": CHECK}, ADD_ONE, paths=["./a.py", "test_a.py"])
    assert (result.repair.refused_paths, model.requests) == (("test_a.py",), [])


@pytest.mark.parametrize(("script", "status"), [("grade.py", "failed"), ("tool.py", "passed")])
def test_a_checks_script_is_neither_shown_nor_edited_unless_it_is_yet_to_be_written(
    model, claims, tmp_path, script, status
):
    claims.repo = make_repo(tmp_path / "repo", {"a.py": TOTAL, "grade.py": "assert total(7309) == 7310\n"})
    model.script = [whole("x = 1\n", script)]
    hidden = HiddenChecks(commands=("python tool.py && python grade.py",))
    assert draft.run(claims.context("Make total pass grade.py", hidden=hidden)).status == status
    assert [("def total" in r.text, "7310" in r.text) for r in model.requests[:1]] == [(True, False)]
