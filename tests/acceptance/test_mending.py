"""Bases whose tests do not run as detected, through the whole loop."""

import json
import tomllib

import pytest

from patchwall_core.results import TestRun
from patchwall_core.trace.mends import settings_of
from patchwall_worker.mending.mender import Mender
from patchwall_worker.mending.symptoms import Symptoms
from patchwall_worker.sandbox.failures import failure
from tests.acceptance.library import BASE, FIX, REGRESSION, SOURCE, notes, verdict
from tests.acceptance.test_long_suites import judged
from tests.support import repos
from tests.support.model_server import ModelServer
from tests.support.repos import commit, make_repo
from tests.support.sandboxes import DOCKER

VERIFIED = ("verified", "fail_to_pass")
USES_REDIS = {
    "compose.yaml": "services:\n  cache:\n    image: redis\n",
    "tests/test_cache.py": """\
import socket

from calc import clamp


def test_first_visit():
    cache = socket.create_connection(("cache", 6379))
    cache.sendall(b"INCR visits\\r\\n")
    assert cache.recv(9) == b":1\\r\\n"
    assert clamp(11) == 10
""",
}


def settings(trace):
    return tomllib.loads("\n".join(line for mend in trace.mends for line in mend.lines))


@pytest.fixture
def tries(monkeypatch):
    made, real = [], Mender._try
    monkeypatch.setattr(Mender, "_try", lambda *arguments: made.append(arguments[1]) or real(*arguments))
    return made


def test_tests_get_the_compose_files_service_and_later_patches_do_not_search_again(judge, tries):
    trace = judge(FIX, base=USES_REDIS)
    assert verdict(trace) == VERIFIED
    assert settings(trace) == {"services": {"cache": {"image": "redis"}}}
    assert "mended" in notes(trace)

    breaks_clamp = FIX | {"calc.py": FIX["calc.py"].replace("min(", "max("), "compose.yaml": None}
    later = judge(breaks_clamp, base=USES_REDIS)
    assert verdict(later) == ("rejected", "regression")
    assert (later.mends, len(tries)) == (trace.mends, 1)


def test_a_healthy_base_and_one_that_forbids_it_get_no_try(judge, tries):
    healthy = judge(FIX, base={"compose.yaml": USES_REDIS["compose.yaml"]})
    forbidden = judge(FIX, base=USES_REDIS, config={"environment": {"mend": False}})
    assert (healthy.mends, forbidden.mends, tries) == ((), (), [])
    assert "mends" not in healthy.model_dump()


@pytest.mark.slow
def test_one_mend_may_uncover_the_next_and_a_later_base_starts_from_both(embedded, tmp_path, tries):
    base = {
        ".gitignore": "logs/\n",
        ".env.example": "CALC_KEY=1\n",
        "conftest.py": "import os\n\nopen('logs/run.log', 'w').close()\nos.environ['CALC_KEY']\n",
    }
    trace = judged(embedded, repo := make_repo(tmp_path, BASE | base), REGRESSION)
    assert verdict(trace) == ("rejected", "regression")
    assert settings(trace) == {"environment": {"folders": ["logs"], "variables": {"CALC_KEY": "1"}}}
    commit(repo, {".env.example": "# A sample.\nCALC_KEY=1\n"})
    assert (judged(embedded, repo, REGRESSION).mends, list(map(len, tries))) == (trace.mends, [1, 2, 2])


def test_a_mend_that_does_not_help_is_named_and_tried_once(judge, tries):
    base = {".gitignore": "out/\n", "tests/test_out.py": "def test_read():\n    open('out/result.txt')\n"}
    for trace in (judge(FIX, base=base), judge({"calc.py": SOURCE + "\nX = 1\n"}, base=base)):
        [note] = [note for note in trace.verdict.attention if note.kind == "not_mended"]
        assert 'environment.folders = ["out"]' in note.message
        assert not trace.mends
    assert len(tries) == 1


def test_a_failed_set_up_names_the_step_the_cause_and_the_line(judge):
    fails = "echo 'libpatchwallnone.so.3: cannot open shared object file'; exit 1"
    config = {"environment": {"setup": fails}, "sandbox": {"backend": "bubblewrap"}}
    found = judge(FIX, config=config).verdict
    assert (found.outcome, found.reason) == ("error", "environment_failed")
    assert "set-up command" in found.summary
    assert "libpatchwallnone.so.3" in found.summary
    assert 'environment.packages = ["libpatchwallnone3"]' in found.next


@pytest.mark.slow
def test_a_package_that_has_moved_on_is_taken_as_of_the_base(judge, monkeypatch):
    monkeypatch.setitem(repos.GIT_VARIABLES, "GIT_COMMITTER_DATE", "2021-06-01T00:00:00Z")
    base = {
        "requirements.txt": "itsdangerous\n",
        "conftest.py": "from itsdangerous import TimedJSONWebSignatureSerializer\n",
    }
    trace = judge(FIX, base=base)
    assert verdict(trace) == VERIFIED
    assert settings(trace)["environment"]["as_of"] == "2021-06-01"


