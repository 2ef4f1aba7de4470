"""Each row is what a claim states of a step, what both trees gave, and what must follow."""

from dataclasses import replace

import pytest

from patchwall_core.judging.judge import judge
from patchwall_core.judging.observations import Edit, ExampleFacts, FileChange, Observations, Reach
from patchwall_core.judging.stated import ANY_ERROR, Stated, StepResult
from patchwall_core.trace.evidence import TestRecord
from tests.support.traces import LOSS, PROOF

FIX, OTHER = (Edit("shop.py", (line,), (name,), range(line, line + 1)) for line, name in ((2, "f"), (6, "g")))
ADDITION = Edit("shop.py", (9,), adds=True)
MET, UNMET, NEITHER = "claim_reproduced", "claim_unmet", "no_evidence"


def gives(value):
    return StepResult(value=value, text=value.strip("'"))


def prints(text):
    return StepResult(text=f"{text}\n")


def raises(kind, message="", **more):
    return StepResult(errors=(kind, "Exception"), message=message, **{"in_project": True, **more})


CRASH = raises("ZeroDivisionError", "division by zero")
UNDEFINED = raises("NameError", "name 'f' is not defined", in_project=False)
OFFLINE = raises("ConnectionError", "no route to host", lacking=True)
FALSE = raises("AssertionError", in_project=False)
NAMED = Stated("named", "division by zero", "ZeroDivisionError")
TWO = Stated("wanted", "2")
PARTS = Stated("wanted", "b*c, (1, 2), etc...", is_part=True)


def part(text):
    return Stated("wanted", text, is_part=True)


def example(before, after, *stated, code="f(1)", **more):
    usual = {"base": (before, before), "patched": (after, after), "reach": Reach(frozenset([FIX]))}
    return ExampleFacts(code, stated, **usual | more)


def judged(*examples, edits=(FIX,), records=()):
    files = (FileChange("shop.py", "source", edits),)
    return judge(
        Observations(files=files, examples=examples, records=tuple(TestRecord(**r) for r in records))
    )


