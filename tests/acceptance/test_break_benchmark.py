"""The benchmark of planted breaks must be able to find a miss, also among breaks that it runs together."""

import pytest

from benchmarks.selection.catching import Tally
from benchmarks.selection.planting import Break, breaks
from benchmarks.selection.verifier import Verifier
from patchwall_core.tree import EXECUTABLE, Tree
from patchwall_worker.observing.baseline import baseline_run, with_map
from patchwall_worker.observing.selection.running import Known
from tests.support.repos import make_repo

MODULE = "def used():\n    return 1\n\n\ndef unused():\n    return 2\n"
TEST = "import time\n\nimport {0}\n\n\ndef test_it():\n    time.sleep(0.2)\n    assert {0}.used() == 1\n"
NAMES = ("one", "two", "three")


def test_breaks_are_planted_in_workspaces_and_executable_modules():
    script = "function half(n) {\n  return n / 2;\n}\n"
    tree = Tree.of({"packages/half/index.ts": script, "package.json": '{"name": "half"}\n'})
    tree = tree.with_files({"calc.py": MODULE}, EXECUTABLE)
    assert {each.path for each in breaks(tree, seed=0)} == {"packages/half/index.ts", "calc.py"}


@pytest.fixture
def tally(embedded, tmp_path):
    files = {"pytest.ini": "[pytest]\n", "patchwall.toml": "[test]\nlong_suite_seconds = 0\n"}
    for name in NAMES:
        files |= {f"{name}.py": MODULE, f"tests/test_{name}.py": TEST.format(name)}
    verifier = Verifier(embedded, embedded.settings.home, None)
    with verifier.bench(verifier.warm(make_repo(tmp_path / "repo", files), "HEAD")) as bench:
        yield Tally(bench, Known(bench.context.base, with_map(bench, baseline_run(bench))))


def test_a_break_that_crashes_the_run_is_counted_apart(tally):
    crashing = Break("function", "two.py", 2, "    __import__('os')._exit(3)")
    tally.add(crashing)
    tally.settle()
    assert (tally.failing, tally.ended, tally.missed) == ([crashing], 1, [])


def test_a_limit_that_the_base_exceeds_too_catches_nothing(tally, monkeypatch):
    monkeypatch.setattr("benchmarks.selection.catching.HANG_FACTOR", 0.01)
    tally.add(Break("function", "two.py", 2, "    return 0 + 1"))
    tally.settle()
    assert (tally.failing, set(tally.varying)) == ([], {"stopped time"})


@pytest.mark.parametrize("chooses_nothing", [False, True])
def test_a_break_that_fails_only_an_unchosen_test_is_a_miss(tally, monkeypatch, chooses_nothing):
    if chooses_nothing:
        monkeypatch.setattr("benchmarks.selection.catching.first_choice", lambda *_: 0)
    harmful = Break("function", "two.py", 2, "    return None")
    harmless = [Break("function", f"{name}.py", 6, "    return None") for name in NAMES]
    for each in (*harmless[:2], harmful, harmless[2]):
        tally.add(each)
    tally.settle()
    assert (tally.failing, tally.unnoticed, tally.whole) == ([harmful], 3, 0)
    assert tally.missed == ["two.py:2 (tests/test_two.py::test_it)"] * chooses_nothing