@pytest.mark.slow
@pytest.mark.parametrize("backend", DOCKER)
def test_a_missing_program_and_a_missing_extra_are_installed(judge, backend):
    base = {
        "setup.cfg": "[metadata]\nname = calc\n[options.extras_require]\nold = six\n",
        "conftest.py": "import subprocess\n\n__import__('six')\nsubprocess.run(['jq', '--version'])\n",
    }
    trace = judge(FIX, base=base, config={"sandbox": {"backend": backend}})
    assert verdict(trace) == VERIFIED
    assert settings(trace) == {"environment": {"requirements": ["six"], "packages": ["jq"]}}


@pytest.mark.slow
def test_a_try_that_ran_out_of_time_is_made_again(judge, monkeypatch):
    late = [TestRun(status="stopped", stopped_by="time"), failure("Set-up", "Collecting", "", "time")]
    real = Mender._try
    monkeypatch.setattr(Mender, "_try", lambda *arguments: Symptoms(late.pop()) if late else real(*arguments))
    base = {
        ".gitignore": "tmp/\n",
        "tests/test_out.py": "def test_write():\n    open('tmp/a', 'w').close()\n",
    }
    assert [bool(judge(FIX, base=base).mends) for _ in range(3)] == [False, False, True]


ASKS_POSTGRES = """\
import socket
import subprocess

def test_stock():
    command = ["psql", "-h", "localhost", "-U", "shop", "-d", "stock", "-Atc", "select 1"]
    try:
        socket.create_connection(("localhost", 5432))
    except OSError as error:
        raise OSError(f"localhost:5432: {error}")
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "1\\n", done.stderr
"""


@pytest.mark.slow
def test_a_declared_server_gets_the_account_and_database_that_tests_ask_for(judge):
    base = {"tests/test_stock.py": ASKS_POSTGRES}
    trace = judge(FIX, base=base, config={"services": {"postgres": {"image": "postgres"}}})
    made = [command.split("'")[1] for command in settings_of(trace.mends)["test"]["prepare"]]
    assert made == ['CREATE DATABASE "stock"', 'CREATE ROLE "shop" SUPERUSER LOGIN']
    assert (verdict(trace), trace.evidence.suite.failed) == (VERIFIED, 0)


@pytest.mark.slow
def test_a_development_tool_that_cannot_be_had_is_left_out_for_a_day(judge, tries, monkeypatch):
    manifest = {
        "scripts": {"test": "node --test"},
        "devDependencies": {"ms": "2.1.3", "is-number": "0.0.999"},
    }
    test = 'require("ms");\nconst { equal } = require("assert");\n'
    test += 'require("node:test")("half", () => equal(require("./calc")(4), 2));\n'
    files = {
        "package.json": json.dumps(manifest),
        "calc.js": "module.exports = (n) => n / 2;\n",
        "a.test.js": test,
    }
    broken = {"calc.js": "module.exports = (n) => n;\n"}
    trace = judge(broken, base=files, config={"toolchain": "node"})
    assert settings_of(trace.mends) == {"environment": {"without": ["is-number"]}}
    assert verdict(trace) == ("rejected", "regression")
    for seconds, expected in ((3600, 1), (0, 2)):
        monkeypatch.setattr("patchwall_worker.mending.mender.WITHOUT_SECONDS", seconds)
        judge(broken, base=files, config={"toolchain": "node"})
        assert len(tries) == expected


def test_a_server_that_no_file_declares_is_not_guessed(judge):
    knocks = "import socket\n\ndef test_stored():\n    socket.create_connection(('127.0.0.1', 5432))\n"
    trace = judge(FIX | {"tests/test_more.py": knocks}, base={"tests/test_stock.py": knocks})
    assert (verdict(trace), trace.mends) == (("unproven", "untestable_here"), ())


def generated(name):
    return {
        "tests/conftest.py": f"import {name}\n",
        "make_table.py": f"open('{name}.py', 'w').close()\n",
        "README.md": "Run make_table.py first.\n",
    }


def asked_for_a_set_up(server):
    return [request for request in server.requests if "mend the set-up" in request.text]


def test_a_model_mends_what_no_rule_does_from_the_base_alone_and_is_asked_once(judge, monkeypatch):
    reply = {"prepare": ["python make_table.py"], "requirements": ["made-up-name"]}
    reply["variables"] = {"PIP_INDEX_URL": "http://127.0.0.1:9"}
    with ModelServer([f"```json\n{json.dumps(reply)}\n```"]) as server:
        server.use(monkeypatch)
        trace, later = (judge(change, base=generated("table")) for change in (FIX, REGRESSION))
    assert (verdict(trace), verdict(later)) == (VERIFIED, ("rejected", "regression"))
    assert settings(trace) == settings(later) == {"test": {"prepare": ["python make_table.py"]}}
    [request] = asked_for_a_set_up(server)
    assert ("Run make_table.py" in request.text, "n / 2" in request.text) == (True, False)
    assert (trace.calls[0].label, trace.spent.tokens) == ("set-up", server.tokens)


def test_a_proposal_that_does_not_help_is_dropped_and_no_call_passes_the_budget(judge, monkeypatch):
    with ModelServer(['{"prepare": ["true"]}']) as server:
        server.use(monkeypatch)
        poor = judge(FIX, base=generated("rates"), config={"budget": {"tokens": 100}})
        assert not server.requests
        trace = judge(FIX, base=generated("rates"))
    assert verdict(poor) == verdict(trace) == ("error", "base_broken")
    assert (trace.mends, len(asked_for_a_set_up(server))) == ((), 2)
