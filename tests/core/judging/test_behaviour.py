"""What the results of one call on both trees come to."""

from dataclasses import replace

import pytest

from patchwall_core.config import Config
from patchwall_core.judging.behaviour import CallFacts, CallResult, FunctionFacts, behaviour_of, notes_on
from patchwall_core.judging.judge import judge
from patchwall_core.judging.observations import Edit, Observations, Policy
from patchwall_core.trace.evidence import TestRecord
from tests.support.traces import LOSS, PROOF

EDIT, OTHER = (Edit("shop.py", (line,), ("f",), range(1, 9)) for line in (3, 5))
ONE, TWO, HANG = CallResult("1"), CallResult("2"), CallResult(hangs=True)
NEAR, FAR = (frozenset(("shop.py", line) for line in range(last)) for last in (2, 4))
REFUSAL = CallResult(errors=("ValueError", "Exception"))
ACCIDENT = CallResult(errors=("IndexError", "Exception"), is_accident=True)


def call(base, patched, code="f(1)", **more):
    return replace(CallFacts(code, base, patched, base, edits=frozenset([EDIT])), **more)


def compared(*calls, vouched=(), **more):
    unproven = [edit.mark for edit in (EDIT, OTHER) if edit not in vouched] if vouched else None
    return behaviour_of([FunctionFacts("f", "shop.py", range(1, 9), calls, **more)], unproven, completed=True)


def standing(behaviour):
    if behaviour.differences:
        return "certain" if behaviour.differences[0].certain else "differs"
    return next(kind for kind in ("same", "unreached", "unchecked") if getattr(behaviour, kind))


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([call(ONE, ONE)], "same"),
        ([call(ONE, TWO)], "certain"),
        ([call(ONE, ACCIDENT)], "certain"),
        ([call(REFUSAL, ONE)], "certain"),
        ([call(REFUSAL, replace(REFUSAL, errors=("BadPrice", *REFUSAL.errors)))], "same"),
        ([call(ACCIDENT, ONE)], "differs"),
        ([call(ACCIDENT, REFUSAL)], "unreached"),
        ([call(ONE, TWO, guess="text"), call(ACCIDENT, ACCIDENT, guess="number")], "certain"),
        ([call(ONE, TWO, guess="text"), call(ONE, ONE, guess="number")], "unchecked"),
        ([call(ONE, TWO, guess="text", lines=FAR), call(ONE, ONE, guess="number", lines=NEAR)], "certain"),
        ([call(ONE, TWO, guess="text", lines=NEAR), call(ONE, ONE, guess="number", lines=FAR)], "unchecked"),
        ([call(REFUSAL, ONE, guess="text")], "unchecked"),
        ([call(ONE, ONE, under_test=TWO)], "certain"),
        ([call(ACCIDENT, ONE, guess="text")], "unreached"),
        ([call(CallResult("Box(1)", is_plain=False), TWO)], "differs"),
        ([call(ONE, ONE, edits=frozenset())], "unreached"),
        ([call(ONE, None)], "unreached"),
        ([call(ONE, HANG)], "unchecked"),
        ([call(ONE, TWO), call(ONE, ONE, base_again=TWO)], "unchecked"),
    ],
)
def test_one_function(calls, expected):
    assert standing(compared(*calls)) == expected


def test_the_shortest_input_is_shown_on_its_line_and_an_intended_difference_hides_no_other():
    elsewhere = call(REFUSAL, TWO, "f(100)", edits=frozenset([OTHER]))
    behaviour = compared(call(ONE, TWO, "f(10)"), call(ONE, TWO), elsewhere, vouched=[EDIT])
    assert [(note.kind, note.line, note.message) for note in notes_on(behaviour)] == [
        (
            "untested_change",
            5,
            "`f(100)` raised `ValueError` and now gives `2`. No evidence reaches this edit.",
        ),
        ("behaviour", 3, "`f(1)` gave `1` and now gives `2`."),
    ]


def reason(behaviour, *, gate=False, refactoring=False, test=PROOF):
    policy = Policy(Config.model_validate({"behaviour": {"gate": gate}}), refactoring=refactoring)
    return judge(Observations(policy, records=(TestRecord(**test),), behaviour=behaviour)).reason


def test_an_untested_difference_gates_unless_that_is_turned_off():
    untested, tested = compared(call(ONE, TWO)), compared(call(ONE, TWO), vouched=[EDIT])
    assert reason(untested) == reason(tested, gate=True) == "fail_to_pass"
    assert reason(untested, gate=True) == "untested_change"
    assert reason(compared(call(ONE, TWO, under_test=ONE), vouched=[EDIT]), gate=True) == "untested_change"
    assert reason(untested, gate=True, test=LOSS) == "regression"


def test_only_a_certain_difference_rejects_a_refactoring():
    assert reason(compared(call(ONE, TWO), vouched=[EDIT]), refactoring=True) == "behaviour_changed"
    assert reason(compared(call(ONE, TWO), is_public=False), refactoring=True) == "fail_to_pass"
