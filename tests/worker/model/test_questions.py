"""The model names inputs, the trees give the results, and the model is asked about what changed."""

import pytest

from patchwall.service.embedded import Embedded
from patchwall_core.settings import Settings
from patchwall_core.submission import HiddenChecks, Submission
from patchwall_core.trace.review import Finding
from patchwall_worker.review.echoes import unless_an_echo
from tests.support import rivals
from tests.support.lenses import by_lens, lens_of, remark
from tests.support.repos import make_repo

CONFIG = {
    "strength": {"mutants": 0},
    "generate": {"rounds": 1, "targets": 0},
    "review": {"lenses": ["correctness"]},
}
INPUTS = "Here:\n1. `is_leap(2000)`\nis_leap(year=1700)\nis_leap(__import__('os').getpid())\nis_leap(((\n"
CHANGED = "`is_leap(2000)` gave `True` and now gives `False`"


@pytest.fixture
def run(tmp_path):
    repo = str(make_repo(tmp_path / "repo", rivals.FILES))

    def run(name, config=CONFIG, replay=False, **fields):
        submission = Submission(
            patch=rivals.RIVALS[name], repo=repo, claim=rivals.CLAIM, config=config, **fields
        )
        with Embedded(Settings.load()) as embedded:
            traces = list(embedded.verify([submission], fresh=True))
            return [*traces, embedded.replay(traces[0].id)] if replay else traces

    return run


def answering(on_2000, lenses=by_lens()):  # noqa: B008
    def script(request):
        if lens_of(request):
            return lenses(request)
        if "You choose inputs" in request.text:
            return INPUTS
        return on_2000 if "is_leap(2000)" in request.text else "False"

    return script


@pytest.mark.parametrize("answer", ["True", "The right result of `is_leap(2000)` is `True`.\nIt is so."])
def test_a_clear_no_is_a_suspected_regression_and_a_replay_keeps_it(model, run, answer):
    model.script = answering(answer)
    trace, replayed = run("wrong", replay=True)
    assert (trace.verdict.outcome, trace.verdict.reason) == ("unproven", "suspected_regression")
    assert CHANGED in trace.verdict.summary
    assert replayed.verdict.summary == trace.verdict.summary
    [asking] = (request.text for request in model.requests if "You choose inputs" in request.text)
    assert rivals.WRONG not in asking
    assert run("right")[0].verdict.outcome == "verified"


@pytest.mark.parametrize("answer", ["True or False", ""])
def test_any_other_answer_changes_nothing_and_the_lenses_see_the_difference(model, run, answer):
    line = f"return {rivals.WRONG}"
    echo, denial = "Centuries now follow the Gregorian rule", "Centuries do not follow the Gregorian rule"
    model.script = answering(
        answer, by_lens(correctness=[remark("years.py", 2, line, c) for c in (echo, denial)])
    )
    [trace] = run("wrong")
    assert trace.verdict.outcome == "verified"
    assert {question.answer for question in trace.generation.questions} == {"yes", "unclear"}
    assert any(lens_of(request) and CHANGED in request.text for request in model.requests)
    assert [finding.claim for finding in trace.review.findings] == [denial]
    assert [finding.reject_reason for finding in trace.review.rejected] == ["repeats_claim"]


def test_a_pick_that_follows_the_order_of_the_results_is_no_answer(model, run):
    model.script = lambda request: INPUTS if "You choose" in request.text else request.text.split()[-1][:-1]
    [trace] = run("wrong", CONFIG | {"review": {"enabled": False}})
    assert trace.verdict.outcome == "verified"
    assert {question.answer for question in trace.generation.questions} == {"unclear"}


def fixing(expression, on_2000="True"):
    """It names no input, and would hold back any patch if it were asked about 1900 or 1700."""

    def script(request):
        if "You fix code" in request.text:
            return f"```python\nimport os\ndef is_leap(year):\n    return os and {expression}\n```"
        return on_2000 if "Which is the right result" in request.text else ""

    return script


