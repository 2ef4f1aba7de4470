"""When the generator is asked again, and how one draft's runs are read."""

from types import SimpleNamespace

import pytest

from patchwall_core.config import Config
from patchwall_core.generation import new_targets, wants_round
from patchwall_core.results import TestResult, TestRun
from patchwall_core.trace.calls import Denial
from patchwall_core.trace.evidence import TestRecord
from patchwall_core.trace.generation import Draft, Generation
from patchwall_core.trace.strength import Line, Mutant, Strength
from patchwall_core.tree import Tree
from patchwall_worker.generation.replies import drafts_of
from patchwall_worker.generation.trial import Judge
from patchwall_worker.model.wall import Reply
from patchwall_worker.project import Project
from tests.worker.model.traces import stage, trace_with

PROOF, HOLDS, BREAKS = ("failed", "passed"), ("passed", "passed"), ("passed", "failed")


def after(results, *, rounds=1, drafted_in=1, claim="It works", strength=None, **generation):
    tests = [
        TestRecord(
            id=str(n), origin="generated", base=r[0], patched=r[1], evidence="strong" if r == PROOF else None
        )
        for n, r in enumerate(results)
    ]
    drafts = [Draft(name="t", path="t", source="", round=drafted_in, test_id=test.id) for test in tests]
    generation = Generation(rounds=rounds, drafts=drafts, **generation)
    return trace_with(
        stages=[stage("generate")], claim=claim, tests=tests, generation=generation, strength=strength
    )


@pytest.mark.parametrize(
    ("trace", "wanted"),
    [
        (trace_with(), True),
        (trace_with(stages=[stage("generate", "skipped")]), False),
        (after([PROOF, HOLDS, HOLDS]), False),
        (after([PROOF]), True),
        (after([HOLDS] * 3), True),
        (after([HOLDS] * 3, claim=None), False),
        (after([BREAKS]), False),
        (after([HOLDS], rounds=2), False),
        (after([HOLDS], rounds=2, drafted_in=2), True),
        (after([HOLDS], rounds=3, drafted_in=3), False),
        (after([HOLDS], stopped_by=Denial(limit="tokens")), False),
    ],
)
def test_another_round_needs_a_lack_and_something_new(trace, wanted):
    assert wants_round(trace) == wanted


def test_each_weak_spot_is_asked_for_once_and_within_the_cap():
    mutants = [
        Mutant(path="a.py", line=line, kind="operator", before="+", after="-", result=result)
        for line, result in (
            (4, "survived"),
            (7, "killed"),
            (8, "survived"),
            (8, "survived"),
            (9, "survived"),
            (10, "survived"),
        )
    ]
    uncovered = [Line(path="a.py", line=3), Line(path="a.py", line=4), Line(path="fixtures/b.py", line=1)]
    strength = Strength(completed=True, uncovered=uncovered, mutants=mutants)
    trace = after([PROOF] * 3, strength=strength)
    targets = new_targets(trace)
    assert [target.key for target in targets] == ["uncovered a.py:3", "survivor a.py:8", "survivor a.py:9"]
    assert wants_round(trace)
    assert not wants_round(after([PROOF] * 3, strength=strength, rounds=2, target_rounds=1, targets=targets))


BASE = Tree.of({"m.py": "def f(n):\n    return n\n"})
PATCHED = BASE.with_files({"m.py": "def f(n):\n    return n + 1\n"})
DRAFTING = Project(BASE, Config(toolchain="python")).drafting()


def test_a_test_that_was_cut_off_is_not_run_even_if_it_parses():
    whole, cut = "def test_a():\n    assert f(1) == 2", "def test_b():\n    assert f(99) == 10"
    text = f"```python\nfrom m import f\n\n{whole}\n\n{cut}"
    drafts = drafts_of(Reply(text, "m", "truncated"), DRAFTING, PATCHED, PATCHED.id, 1)
    assert [draft.name for draft in drafts] == ["test_a"]


def judged(*runs):
    """Each run is given as its results by the suffix of the case's id, the patched tree's first."""
    draft, runs = Draft(name="test_a", path="test_a.py", source=""), list(runs)

    def test(*_, **__):
        results = {DRAFTING.test_id(draft) + case: TestResult(status=s) for case, s in runs.pop(0).items()}
        return TestRun(results=results)

    bench = SimpleNamespace(test=test, context=SimpleNamespace(trace=trace_with(), rulings=[]))
    record = Judge(bench, DRAFTING, BASE, PATCHED).try_draft(draft, for_finding=False).record(draft)
    assert runs == []
    return record


@pytest.mark.parametrize("statuses", ["passed failed passed passed", "failed passed passed passed"])
def test_a_deciding_result_that_does_not_repeat_counts_neither_way(statuses):
    record = judged(*({"": status} for status in statuses.split()))
    assert (record.base, record.patched, record.evidence) == ("flaky", "flaky", None)


def test_one_breaking_case_speaks_for_a_parametrised_test():
    runs = [{"[1]": "passed", "[a b]": "failed"}, {"[1]": "failed", "[a b]": "passed"}]
    assert judged(*runs, *runs).id == "test_a.py::test_a[a b]"
