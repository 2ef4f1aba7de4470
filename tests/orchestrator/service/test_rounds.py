from patchwall.records.jobs import LOCAL
from patchwall_core.orders import StageResult
from patchwall_core.submission import HiddenChecks
from patchwall_core.trace.calls import TokenRequest
from tests.support.rig import BUILD_FAILED, agent, patch, usual_result

REPAIRING = {"repair": {"enabled": True}}


def drafted(order, diff):
    return StageResult(status="passed", repair=order.trace.repair.model_copy(update={"patch": diff}))


def test_a_rejected_patch_is_followed_by_a_linked_round_under_the_same_checks(rig):
    build = rig.reach("build", overrides=REPAIRING, hidden=HiddenChecks(commands=["check"]), value=1)
    build.finish(BUILD_FAILED)
    first, draft = rig.get(build.order.trace), rig.claim()
    assert (first.verdict.outcome, first.next_try) == ("rejected", draft.order.trace.id)
    assert draft.tree(draft.order.trace.repair.start_tree).read("app.py") == b"VALUE = 1\n"
    assert not draft.order.hidden
    assert draft.reserve(TokenRequest(key="k", purpose="repair", endpoint="e", model="m", tokens=9)) is None
    draft.finish(drafted(draft.order, patch(2)))
    assert rig.drain()[1].hidden.commands == ("check",)
    second = rig.get(draft.order.trace)
    assert [stage.name for stage in second.stages[:4]] == ["draft", "intake", "build", "verify"]
    assert (second.verdict.outcome, second.parent, second.spent.tokens) == ("verified", first.id, 9)
    assert b"+VALUE = 2" in rig.service.diff(LOCAL, second.id)
    assert rig.get(first) == first


def test_solving_ends_after_the_last_round(rig):
    def result(order):
        number = order.trace.repair.round
        failed = BUILD_FAILED.model_copy(update={"summary": f"error: {'abc'[number - 1] * 3} is missing"})
        return drafted(order, patch(number)) if order.stage == "draft" else failed

    rig.service.solve(agent("a"), rig.submission(overrides={}), "Make it work.")
    orders = rig.drain(result)
    assert [order.stage for order in orders] == ["draft", "build"] * 3
    last = rig.get(orders[-1].trace)
    assert (last.verdict.outcome, last.next_try, last.inputs.claim) == ("rejected", None, "Make it work.")


def test_a_draft_is_held_to_the_scope(rig):
    overrides = {"scope": {"protected": ["app.py"]}}
    trace = rig.service.solve(LOCAL, rig.submission(overrides=overrides), "Make it work.")
    rig.drain(lambda order: drafted(order, patch(1)) if order.stage == "draft" else usual_result(order))
    assert rig.get(trace).verdict.reason == "out_of_scope"


def test_a_submit_key_may_ask_for_a_repair_and_cancel_it_by_the_id_that_it_knows(rig):
    submitted = rig.submit(agent("a"), overrides=REPAIRING)
    rig.claim().finish(BUILD_FAILED)
    draft = rig.claim()
    assert rig.service.cancel(agent("a"), submitted.id).verdict.outcome == "rejected"
    assert (rig.get(draft.order.trace).verdict.outcome, draft.renew()) == ("cancelled", False)