def test_the_model_is_asked_only_about_results_that_its_own_fix_keeps(model, run):
    model.script, config = fixing(rivals.RIGHT), CONFIG | {"review": {"enabled": False}}
    [wrong], [right] = run("wrong", config), run("right", config)
    assert (wrong.verdict.reason, right.verdict.outcome) == ("suspected_regression", "verified")
    [question] = wrong.generation.questions
    assert int(question.input.removeprefix("is_leap(").removesuffix(")")) % 400 == 0
    assert right.behaviour.differences
    assert not right.generation.questions
    assert not any(rivals.WRONG in request.text for request in model.requests)


@pytest.mark.parametrize(
    ("picks_the_first", "says", "outcome"),
    [
        (True, "Yes.", "unproven"),
        (False, "No.", "unproven"),
        (False, "Yes.", "verified"),
        (False, "Hm", "verified"),
    ],
)
def test_it_takes_three_agreeing_answers_to_overrule_its_own_fix(model, run, picks_the_first, says, outcome):
    def script(request):
        if picks_the_first and "Which is" in request.text:
            return request.text.split()[-3]
        return says if "call for this change" in request.text else fixing(rivals.RIGHT, "False")(request)

    model.script = script
    assert run("wrong", CONFIG | {"review": {"enabled": False}})[0].verdict.outcome == outcome


@pytest.mark.parametrize("expression", ["year % 4 == 0", "year %", "os._exit(0)"])
def test_a_fix_that_mends_nothing_has_no_say(model, run, expression):
    model.script = fixing(expression, on_2000="False")
    [trace] = run("right", CONFIG | {"review": {"enabled": False}})
    assert (trace.verdict.outcome, trace.behaviour.completed) == ("verified", True)
    assert {each.own_fix_keeps for each in trace.behaviour.differences} == {None}
    assert trace.generation.questions


def test_the_critic_and_the_generator_see_what_a_failed_attempt_changed(model, run):
    again, mended = (
        f"years.py\n```python\ndef is_leap(year):\n    return {expression}\n```"
        for expression in (f"bool({rivals.WRONG})", rivals.RIGHT)
    )
    model.script = [again, "Mind 400.", mended]
    config = CONFIG | {
        "generate": {"enabled": False},
        "review": {"enabled": False},
        "repair": {"enabled": True},
    }
    hidden = HiddenChecks(commands=("python -c 'import years; assert years.is_leap(31600)'",))
    failed, _, repaired = run("wrong", config, hidden=hidden)
    assert (failed.verdict.reason, repaired.verdict.outcome) == ("hidden_check_failed", "verified")
    first, critic, generator = (request.text for request in model.requests)
    assert all(
        "gave `True` and now gives `False`" in text and "31600" not in text
        for text in (first, critic, generator)
    )
    assert "Mind 400." in generator


def test_inputs_of_another_type_are_dropped_and_private_data_reaches_no_model(model, tmp_path):
    test = "import json\nfrom years import is_leap\n\n\ndef test_it():\n"
    test += "    assert is_leap(json.load(open('tests/fixtures/born.json'))) in (True, False)\n"
    base = rivals.FILES | {"tests/fixtures/born.json": "1700", "tests/test_born.py": test}
    model.script = lambda request: (
        "is_leap('2000')\nis_leap(2000)" if "You choose" in request.text else "False"
    )
    repo = str(make_repo(tmp_path / "repo", base))
    with Embedded(Settings.load()) as embedded:
        [trace] = embedded.verify(
            [Submission(patch=rivals.RIVALS["wrong"], repo=repo, claim="It is so.", config=CONFIG)]
        )
    assert [question.input for question in trace.generation.questions] == ["is_leap(2000)"]
    assert [each.input for each in trace.behaviour.differences if not each.private] == ["is_leap(2000)"]
    assert not any("is_leap(0)" in request.text for request in model.requests)


@pytest.mark.parametrize(
    ("claim", "said"),
    [
        ("Round the price before adding tax.", "The price is rounded after adding tax."),
        ("Return 0 for an empty list instead of None", "Returns None for an empty list instead of 0"),
        ("mean crashes on an empty list", "mean crashes on an empty list"),
    ],
)
def test_a_finding_in_the_claims_words_may_still_be_news(claim, said):
    finding = Finding(id="1", lens="correctness", **remark("a.py", 1, "x", said))
    assert unless_an_echo(finding, claim) == finding