ROWS = {
    "a crash that is gone": (example(CRASH, gives("0"), NAMED), MET),
    "a crash that stays": (example(CRASH, CRASH, NAMED), UNMET),
    "a crash that becomes another": (example(CRASH, raises("TypeError"), NAMED), NEITHER),
    "a crash that becomes a slip": (example(CRASH, raises("NameError"), NAMED), UNMET),
    "a crash that becomes an accident": (example(CRASH, raises("TypeError", is_accident=True), NAMED), UNMET),
    "parts that come to be held": (example(gives("[a]"), gives("[a, b*c, (1, 2)]"), PARTS), MET),
    "a part that is not seen in a changed result": (
        example(gives("[a]"), gives("[b*cd, (1, 2)]"), PARTS),
        NEITHER,
    ),
    "a part that is missing as before": (example(gives("[1]"), gives("[1]"), part("[1, 2]")), UNMET),
    "a part of a list": (example(gives("[1]"), gives("[1, 2, 3]"), part("[1, 2]")), MET),
    "a part of a string": (example(gives("'a'"), gives("'a.txt'"), part("'.txt'")), MET),
    "a wrong result that becomes a built-in's error": (
        example(gives("0"), raises("TypeError", is_accident=True), Stated("wrong", "0")),
        NEITHER,
    ),
    "a part that should go and stays": (
        example(gives("[1, None]"), gives("[1, None]"), Stated("wrong", "None", is_part=True)),
        UNMET,
    ),
    "a crash that the claim does not name": (example(raises("KeyError"), gives("0"), NAMED), NEITHER),
    "the named class with another message": (
        example(raises("ZeroDivisionError", "bad modulus"), gives("0"), NAMED),
        NEITHER,
    ),
    "a crash told in words": (example(CRASH, CRASH, Stated("wrong", error=ANY_ERROR)), UNMET),
    "a swallowed error": (example(CRASH, gives("None"), NAMED, TWO), UNMET),
    "a swallowed error, with a result shown": (example(CRASH, gives("None"), Stated("shown", "2")), UNMET),
    "a swallowed error, with a result elsewhere": (
        example(CRASH, gives("None"), NAMED, Stated("hint", "2")),
        UNMET,
    ),
    "a swallowed error, with a result in words": (
        example(CRASH, gives("None"), NAMED, Stated("wanted")),
        NEITHER,
    ),
    "the stated result": (example(gives("1"), gives("2"), TWO), MET),
    "the stated result, printed": (example(prints("1"), prints("2"), TWO), MET),
    "the same wrong result": (example(gives("1"), gives("1"), TWO), UNMET),
    "another wrong result": (example(gives("1"), gives("3"), TWO), UNMET),
    "the result as a string": (example(gives("1"), gives("'2'"), TWO), UNMET),
    "a result that the base gives too": (example(gives("2"), gives("2"), TWO), NEITHER),
    "a result that the base gives as a float": (example(gives("2.0"), gives("2.0"), TWO), NEITHER),
    "a float that becomes the stated integer": (example(gives("2.0"), gives("2"), TWO), MET),
    "a float that is called wrong": (example(gives("2.0"), gives("2.0"), TWO, Stated("wrong", "2.0")), UNMET),
    "a description": (example(gives("[1]"), gives("[1]"), Stated("wanted", "list")), NEITHER),
    "terms in another order": (
        example(gives("'Max(2, x)'"), gives("'Max[2, x]'"), Stated("wanted", "'Max[x,2]'")),
        NEITHER,
    ),
    "one of a pair": (example(gives("1"), gives("2"), Stated("either", "2"), Stated("either", "1")), MET),
    "neither of a pair": (
        example(gives("1"), gives("3"), Stated("either", "2"), Stated("either", "1")),
        UNMET,
    ),
    "one of a pair, of which the base gives neither": (
        example(gives("7"), gives("1"), Stated("either", "2"), Stated("either", "1")),
        NEITHER,
    ),
    "the shown result in place of the wanted one": (
        example(gives("7"), gives("1"), Stated("shown", "1"), TWO),
        NEITHER,
    ),
    "the wanted result in place of the shown one": (
        example(gives("7"), gives("2"), Stated("shown", "1"), TWO),
        MET,
    ),
    "a crash that hid the claim's own slip": (example(CRASH, UNDEFINED, NAMED, TWO), NEITHER),
    "a crash that hid a slip in an assertion": (example(CRASH, UNDEFINED, asserts=True), NEITHER),
    "a wrong result that stays": (example(gives("1"), gives("1"), Stated("wrong", "1")), UNMET),
    "a wrong result that only changes": (example(gives("1"), gives("5"), Stated("wrong", "1")), NEITHER),
    "a wrong truth value": (example(gives("true"), gives("false"), Stated("wrong", "true")), MET),
    "an illustration": (example(gives("1"), gives("1"), Stated("shown", "1")), NEITHER),
    "a transcript of the new result": (example(gives("1"), gives("2"), Stated("shown", "2")), MET),
    "a transcript from another machine": (
        example(gives("1"), gives("1"), Stated("shown", "2"), reach=Reach()),
        NEITHER,
    ),
    "a wanted error": (example(gives("1"), raises("ValueError"), Stated("wanted", error="ValueError")), MET),
    "a wanted error that does not come": (
        example(gives("1"), gives("1"), Stated("wanted", error="ValueError")),
        UNMET,
    ),
    "an error that should stay": (example(CRASH, CRASH, NAMED, replace(NAMED, mood="wanted")), NEITHER),
    "an assertion that comes to hold": (example(FALSE, StepResult(), asserts=True), MET),
    "an assertion that still fails": (example(CRASH, FALSE, asserts=True), UNMET),
    "a new function": (example(UNDEFINED, gives("2"), TWO), MET),
    "a new function with no stated result": (example(UNDEFINED, gives("2"), NAMED), NEITHER),
    "a name that neither tree has": (example(UNDEFINED, UNDEFINED, TWO), NEITHER),
    "no network": (example(OFFLINE, OFFLINE, TWO, Stated("named", error="ConnectionError")), NEITHER),
    "set-up that cannot run": (example(gives("1"), gives("1"), TWO, lacks_context=True), NEITHER),
    "a copy of the code": (example(*[replace(gives("1"), uses_project=False)] * 2, TWO), NEITHER),
    "a hang on the base": (example(CRASH, gives("2"), TWO, base=()), NEITHER),
    "a hang with the patch": (example(CRASH, CRASH, NAMED, patched=()), NEITHER),
    "a result that varies": (example(CRASH, CRASH, TWO, patched=(gives("2"), gives("3"))), NEITHER),
    "a failure that varies": (example(CRASH, gives("2"), TWO, base=(CRASH, gives("2"))), NEITHER),
    "no edit reached": (example(gives("1"), gives("2"), TWO, reach=Reach()), NEITHER),
    "an edit that may be reached": (
        example(gives("1"), gives("2"), TWO, reach=Reach(possible=frozenset([FIX]))),
        NEITHER,
    ),
    "a look at the patch's text": (
        example(gives("1"), gives("2"), TWO, reach=Reach(frozenset([FIX]), reads_patch=True)),
        NEITHER,
    ),
    "code that pries": (example(gives("1"), gives("2"), TWO, pries="sys"), NEITHER),
}


