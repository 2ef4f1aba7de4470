"""Review and strength as stages: the real service, ledger and sandbox, with a scripted model."""

import subprocess
import sys

import pytest

from patchwall.service.embedded import Embedded
from patchwall_core.settings import Settings
from patchwall_core.submission import Contract, HiddenChecks, Submission
from tests.support.lenses import by_lens, lens_of, remark
from tests.support.model_server import Answer
from tests.support.repos import make_diff, make_repo

TEST = "from shop import fee\n\n\ndef test_fee():\n    assert fee(1) == 5\n"
BASE = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n',
    "shop.py": "def fee(total):\n    return 5\n",
    "tests/test_shop.py": TEST,
}
FIX = {
    "shop.py": "def fee(total):\n    return 0 if total > 100 else 5\n",
    "tests/test_shop.py": TEST + "\n\ndef test_free():\n    assert fee(500) == 0\n",
}
EDGE = remark("shop.py", 2, "return 0 if total > 100 else 5", "`fee` frees orders below 200.")


@pytest.fixture
def verify(tmp_path):
    repo = make_repo(tmp_path / "shop", BASE)

    def run(files=FIX, config=None, **fields):
        config = {"generate": {"enabled": False}, "strength": {"enabled": False}} | (config or {})
        submission = Submission(patch=make_diff(repo, files), repo=str(repo), config=config, **fields)
        with Embedded(Settings.load()) as embedded:
            (trace,) = embedded.verify([submission], fresh=True)
        return trace

    return run


def dismiss(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "patchwall", "dismiss", *arguments], capture_output=True, text=True
    )


def test_a_finding_changes_no_outcome_and_its_dismissal_reaches_later_reviews(verify, server):
    printed = EDGE | {"evidence": "at the edge: 5"}
    server.script = by_lens(correctness=[printed], security=[EDGE], rollback=Answer(status=401))
    contract = Contract(reproduce=["python -c \"import shop; print('at the edge:', shop.fee(100))\""])
    hidden = HiddenChecks(files={"tests/test_unseen.py": TEST.replace("test_fee", "test_unseen").encode()})
    trace = verify(contract=contract, hidden=hidden)
    assert trace.verdict.outcome == "verified"
    assert [finding.status for finding in trace.review.findings] == ["escalated"] * 2
    assert {"finding", "lens_failed"} <= {note.kind for note in trace.verdict.attention}
    assert not any("unseen" in request.text for request in server.requests)

    assert dismiss(trace.id, "0000000000", "--reason", "x").returncode == 2
    done = dismiss(
        trace.id[:8], trace.review.findings[0].id, "--reason", "Only small orders are meant to pay."
    )
    assert done.returncode == 0, done.stderr
    verify()
    assert ["meant to pay" in request.text for request in server.requests] == [False] * 3 + [True] * 3


def test_parallel_lenses_cannot_pass_the_wall(verify, server):
    # Without usage, each call keeps its whole reservation, so only some of the lenses fit.
    server.script = [Answer('{"findings": []}', usage=None, delay=0.3)]
    lenses = [{"name": f"lens{number}", "prompt": "faults"} for number in range(9)]
    trace = verify(config={"budget": {"tokens": 9000}, "review": {"lens": lenses}})
    statuses = [run.status for run in trace.review.lenses]
    assert 1 < statuses.count("ok") == len(server.requests) == 12 - statuses.count("not_asked") < 12
    assert server.tokens <= trace.spent.tokens == sum(call.reserved for call in trace.calls) <= 9000
    assert trace.verdict.outcome == "verified"


@pytest.mark.slow
def test_a_generated_test_reproduces_an_escalated_finding(verify, server):
    lenses = by_lens(correctness=[EDGE], security=[EDGE])
    shows = "```python\nfrom shop import fee\n\n\ndef test_edge():\n    assert fee(150) == 5\n```"

    def script(request):
        return lenses(request) if lens_of(request) else shows if EDGE["claim"] in request.text else "None."

    server.script = script
    trace = verify(config={"generate": {"enabled": True}}, claim="Orders of 200 or more are free.")
    assert {finding.status for finding in trace.review.findings} == {"reproduced"}
    assert "fee(150) == 5" in trace.review.findings[0].test_source
    assert trace.verdict.reason == "suspected_regression"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("return 2 + 3", "behaviour_held"),
        ("return 5 if total < 900 else 2 + 3", "no_evidence"),
        ("return 5 if total < 900 else 0", "behaviour_changed"),
    ],
)
def test_a_refactoring_is_verified_only_if_its_lines_are_pinned(verify, body, reason):
    files = {"shop.py": f"def fee(total):\n    {body}\n"}
    trace = verify(files, {"budget": {"strength_seconds": 600}, "strength": {}}, refactoring=True)
    assert trace.verdict.reason == reason
