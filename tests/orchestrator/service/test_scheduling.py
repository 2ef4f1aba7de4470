from collections import Counter

from patchwall.records.accounts import Tenant
from tests.support.rig import LOST, PASSED, PROVEN, agent, usual_result


def test_no_more_is_published_than_workers_have_slots(rig):
    rig.worker("w1", sandbox=2)
    for _ in range(5):
        rig.submit()
    first, _ = rig.published()
    attempt = rig.claim(first)
    assert rig.published() == []
    attempt.finish(PASSED)
    assert [message.stage for message in rig.published()] == ["verify"]


def test_nothing_is_published_for_dead_or_draining_workers(rig):
    rig.submit()
    rig.clock.now += 60
    rig.worker("w2", draining=True)
    assert rig.published() == []
    assert [(w.name, w.alive) for w in rig.service.workers.list()] == [("w1", False), ("w2", True)]
    rig.worker("w3")
    assert len(rig.published()) == 1


def test_a_draining_workers_attempt_takes_no_slot_from_the_others(rig):
    rig.submit(), rig.submit()
    rig.claim()
    rig.worker("w1", draining=True)
    rig.worker("w2")
    assert len(rig.published()) == 1


def test_higher_priorities_go_first_and_equals_in_order(rig):
    for name, priority in [("low", -5), ("first", 0), ("urgent", 9), ("second", 0)]:
        rig.submit(name=name, priority=priority)
    built = [order.trace.name for order in rig.drain() if order.stage == "build"]
    assert built == ["urgent", "first", "second", "low"]


def test_a_begun_patch_is_finished_before_a_new_one_begins(rig):
    rig.submit(name="begun")
    build = rig.claim()
    rig.submit(name="urgent", priority=100)
    build.finish(PASSED)
    ran = [(order.trace.name, order.stage) for order in rig.drain()]
    assert ran == [("begun", "verify"), ("urgent", "build"), ("urgent", "verify")]


def test_one_tenants_flood_does_not_starve_anothers_patch(rig):
    for _ in range(8):
        rig.submit(agent("big"), priority=100)
    rig.submit(agent("small"), priority=-100)
    tenants = [order.trace.tenant for order in rig.drain()]
    assert tenants[:4].count("small") == 2


def test_slots_are_shared_by_weight(rig):
    rig.service.tenants.set(Tenant(name="big", weight=3))
    rig.worker("w1", sandbox=4)
    for _ in range(5):
        rig.submit(agent("big")), rig.submit(agent("small"))
    assert Counter(rig.claim(m).order.trace.tenant for m in rig.published()) == {"big": 3, "small": 1}


def test_the_next_stage_prefers_the_builder_and_then_any_worker(rig):
    rig.worker("w2")
    rig.submit()
    rig.claim(worker="w2").finish(PASSED)
    [preferring] = rig.published()
    assert preferring.worker == "w2"
    rig.wait(3)
    [open_to_all] = rig.published()
    assert open_to_all == preferring._replace(worker=None)
    assert rig.claim(open_to_all, "w1").order.attempt == 1


def test_a_worker_that_lost_a_stage_is_not_preferred_for_it(rig):
    rig.submit()
    rig.claim().finish(PASSED)
    rig.claim().finish(LOST)
    assert [(m.stage, m.worker) for m in rig.published()] == [("verify", None)]


def test_a_slow_model_does_not_idle_the_sandboxes(rig):
    rig.reach("generate")
    rig.submit()
    assert [message.stage for message in rig.published()] == ["build"]


def test_generation_waits_while_verification_is_backed_up(rig):
    rig.worker("w1", sandbox=4, model=0)
    for _ in range(3):
        rig.submit(overrides={})
    for message in rig.published():
        rig.claim(message).finish(PASSED)
    rig.worker("w1", sandbox=1, model=1)
    rig.claim().finish(PROVEN)
    second = rig.claim()
    assert second.order.stage == "verify"  # two waited for one slot, so `generate` was held back
    second.finish(usual_result(second.order))
    assert sorted(message.stage for message in rig.published()) == ["generate", "verify"]


def test_metrics_give_depth_and_age(rig):
    rig.submit(), rig.submit(), rig.submit()
    rig.claim()
    rig.clock.now += 7
    queues = rig.service.metrics().queues
    assert queues["sandbox"].model_dump() == {"waiting": 2, "running": 1, "oldest_seconds": 7}
    assert queues["model"].waiting == 0
