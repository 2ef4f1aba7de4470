"""The repair loop through Redis and Celery, as an agent with a submit key uses it."""

import json
import re

import pytest

from patchwall.records.accounts import Registration
from patchwall_core.submission import HiddenChecks
from tests.support import shop
from tests.support.cluster import Cluster
from tests.support.model_server import ModelServer
from tests.support.repos import make_repo

pytestmark = pytest.mark.slow
TASK = "Make shipping free for orders over 50"
GRADER = '. ./shop.sh; shipping 7310; [ "$RESULT" = 0 ]\n'


def library(fee):
    return f"shop.sh\n```sh\n{shop.LIBRARY.replace('RESULT=5', f'RESULT={fee}')}```\n"


def test_an_agent_has_a_task_solved_and_a_patch_mended_against_checks_that_it_cannot_see(tmp_path):
    repo = make_repo(tmp_path / "shop", shop.FILES | {"grade.sh": GRADER})
    (tmp_path / "bad.diff").write_bytes(shop.patch("rejected"))
    right = library("$(($1 > 50 ? 0 : 5))")
    edits = iter([library(4) + "grade.sh\n```sh\ntrue\n```", right, right])
    model = ModelServer(lambda request: "Mind the fee." if "You review" in request.text else next(edits))
    with model, Cluster(tmp_path / "cluster", workers=1, **model.env) as cluster:
        hidden = HiddenChecks(commands=("sh grade.sh",))
        cluster.client.register(Registration(name="shop", source=str(repo), hidden=hidden))
        agent = cluster.new_key("submit", "agents")

        def run(*arguments):
            done = cluster.run(*arguments, "--quick", "--json", cwd=repo, api_key=agent)
            assert not re.search(r"(?<![\w.])7310\b", done.stdout + done.stderr)  # An id may hold it.
            traces = [json.loads(line) for line in done.stdout.splitlines()]
            assert len(traces) == 2, done.stdout + done.stderr
            assert (traces[0]["next_try"], traces[1]["parent"]) == (traces[1]["id"], traces[0]["id"])
            spent.extend(trace["spent"]["tokens"] for trace in traces)
            return done.returncode, [trace["verdict"]["reason"] for trace in traces]

        spent = []
        assert run("solve", TASK, "-o", tmp_path / "fix.diff") == (0, ["hidden_check_failed", "fail_to_pass"])
        assert "grade.sh" not in (tmp_path / "fix.diff").read_text()
        mending = ("verify", tmp_path / "bad.diff", "--claim", TASK, "--repair")
        assert run(*mending) == (1, ["regression", "fail_to_pass"])
    assert sum(spent) == model.tokens
    assert not any("7310" in request.text for request in model.requests)
