"""The strength stage, in a real sandbox."""

import time
from datetime import UTC, datetime
from functools import partial

import pytest

from patchwall_core.config import Config
from patchwall_core.orders import Order
from patchwall_core.trace import Trace, evidence
from patchwall_core.trace.generation import Generation
from patchwall_core.trace.inputs import Inputs
from patchwall_core.tree import Tree
from patchwall_worker.context import StageContext
from patchwall_worker.project import Project
from patchwall_worker.review.alone import LoneAttempt
from patchwall_worker.sandbox.pool import SandboxPool
from patchwall_worker.stages import strength

PROJECT = {"pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n'}
OLD = "def fee(total):\n    return 5\n"
NEW = "def fee(total):\n    if total >= 100:\n        return 0\n    return 5\n"
MUTANTS_ONLY = {"behaviour": {"enabled": False}}


def suite(*bodies):
    tests = (f"\n\ndef test_{number}():\n    {body}\n" for number, body in enumerate(bodies))
    return {"tests/test_shop.py": "import shop\nfrom shop import fee\n" + "".join(tests)}


@pytest.fixture(scope="module")
def measure(tmp_path_factory):
    def run(before, after, *, config=None, flaky=(), refactoring=False, **fields):
        base = Tree.of(before)
        patched = base.with_files(after)
        config = Config.model_validate(
            {"toolchain": "python", "budget": {"strength_seconds": 600}} | (config or {})
        )
        hashes = {"base_commit": "", "patch_sha256": "", "patch_bytes": 0, "config_sha256": ""}
        inputs = Inputs(
            repo="shop", base_tree=base.id, patched_tree=patched.id, refactoring=refactoring, **hashes
        )
        trace = Trace(
            id="t",
            submitted_at=datetime.now(UTC),
            inputs=inputs,
            config=config,
            budget=config.budget,
            **fields,
        )
        order = Order(
            attempt_id="a", attempt=1, stage="strength", trace=trace, seconds_left=900, known_flaky=flaky
        )
        attempt = LoneAttempt(order, {tree.id: tree for tree in (base, patched)})
        context = StageContext(attempt, sandboxes, time.monotonic() + 900)
        result = strength.run(context)
        assert (result.status, context.runs, result.runs) == ("passed", [], ())
        return result

    with SandboxPool(tmp_path_factory.mktemp("home")) as sandboxes:
        yield run


def results(result):
    return {(mutant.line, mutant.after): mutant.result for mutant in result.strength.mutants}


def test_survivors_are_listed_and_a_kept_test_kills_them_in_the_second_run(measure):
    before, after = PROJECT | {"shop.py": OLD}, {"shop.py": NEW} | suite("assert fee(500) == 0")
    measure = partial(measure, config=MUTANTS_ONLY)
    first = measure(before, after)
    assert (first.strength.completed, first.strength.covered, first.strength.uncovered) == (True, 2, ()), (
        first.log
    )
    assert results(first) == {
        (2, "if total > 100:"): "survived",
        (2, "if total >= 101:"): "survived",
        (2, "if total < 100:"): "killed",
        (2, ""): "killed",
        (3, "return 1"): "killed",
    }
    assert [(note.kind, note.path, note.line) for note in first.attention] == [("survivor", "shop.py", 2)] * 2

    base = Tree.of(before)
    drafting = Project(base, Config(toolchain="python")).drafting()
    code = "from shop import fee\n\n\ndef test_edge():\n    assert fee(100) == 0\n"
    (draft,) = drafting.split(code, base.with_files(after), "edge")
    draft = draft.model_copy(update={"test_id": drafting.test_id(draft)})
    kept = evidence.TestRecord(id=draft.test_id, origin="generated", base="failed", patched="passed")
    second = measure(
        before, after, strength=first.strength, generation=Generation(drafts=[draft]), tests=[kept]
    )
    assert second.attention == ()
    assert second.strength.seconds > first.strength.seconds
    for earlier, now in zip(first.strength.mutants, second.strength.mutants, strict=True):
        assert now.killed_by == (earlier.killed_by or draft.test_id)


def test_a_line_that_no_test_runs_is_named_once(measure):
    result = measure(
        PROJECT | {"shop.py": OLD},
        {"shop.py": NEW} | suite("assert fee(1) == 5"),
        config={"strength": {"mutants": 2}},
    )
    assert (result.strength.covered, [line.line for line in result.strength.uncovered]) == (1, [3])
    assert results(result)[3, "return 1"] == "survived"
    assert [note.kind for note in result.attention if note.line == 3] == ["uncovered"]


@pytest.mark.slow
def test_a_red_flaky_or_dependent_test_kills_nothing(measure):
    tests = suite(
        "shop.ready = True",
        "fee(1); assert shop.ready",
        "assert fee(1) == 99",
        "assert fee(1) == 7",
        "fee(1)",
    )
    before, after = PROJECT | {"shop.py": OLD}, {"shop.py": OLD.replace("5", "7")} | tests
    result = measure(
        before, after, config=MUTANTS_ONLY, flaky=["tests/test_shop.py::test_3"], refactoring=True
    )
    assert results(result) == {(2, "return 8"): "survived"}


LOOP = "def fee(total):\n    while total:\n        total -= %d\n    return total\n"


@pytest.mark.slow
def test_a_hang_kills_and_later_mutants_still_run(measure):
    result = measure(PROJECT | {"shop.py": LOOP % 2}, {"shop.py": LOOP % 1} | suite("assert fee(4) == 0"))
    assert {mutant.after: mutant.killed_by for mutant in result.strength.mutants} == {
        "total += 1": "a hang",
        "total -= 2": None,
    }
    assert result.strength.completed


@pytest.mark.slow
def test_the_end_of_the_budget_kills_nothing_and_completes_nothing(measure):
    after = {"shop.py": NEW} | suite("import time; fee(500); time.sleep(300)")
    result = measure(PROJECT | {"shop.py": OLD}, after, config={"budget": {"strength_seconds": 2}})
    assert (result.strength.completed, result.strength.covered) == (False, None)
    assert set(results(result).values()) == {"not_run"}
    assert "strength_seconds" in result.advice


@pytest.mark.slow
def test_a_suite_too_slow_for_the_budget_gives_way_to_the_patchs_tests(measure):
    after = {"shop.py": NEW} | suite("assert fee(100) == 0", "import time; time.sleep(9000)")
    own = evidence.TestRecord(
        id="tests/test_shop.py::test_0", origin="patch", base="failed", patched="passed"
    )
    slow = evidence.RunRecord(name="submitted", tree="", status="completed", seconds=9000)
    result = measure(PROJECT | {"shop.py": OLD}, after, tests=[own], runs=[slow])
    assert (result.strength.completed, result.strength.covered) == (False, 2)
    assert set(results(result).values()) == {"killed"}


@pytest.mark.slow
def test_cpp_is_covered_and_mutated(measure):
    source = "int fee(int total) {\n%s  return 5;\n}\n"
    before = {
        "CMakeLists.txt": (
            "cmake_minimum_required(VERSION 3.16)\nproject(shop CXX)\nenable_testing()\n"
            "add_library(shop src/shop.cpp)\nadd_executable(check tests/check.cpp)\n"
            "target_link_libraries(check shop)\nadd_test(NAME check COMMAND check)\n"
        ),
        "src/shop.cpp": source % "",
        "tests/check.cpp": "int fee(int);\nint main() { return fee(500) != 0; }\n",
    }
    after = {"src/shop.cpp": source % "  if (total >= 100)\n    return 0;\n"}
    result = measure(before, after, config={"toolchain": "cpp"})
    assert (result.strength.completed, result.strength.covered) == (True, 2), result.log
    survivors = {after for (_, after), outcome in results(result).items() if outcome != "killed"}
    assert (survivors, len(results(result))) == ({"if (total > 100)", "if (total >= 101)"}, 5)


@pytest.mark.slow
def test_a_language_without_coverage_still_has_its_hunks_reverted(measure):
    before = {"fee.sh": "fee=5\n:\nnote=a\n", "tests/check.sh": '. ./fee.sh; test "$fee" = 7\n'}
    config = {"toolchain": "command", "test": {"command": "sh tests/check.sh"}}
    result = measure(before, {"fee.sh": "fee=7\n:\nnote=b\n"}, config=config)
    assert (result.strength.covered, result.strength.unmeasured) == (None, ("fee.sh",))
    assert results(result) == {(1, "fee=5"): "killed", (3, "note=a"): "survived"}
