"""Commands forked from a preloaded interpreter behave as those that start cold, on every backend."""

import json

import pytest

from patchwall_core.tree import Tree
from tests.support.sandboxes import BASE, sh

PRELOAD = """
import json, os, sys
sys.preloaded = {"server": os.getpid(), "saw_tree": os.path.exists("/work/script.py"), "runs": 0}
"""
ENVIRONMENT = BASE.model_copy(
    update={
        "setup": (
            "python3 -m venv --without-pip /env",
            "for site in /env/lib/*/site-packages; do echo /work/src > $site/tree.pth; done",
            f"echo '{PRELOAD}' > /env/preload.py; echo 'raise SystemExit(1)' > /env/broken.py",
        )
    }
)
SCRIPT = """
import json, os, signal, sys, module
preloaded = getattr(sys, "preloaded", {"runs": 0})
preloaded["runs"] += 1
blocked = len(signal.pthread_sigmask(signal.SIG_BLOCK, ()))
seen = [sys.argv, sys.path, os.getcwd(), dict(os.environ), sys.stdin.read(), os.getuid(), blocked]
print(json.dumps({**preloaded, "value": module.VALUE, "seen": seen, "files": os.listdir("/proc/self/fd")}))
sys.exit(7)
"""
TREE = Tree.of({"script.py": SCRIPT, "src/module.py": "VALUE = 1", "wait.py": "import time; time.sleep(600)"})


@pytest.fixture
def sandbox(open_sandbox):
    with open_sandbox(ENVIRONMENT) as leased:
        leased.reset(TREE)
        yield leased


def run(sandbox, preload="/env/preload.py"):
    argv = ["python3", "-s", "/work/script.py", "word"]
    outcome = sandbox.run(argv, seconds=120, variables={"A": "b"}, stdin=b"input", preload=preload)
    assert outcome.exit_code == 7, outcome
    return json.loads(outcome.output)


def test_a_fork_sees_what_a_cold_start_sees(sandbox):
    forked, cold = run(sandbox), run(sandbox, None)
    assert forked.pop("server") > 1
    assert forked.pop("saw_tree") is False
    assert forked == cold


def test_one_interpreter_serves_many_trees_and_keeps_nothing_of_them(sandbox):
    first = run(sandbox)
    sandbox.reset(TREE.with_files({"src/module.py": "VALUE = 2"}))
    second = run(sandbox)
    assert (second["server"], second["runs"], second["value"]) == (first["server"], 1, 2)
    assert not sandbox.run(["sh", "-c", f": < /proc/{first['server']}/mem"], seconds=60).ok


@pytest.mark.parametrize("command", ["kill -KILL {}", "renice -n 19 -p {}"])
def test_an_interpreter_that_a_command_touched_is_replaced(sandbox, command):
    server = run(sandbox)["server"]
    sh(sandbox, command.format(server))
    assert run(sandbox)["server"] != server


def test_a_failing_preload_costs_only_speed(sandbox):
    assert "server" not in run(sandbox, "/env/broken.py")


def test_limits_hold_for_a_fork(sandbox):
    assert sandbox.run(["python3", "wait.py"], seconds=0.1, preload="/env/preload.py").stopped_by == "time"
