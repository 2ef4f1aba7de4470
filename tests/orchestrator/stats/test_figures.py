import json
import math
import tomllib
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from patchwall.cli.figures import print_plan, print_stats
from patchwall.records.jobs import LOCAL, JobFilter
from patchwall.stats import history, summing
from patchwall.stats.histogram import Histogram
from patchwall.stats.history import Past
from patchwall.stats.planning import plan_of
from patchwall.stats.summing import stats_of
from patchwall_core.config import Config
from patchwall_core.settings import Settings
from patchwall_core.trace.calls import Settlement, TokenRequest
from tests.support.cli import patchwall
from tests.support.repos import make_repo
from tests.support.rig import FILES, Rig, usual_result
from tests.support.traces import LOSS, PROOF, finding, finished

ONLY_GENERATION = {"review": {"enabled": False}}


def past(*traces):
    return [Past(trace, {}) for trace in traces]


def call(purpose, tokens, reserved=None):
    return {
        "purpose": purpose,
        "endpoint": "e",
        "model": "small",
        "reserved": reserved or tokens,
        "charged": tokens,
    }


def generating(*tests, tokens, reserved=None):
    calls = [call("generate", tokens, reserved)]
    return finished(
        *tests, calls=calls, spent={"tokens": tokens}, inputs={"claim": "c"}, config=ONLY_GENERATION
    )


def built_in(seconds, **outcome):
    build = {"name": "build", "status": "passed", "seconds": seconds} | outcome
    return finished(PROOF, stages=[build, {"name": "verify", "status": "passed"}])


@given(st.lists(st.integers(0, 10**9), min_size=1), st.integers(1, 100))
def test_a_percentile_is_never_low_and_at_most_a_hundredth_high(values, percent):
    histogram = Histogram()
    for value in values:
        histogram.add(value)
    exact = sorted(values)[math.ceil(len(values) * percent / 100) - 1]
    assert exact <= histogram.percentile(percent) <= exact * 1.01


def test_outcomes_are_grouped_by_repository_label_and_period():
    stats = stats_of(
        past(
            finished(PROOF, labels={"agent": "v1"}),
            finished(LOSS, labels={"agent": "v1"}, inputs={"repo": "shop"}),
            finished(submitted_at=datetime(2027, 1, 1, tzinfo=UTC)),
        )
    )
    assert stats.by_repo["app"].outcomes == {"verified": 1, "unproven": 1}
    assert stats.by_label["v1"].reasons == {"fail_to_pass": 1, "regression": 1}
    assert stats.by_label["(none)"].patches == 1
    assert {name: group.patches for name, group in stats.by_period.items()} == {"2026-W53": 1, "2026-W10": 2}


def test_a_label_for_each_patch_does_not_grow_the_figures(monkeypatch):
    monkeypatch.setattr(summing, "MAX_GROUPS", 3)
    stats = stats_of(past(*(finished(labels={"agent": str(n)}) for n in range(10))))
    assert [group.patches for group in stats.by_label.values()] == [7, 1, 1, 1]


def test_models_stages_and_retries_are_counted_once(capsys):
    lenses = [
        ("security", "small", "ok"),
        ("a", "small", "unparsed"),
        ("b", "small", "failed"),
        ("c", "big", "ok"),
    ]
    review = {
        "lenses": [dict(zip(("lens", "model", "status"), run, strict=True)) for run in lenses],
        "findings": [finding(), finding(lens="c")],
        "rejected": [finding(status="rejected", reject_reason=why) for why in ("a", "b", "over_file_cap")],
    }
    stages = [{"name": "review", "status": s, "seconds": 2} for s in ("lost", "passed")]
    ruling = {"subject": "s", "reason": "r", "failure_class": "lock", "decision": "stop"}
    rulings = [ruling, ruling | {"decision": "once"}]
    first = finished(
        review=review, stages=stages, calls=[call("review", 30), call("review", 40)], rulings=rulings
    )
    stats = stats_of(past(first, finished(review=review, stages=stages, answered_from=first.id)))
    rates = {name: (model.anchor_survival, model.parse_failure_rate) for name, model in stats.models.items()}
    assert rates == {"big": (1, 0), "small": (0.5, 0.5)}
    cost = stats.stages["review"]
    assert (cost.seconds.count, cost.seconds.p50, cost.tokens.max) == (1, 4, 70)
    assert (stats.retries_allowed, stats.retries_refused, stats.answered_from_earlier) == (1, {"lock": 1}, 1)
    print_stats(stats)
    assert "Retries: 1 allowed, 1 refused (1 lock)." in capsys.readouterr().out