@pytest.mark.parametrize(("step", "reason"), ROWS.values(), ids=ROWS)
def test_one_example(step, reason):
    found = judged(step)
    assert found.reason == reason
    assert [record.origin for record in found.records] == ["claim"]


GOOD, BAD = example(CRASH, gives("2"), NAMED, TWO), example(CRASH, CRASH, NAMED, code="f(0)")


def test_an_unmet_example_outweighs_the_patchs_own_tests_and_other_examples():
    found = judged(GOOD, BAD, records=[PROOF])
    assert (found.outcome, found.reason) == ("unproven", UNMET)
    assert "`f(0)`. It raises `ZeroDivisionError: division by zero` with and without" in found.summary


@pytest.mark.parametrize("step", [GOOD, BAD])
def test_no_example_outranks_a_rejection(step):
    assert judged(step, records=[LOSS]).reason == "regression"


def test_a_good_example_lifts_no_doubt_about_a_test():
    rewritten = LOSS | {"patched": "passed", "guard": "failed", "old_source": "1", "new_source": "2"}
    assert judged(GOOD, records=[rewritten]).reason == "expectations_changed"


def test_an_example_that_cannot_run_counts_neither_way():
    unable = example(UNDEFINED, UNDEFINED, TWO, code="g(x)")
    assert judged(unable, records=[PROOF]).reason == "fail_to_pass"
    found = judged(unable, GOOD)
    assert found.reason == MET
    assert [(r.id, r.patched) for r in found.records] == [("f(1)", "passed"), ("g(x)", "skipped")]


def test_a_step_that_the_patch_breaks_keeps_the_others_from_verifying():
    assert judged(GOOD, example(gives("4"), gives("5"), Stated("wanted", "4"), code="f(2)")).reason == NEITHER
    assert judged(GOOD, example(gives("4"), raises("TypeError"), code="f(2)")).reason == NEITHER


def test_an_error_beside_a_wrong_value_may_be_the_right_result():
    assert judged(BAD, example(gives("1"), gives("2"), TWO), records=[PROOF]).reason == "fail_to_pass"


def test_a_call_may_be_shown_twice():
    twice = [example(gives("1"), gives("2"), Stated("shown", value)) for value in "12"]
    assert judged(*twice).reason == MET


def test_a_new_name_does_not_vouch_for_an_edit_that_it_never_runs():
    new = example(UNDEFINED, gives("2"), TWO, reach=Reach(frozenset([ADDITION, FIX])))
    assert judged(new, edits=(ADDITION,)).reason == MET
    assert judged(new, edits=(ADDITION, FIX, OTHER)).reason == NEITHER


def test_nor_does_it_by_way_of_a_later_step():
    steps = (
        example(UNDEFINED, gives("None"), code="found.append(f)"),
        example(FALSE, StepResult(), asserts=True),
    )
    assert judged(*steps).reason == MET
    assert judged(*steps, edits=(FIX, OTHER)).reason == NEITHER


def test_results_are_short_and_hold_no_secret():
    key = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    [record] = judged(example(gives("1"), gives(f"'{key} {'x' * 1900}'"), TWO)).records
    assert "a1B2c3" not in record.message
    assert len(record.message) < 400


@pytest.mark.parametrize(
    ("stated", "value", "agrees"),
    [
        ('{"b": [1,2,], "a": "x"}', "{ a: 'x', b: [ 1, 2 ] }", True),
        ("[2, 1]", "[1, 2]", False),
        ("'a b'", "'a  b'", False),
        ("true", "True", True),
        ("3.14", "3.14159", True),
        ("0.3", "0.34", False),
        ("100000000000000000001", "100000000000000000002", False),
        ("a-b", "'a-b'", True),
    ],
)
def test_spellings_of_a_value(stated, value, agrees):
    assert gives(value).gives(Stated("wanted", stated), rounded=True) == agrees


@pytest.mark.parametrize(
    ("before", "wanted", "after", "expected"),
    [
        ("'Max(2, x)'", "'Max[x,2]'", "'Max[2, x]'", MET),
        ("'Max[2, x]'", "'Max[x,2]'", "'Max[2,  x]'", NEITHER),
        ("a + b * c", "(a + b) * c", "a + (b * c)", NEITHER),
        ("x + y", "y - x", "x - y", NEITHER),
    ],
)
def test_only_the_order_of_arguments_that_the_base_has_too_is_forgiven(before, wanted, after, expected):
    facts = example(gives(before), gives(after), Stated("wrong", before), Stated("wanted", wanted))
    assert judged(facts).reason == expected
