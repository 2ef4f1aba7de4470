import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as examples
from hypothesis import strategies as st

from patchwall.records.accounts import Tenant
from patchwall.records.jobs import LOCAL, Forbidden
from patchwall_core.errors import AttemptLost, UsageError
from patchwall_core.shares import sub_budget
from patchwall_core.trace.calls import Settlement, TokenRequest
from tests.support.rig import LOST, PASSED, agent

KEYS = (f"call {n}" for n in itertools.count())


def budget(tokens):
    """All of it for generation."""
    return {"budget": {"tokens": tokens}, "review": {"enabled": False}}


def call(tokens, purpose="generate", endpoint="default"):
    return TokenRequest(key=next(KEYS), purpose=purpose, endpoint=endpoint, model="small", tokens=tokens)


def spend(attempt, reserved, used):
    request = call(reserved)
    assert attempt.reserve(request) is None
    attempt.settle(request.key, Settlement(used=used, status="ok"))


def test_settling_gives_back_the_rest_and_unknown_usage_keeps_it_all(rig):
    attempt = rig.reach("generate", overrides=budget(1000))
    spend(attempt, 900, used=100)
    spend(attempt, 500, used=None)
    assert attempt.reserve(call(300)) is None
    denial = attempt.reserve(call(101))
    assert (denial.limit, denial.allowed, denial.used, denial.in_flight) == ("tokens", 1000, 900, 300)
    attempt.finish(PASSED)
    trace = rig.get(attempt.order.trace)
    assert [(c.reserved, c.charged) for c in trace.calls] == [(900, 100), (500, 500), (300, 300)]
    assert trace.spent.tokens == rig.service.summary(LOCAL, trace.id).tokens == 900


def test_a_repeated_reservation_or_settlement_counts_once(rig):
    attempt, request = rig.reach("generate", overrides=budget(1000)), call(600)
    assert (attempt.reserve(request), attempt.reserve(request)) == (None, None)
    attempt.settle(request.key, Settlement(used=500, status="ok"))
    attempt.settle(request.key, Settlement(used=0, status="ok"))
    assert attempt.reserve(call(501)).used == 500


def test_nonsense_amounts_free_no_tokens(rig):
    attempt = rig.reach("generate", overrides=budget(1000))
    with pytest.raises(UsageError):
        attempt.reserve(call(-5))
    spend(attempt, 400, used=-400)
    assert attempt.reserve(call(601)).used == 400
    assert attempt.reserve(call(10**30)).limit == "tokens_per_call"


def test_a_server_that_passes_the_worst_case_gets_no_further_call(rig):
    attempt = rig.reach("generate", overrides=budget(5000))
    spend(attempt, 100, used=10**30)
    assert attempt.reserve(call(1)).limit == "overrun"
    attempt.finish(PASSED)
    assert rig.get(attempt.order.trace).calls[0].overrun


def test_generation_cannot_spend_the_reviews_share(rig):
    attempt = rig.reach("generate", overrides={"budget": {"tokens": 4000}})
    config = attempt.order.trace.config
    spend(attempt, sub_budget(config, "generate"), used=None)
    assert attempt.reserve(call(1)).allowed == sub_budget(config, "generate") < 4000
    assert attempt.reserve(call(sub_budget(config, "review"), "review")) is None


def test_a_sandbox_stage_spends_no_tokens(rig):
    with pytest.raises(Forbidden):
        rig.reach("build").reserve(call(1))


def test_resubmissions_share_one_budget(rig):
    first = rig.reach("generate", overrides=budget(1000))
    spend(first, 700, used=700)
    first.finish(PASSED)
    rig.drain()
    second = rig.reach("generate", overrides=budget(1000), parent=first.order.trace.id)
    assert second.reserve(call(301)).used == 700
    spend(second, 300, used=200)
    second.finish(PASSED)
    assert rig.get(second.order.trace).spent.tokens == 200


def test_a_tenants_allowance_spans_its_patches_and_returns_each_period(rig):
    rig.service.tenants.set(Tenant(name="a", allowance=1000, period="day"))
    first = rig.reach("generate", caller=agent("a"))
    spend(first, 900, used=800)
    rig.service.cancel(LOCAL, first.order.trace.id)
    second = rig.reach("generate", caller=agent("a"))
    denial = second.reserve(call(201))
    assert (denial.limit, denial.allowed, denial.used) == ("tenant_allowance", 1000, 800)
    assert [(tenant.name, tenant.used) for tenant in rig.service.tenants.list()] == [("a", 800)]
    rig.clock.now += 86_400
    assert second.reserve(call(1000)) is None


def test_a_pause_holds_for_every_worker_until_it_has_passed(rig):
    rig.worker("w1", sandbox=1, model=2)
    one, other = rig.reach("generate"), rig.reach("generate")
    one.pause("default", 10)
    one.pause("default", 1)
    denial = other.reserve(call(5))
    assert (denial.limit, denial.wait_seconds) == ("paused", 10)
    assert other.reserve(call(5, endpoint="second")) is None
    rig.clock.now += 10
    assert other.reserve(call(5)) is None
    one.pause("default", 100, quota=True)
    assert other.reserve(call(5)).limit == "quota"