def test_an_allowance_is_divided_by_the_measured_cost():
    plan = plan_of(
        past(generating(PROOF, tokens=1000), generating(tokens=3000), finished(), finished()), 100_000
    )
    assert {purchase.basis: purchase.patches for purchase in plan.buys} == {
        "patches_with_calls": 50,
        "all_patches": 100,
        "verified_patches": 25,
        "full_budget": 2,
    }


def test_fewer_tokens_change_only_verdicts_that_rested_on_generated_tests():
    generated = PROOF | {"origin": "generated"}
    cheap = [generating(PROOF, tokens=100, reserved=500)] * 8
    costly = [generating(generated, tokens=900, reserved=2000), generating(PROOF, generated, tokens=3000)]
    tokens = plan_of(past(*cheap, *costly), 1).budgets["tokens"]
    choices = [(choice.value, choice.cut_short, choice.verdicts_changed) for choice in tokens.choices]
    assert choices == [(500, 2, 1), (2000, 1, 0), (3000, 0, 0)]


def test_a_timeout_is_no_measure_and_the_suggestion_is_a_valid_configuration(capsys):
    timed_out = built_in(240, status="failed", reason="build_timeout")
    plan = plan_of(past(*(built_in(n * 10) for n in range(1, 11)), timed_out), 1)
    build = plan.budgets["build_seconds"]
    assert [(choice.value, choice.verdicts_changed) for choice in build.choices] == [
        (50, 5),
        (90, 1),
        (100, 0),
    ]
    assert (build.measured, build.stopped) == (10, 1)
    print_plan(plan)
    suggested = tomllib.loads("".join(capsys.readouterr().out.partition("[budget]")[1:]))
    budget = Config.model_validate(suggested).budget
    assert budget.build_seconds == 200
    assert budget.job_seconds > budget.setup_seconds


def test_the_ledger_agrees_with_the_plan_on_what_a_resubmission_needs(tmp_path, home, monkeypatch):
    monkeypatch.setattr(history, "_PAGE", 1)
    rig = Rig(Settings(home=home), make_repo(tmp_path, FILES))

    def denials(tokens):
        parent, found = None, []
        for _ in range(2):
            attempt = rig.reach("review", parent=parent, overrides={"budget": {"tokens": tokens}})
            request = TokenRequest(key="k", purpose="review", endpoint="e", model="small", tokens=1500)
            found.append(attempt.reserve(request))
            attempt.settle("k", Settlement(used=500, status="ok"))
            attempt.finish(usual_result(attempt.order))
            rig.drain()
            parent = attempt.order.trace.id
        return [denial is not None for denial in found]

    with rig.service as service:
        denials(40_000)
        plan = plan_of(history.finished(service.database, LOCAL, JobFilter()), 1)
        enough = plan.budgets["tokens"].suggested
        assert plan.patches == 2
        assert denials(enough) == [False, False]
        assert denials(int(enough * 0.98)) == [False, True]


def test_a_local_repository_goes_by_its_folders_name_or_a_path(tmp_path, home):
    rig = Rig(Settings(home=home), repo := make_repo(tmp_path / "shop", FILES))
    with rig.service:
        rig.run(repo=str(repo))
        rig.run(repo=str(make_repo(tmp_path / "workshop", FILES)))

    def printed(*arguments):
        return json.loads(patchwall(*arguments, "--json", cwd=repo).stdout)

    assert printed("plan", "--allowance", 1, "--repo", "shop")["patches"] == 1
    assert list(printed("stats", "--repo", ".")["by_repo"]) == [str(repo)]
    assert printed("list", "--repo", "../shop/")["repo"] == str(repo)


def test_no_budget_is_suggested_from_our_own_failures(capsys):
    plan = plan_of(past(built_in(1, status="error", reason="environment_failed")), 1)
    print_plan(plan)
    assert plan.budgets == {}
    assert "suffice" not in capsys.readouterr().out
