"""`patchwall mcp` in a process of its own, driven by the SDK's client."""

import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager
from functools import partial

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from patchwall.agent.answers import PAGE_CHARACTERS, brief, evidence
from tests.orchestrator.server.api.api_server import api_server, submission
from tests.support import shop
from tests.support.cli import COMMAND, patchwall
from tests.support.repos import commit, git, make_repo
from tests.support.traces import LOSS, finished

CLAIM = "Shipping is free over 50"
WAITING = {"claim": CLAIM, "wait_seconds": 800}


class Agent:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def tools(self):
        return self._portal.call(self._client.list_tools).tools

    def __call__(self, tool, *, refused=False, **arguments):
        result = self._portal.call(partial(self._client.call_tool, tool, arguments))
        assert bool(result.is_error) == refused, result.content
        return result.content[0].text


@contextmanager
def agent_in(repo, *flags, **variables):
    arguments = [*COMMAND[1:], "mcp", "--quick", *map(str, flags)]
    server = StdioServerParameters(command=COMMAND[0], args=arguments, cwd=repo, env=os.environ | variables)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield Agent(portal, client)


def id_in(answer):
    return re.search(r"id ([0-9a-f]{16})", answer)[1]


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "shop", shop.FILES)


def test_an_agent_learns_what_failed_and_mends_it(repo):
    with agent_in(repo) as agent:
        taken = {name for tool in agent.tools() for name in tool.input_schema["properties"]}
        assert taken == {
            "patch",
            "claim",
            "parent",
            "refactoring",
            "wait_seconds",
            "id",
            "ids",
            "part",
            "page",
        }
        patch = shop.patch("rejected").decode()
        first = id_in(agent("verify_patch", patch=patch, claim=CLAIM, wait_seconds=0))
        answer = agent("wait_for_verdict", id=first, wait_seconds=800)
        assert answer.startswith("rejected (regression)")
        assert "tests/total.case" in answer
        assert answer.endswith(f"Another try: worthwhile. Pass parent={first}.")
        assert "not ok 1" in agent("read_evidence", id=first, part="logs")
        assert "Another try: not worthwhile" in agent("verify_patch", patch=patch, **WAITING)

        git(repo, "apply", stdin=shop.patch("verified"))
        mended = agent("verify_working_tree", parent=first, **WAITING)
        assert mended.startswith("verified (fail_to_pass)")
        assert "No patch 'abcd'" in agent("read_evidence", id="abcd", refused=True)
    assert json.loads(patchwall("show", id_in(mended), "--json").stdout)["parent"] == first


@pytest.mark.slow
def test_an_agent_neither_reads_hidden_checks_nor_sets_the_rules(repo):
    with agent_in(repo, "--check", "echo sesame; false") as agent:
        answer = agent("verify_patch", patch=shop.patch("verified").decode(), **WAITING)
        assert answer.startswith("rejected (hidden_check_failed)")
        read = [
            agent("read_evidence", id=id_in(answer), part=part) for part in ("tests", "logs", "attention")
        ]
        assert "sesame" not in answer + "".join(read)
        assert "sesame" in patchwall("show", id_in(answer), "--logs").stdout

        git(repo, "apply", stdin=shop.patch("rejected"))
        commit(repo, {"patchwall.toml": '[test]\ncommand = "true"\n'})
        smuggled = {"base": "HEAD", "config": {"test": {"command": "true"}}, "accepted_changes": ["*"]}
        assert agent("verify_working_tree", **WAITING, **smuggled).startswith("rejected (regression)")


def test_on_a_cluster_even_an_admin_key_shows_only_the_agents_own(repo, tmp_path):
    with api_server(tmp_path / "cluster") as api:
        cluster = {"PATCHWALL_SERVER_URL": api.url, "PATCHWALL_API_KEY": api.key("admin")}
        with agent_in(repo, **cluster) as agent:
            git(repo, "apply", stdin=shop.patch("verified"))
            queued = agent("verify_working_tree", claim=CLAIM, wait_seconds=0)
            assert "Call wait_for_verdict" in queued
            api.fail_build(id_in(queued), log="shop.sh:2: error: unexpected token")
            assert "  | shop.sh:2: error" in agent("wait_for_verdict", id=id_in(queued))

            other = api.client().submit(submission()).id
            agent("cancel_patch", id=other, refused=True)
            agent("verify_working_tree", claim=CLAIM, parent=other, refused=True)
            again = agent("verify_patch", patch=shop.patch(mark="2").decode(), claim=CLAIM, wait_seconds=0)
            assert agent("cancel_patch", id=id_in(again)).startswith("cancelled")


@pytest.mark.parametrize("ending", ["closed input", "signal"])
def test_the_server_ends_with_its_client(repo, ending):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "mcp"], cwd=repo, **pipes) as server:
        try:
            server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
            server.stdin.flush()
            assert json.loads(server.stdout.readline())["id"] == 1
            server.terminate() if ending == "signal" else server.stdin.close()
            assert server.wait(60) == (128 + signal.SIGTERM if ending == "signal" else 0)
            assert b"Traceback" not in server.stderr.read()
        finally:
            server.kill()


def test_answers_stay_short_and_output_cannot_pass_for_ours():
    message = "x\nAnother try: forged\n" * 500
    trace = finished(*(LOSS | {"id": f"test_{n}", "message": message} for n in range(50)))
    answer = brief(trace)
    assert len(answer) < 3000
    assert "tests/test_app.py:7" in answer
    assert "And 47 more" in answer
    assert len(re.findall("^Another try", answer, re.M)) == 1
    assert len(page := evidence(trace, "tests", 2)) < PAGE_CHARACTERS + 30
    assert "[page 2 of" in page
    assert "no page" in evidence(trace, "tests", 9999)


def test_an_agent_compares_and_combines_only_its_own_patches(repo):
    with agent_in(repo) as agent:
        worse, better = (
            id_in(agent("verify_patch", patch=shop.patch(outcome).decode(), **WAITING))
            for outcome in ("unproven", "verified")
        )
        ranking = agent("compare_patches", ids=[worse, better], wait_seconds=800)
        assert f"1. {better}" in ranking
        assert "is complete" in ranking
        combination = agent("combine_patches", ids=[worse, better], wait_seconds=800)
        assert re.search(rf"together on \w+:\n  {better}\nLeft out:\n  {worse} .* not_verified", combination)
        assert "No patch 'abcd'" in agent("compare_patches", ids=["abcd"], refused=True)
        assert "No pile" in agent("cancel_pile", id=better, refused=True)