def test_a_dead_workers_reservation_stays_spent_until_it_is_settled(rig):
    dead = rig.reach("generate", overrides=budget(1000))
    request = call(800)
    assert dead.reserve(request) is None
    rig.wait(25)
    with pytest.raises(AttemptLost):
        dead.reserve(call(1))
    assert rig.get(dead.order.trace).spent.tokens == 800
    successor = rig.claim()
    denial = successor.reserve(call(201))
    assert (denial.used, denial.in_flight) == (800, 0)
    dead.settle(request.key, Settlement(used=50, status="ok"))
    assert successor.reserve(call(950)) is None


def test_a_cancelled_patch_shows_its_calls_also_those_settled_later(rig):
    attempt = rig.reach("generate")
    attempt.reserve(request := call(800))
    assert rig.service.cancel(LOCAL, attempt.order.trace.id).spent.tokens == 800
    attempt.settle(request.key, Settlement(used=30, status="ok"))
    trace = rig.get(attempt.order.trace)
    assert (trace.verdict.outcome, trace.spent.tokens) == ("cancelled", 30)
    assert trace.model_validate_json(rig.service.files.path(trace.id).read_bytes()) == trace


def test_concurrent_calls_through_two_orchestrators_stop_exactly_at_the_wall(open_rig):
    """BerriAI/litellm#34732"""
    rig, second = open_rig(), open_rig()
    rig.worker("w1", sandbox=1, model=2)
    one = rig.reach("generate", overrides=budget(1000))
    second.reach("generate", overrides=budget(1000), parent=one.order.trace.id).finish(LOST)
    attempts = [one, second.claim()]
    requests = [(attempts[n % 2], call(70)) for n in range(48)]
    with ThreadPoolExecutor(12) as pool:
        denials = list(pool.map(lambda pair: pair[0].reserve(pair[1]), requests))
    assert denials.count(None) == 1000 // 70


SPENDER = """
import os, sys
from patchwall.service import Service
from patchwall_core.settings import Settings
from patchwall_core.trace.calls import TokenRequest

attempt = Service.open(Settings.load()).attempt(sys.argv[1], "token")
print(flush=True)
sys.stdin.read()
for n in range(1000):
    request = TokenRequest(key=f"{os.getpid()} {n}", purpose="generate", endpoint="e", model="m", tokens=35)
    if attempt.reserve(request):
        break
    print("granted", flush=True)
"""


@pytest.mark.slow
def test_the_wall_holds_between_processes_when_one_is_killed(rig, monkeypatch):
    if url := rig.settings.database_url:
        monkeypatch.setenv("PATCHWALL_DATABASE_URL", url.get_secret_value())
    rig.reach("generate", overrides=budget(2100)).finish(LOST)
    [message] = rig.published()
    order = rig.service.claim(message.attempt_id, "w1", "token")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    spenders = [
        subprocess.Popen([sys.executable, "-c", SPENDER, order.attempt_id], **pipes) for _ in range(3)
    ]
    for spender in spenders:
        spender.stdout.readline()
    spenders[0].stdin.close()
    assert spenders[0].stdout.readline() == "granted\n"
    for spender in spenders[1:]:
        spender.stdin.close()
    spenders[0].kill()
    granted = 1
    for spender in spenders:
        with spender:
            granted += spender.stdout.read().count("granted")
    assert granted in (59, 60)  # the kill may fall between a commit and its answer
    assert rig.service.cancel(LOCAL, order.trace.id).spent.tokens == 2100


ACTIONS = st.one_of(
    st.tuples(st.just("reserve"), st.integers(1, 500)),
    st.tuples(st.sampled_from(["settle", "time out"]), st.integers(0, 100)),
    st.tuples(st.sampled_from(["crash", "resubmit"]), st.just(0)),
)


@examples(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(actions=st.lists(ACTIONS, min_size=8, max_size=25))
def test_no_sequence_of_calls_timeouts_crashes_and_resubmissions_passes_the_wall(rig, actions):
    attempt = rig.reach("generate", overrides=budget(1000))
    chain, unsettled, may_be_billed = [attempt.order.trace], [], 0
    for action, amount in actions:
        if action == "reserve":
            granted = attempt.reserve(request := call(amount)) is None
            assert granted == (may_be_billed + amount <= 1000)
            if granted:
                unsettled.append((attempt, request))
                may_be_billed += amount
        elif action == "crash" and attempt.order.attempt < 3:
            attempt.finish(LOST)
            attempt = rig.claim()
        elif action == "resubmit":
            rig.service.cancel(LOCAL, chain[-1].id)
            attempt = rig.reach("generate", overrides=budget(1000), parent=chain[-1].id)
            chain.append(attempt.order.trace)
        elif unsettled:
            caller, request = unsettled.pop(amount % len(unsettled))
            used = request.tokens * amount // 100 if action == "settle" else None
            caller.settle(request.key, Settlement(used=used, status=action))
            may_be_billed -= 0 if used is None else request.tokens - used
    rig.service.cancel(LOCAL, chain[-1].id)
    assert sum(rig.get(trace).spent.tokens for trace in chain) == may_be_billed <= 1000
