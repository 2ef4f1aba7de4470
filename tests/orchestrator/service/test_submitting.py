import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from patchwall.records.jobs import LOCAL, Conflict, Forbidden, JobFilter, NotFound, QueueFull
from patchwall_core.errors import UsageError
from patchwall_core.orders import StageResult
from patchwall_core.settings import Settings
from patchwall_core.submission import HiddenChecks
from patchwall_core.trace.generation import Draft, Generation
from patchwall_core.trace.review import Finding, Review
from patchwall_core.trace.verdict import Attention
from tests.support.repos import commit, git, make_repo
from tests.support.rig import BUILD_FAILED, FILES, PASSED, PROVEN, Rig, agent, patch, usual_result

A, B, ADMIN = agent("a"), agent("b"), agent("ops", "admin")


def test_a_patch_that_does_not_apply_ends_at_once(rig):
    trace = rig.submit(patch=patch(1).replace(b"VALUE = 0", b"OTHER"))
    assert (trace.state, trace.verdict.reason) == ("done", "does_not_apply")
    assert rig.service.files.path(trace.id).exists()
    assert rig.published() == []
    with pytest.raises(NotFound, match="never applied"):
        rig.service.diff(LOCAL, trace.id)


def test_an_idempotency_key_makes_one_job_however_it_races(open_rig):
    rigs = [open_rig(), open_rig()]
    with ThreadPoolExecutor(6) as pool:
        traces = list(pool.map(lambda n: rigs[n % 2].submit(A, 1, idempotency_key="k"), range(6)))
    assert len({trace.id for trace in traces}) == 1
    assert rigs[0].submit(B, 1, idempotency_key="k").id != traces[0].id
    with pytest.raises(Conflict, match=traces[0].id):
        rigs[0].submit(A, 2, idempotency_key="k")


def test_a_full_queue_refuses_that_tenants_new_patches_only(open_rig):
    rig = open_rig(max_queued=2)
    first = rig.submit(A, 1, idempotency_key="k")
    with pytest.raises(QueueFull):
        rig.service.submit_batch(A, [rig.submission(), rig.submission()])
    rig.submit(A)
    with pytest.raises(QueueFull, match="PATCHWALL_MAX_QUEUED") as full:
        rig.submit(A)
    assert 1 <= full.value.retry_after <= 60
    assert rig.submit(A, 1, idempotency_key="k").id == first.id
    assert rig.submit(B).state == "queued"


def test_a_batch_goes_on_past_a_refusal_and_may_be_sent_again(open_rig):
    rig = open_rig(max_queued=3)
    batch = [rig.submission(idempotency_key=str(n), repo=r) for n, r in enumerate(["app", "nowhere", "app"])]
    first, refusal, last = rig.service.submit_batch(A, batch)
    assert isinstance(refusal, NotFound)
    assert first.batch == last.batch is not None
    assert rig.service.submit_batch(A, batch)[2].id == last.id


def test_a_tenant_sees_and_touches_only_its_own(rig):
    theirs = rig.submit(A)
    for method in ("get", "summary", "cancel", "diff", "dismissals"):
        for given in theirs.id, theirs.id[:8]:
            with pytest.raises(NotFound):
                getattr(rig.service, method)(B, given)
    with pytest.raises(NotFound):
        rig.submit(B, parent=theirs.id)
    assert rig.service.list(B, JobFilter(tenant="a")).items == ()
    assert rig.service.counts(B) == {}
    assert rig.service.get(A, theirs.id[:8]).id == rig.service.get(ADMIN, theirs.id).id


def test_roles_are_checked(rig):
    own = rig.submit(A)
    for forbidden in (
        lambda: rig.submit(agent("a", "read")),
        lambda: rig.service.cancel(agent("a", "read"), own.id),
        lambda: rig.service.get(agent("a", "worker"), own.id),
        lambda: rig.service.list(agent("a", "worker")),
        lambda: rig.service.replay(A, own.id),
        lambda: rig.service.dismiss(A, own.id, "finding", "why"),
    ):
        with pytest.raises(Forbidden):
            forbidden()


def test_a_key_cannot_name_a_path_or_another_tenants_repository(rig):
    for caller in A, ADMIN:
        with pytest.raises(NotFound, match="registered"):
            rig.submit(caller, repo=str(rig.repo))
    rig.register(tenants=["b"])
    with pytest.raises(NotFound, match="registered"):
        rig.submit(A)
    assert rig.submit(B).inputs.repo == "app"


def test_a_submitters_base_must_be_on_a_trusted_ref(rig, tmp_path):
    source = make_repo(tmp_path / "source", FILES)
    git(source, "checkout", "-q", "-b", "agent")
    untrusted = commit(source, {"setup.py": ""})
    git(source, "checkout", "-q", "main")
    rig.register(name="other", source=str(source), trusted_refs=["main"])
    with pytest.raises(UsageError, match="trusted"):
        rig.submit(A, repo="other", base=untrusted)
    assert rig.submit(ADMIN, repo="other", base=untrusted).inputs.base_commit == untrusted


def test_the_operators_word_is_last(open_rig):
    rig = open_rig(ceilings={"budget": {"tokens": 500}})
    rig.register(model_forbidden=True, hidden=HiddenChecks(commands=["operator"]))
    wishes = {"model": {"enabled": True}, "budget": {"tokens": 9000}}
    trace = rig.submit(ADMIN, overrides=wishes, hidden=HiddenChecks(commands=["own"]))
    assert (trace.config.model.enabled, trace.budget.tokens) == (False, 500)
    assert rig.drain()[1].hidden.commands == ("own", "operator")
    with pytest.raises(UsageError, match=r"model\.enabled"):
        rig.service.solve(A, rig.submission(overrides={}), "Do it.")


@pytest.mark.parametrize("fields", [{"batch": "b" * 251}, {"labels": {str(n): "" for n in range(51)}}])
def test_labels_past_their_limits_are_refused(rig, fields):
    with pytest.raises(UsageError, match=r"250|50 allowed"):
        rig.submit(**fields)


def test_any_text_can_be_stored_and_searched_for(rig):
    odd = "\0\udc80%_'" + "".join(chr(0x20000 + n * 97) for n in range(235))
    trace = rig.submit(name=odd * 40, batch=odd, labels={odd: odd}, idempotency_key=odd * 40)
    [found] = rig.service.list(LOCAL, JobFilter(batch=odd, labels={odd: odd})).items
    assert found.id == trace.id
    with pytest.raises(NotFound):
        rig.service.get(LOCAL, odd)


def test_a_replay_needs_neither_the_repository_nor_a_model(rig, tmp_path):
    source = make_repo(tmp_path / "source", {f"sub/{path}": content for path, content in FILES.items()})
    draft = Draft(name="test_it", path="test_it.py", source="assert 1", test_id="test_it.py::test_it")
    generated = StageResult(status="passed", generation=Generation(drafts=(draft,)))
    first = rig.run(
        value=7,
        repo=str(source / "sub"),
        hidden=HiddenChecks(commands=["true"]),
        overrides={},
        result=lambda order: generated if order.stage == "generate" else usual_result(order),
    )
    shutil.rmtree(source)
    again = rig.service.replay(LOCAL, first.id)
    assert again.inputs.model_dump(exclude={"config_sha256"}) == first.inputs.model_dump(
        exclude={"config_sha256"}
    )
    orders = rig.drain()
    assert [order.stage for order in orders] == ["build", "verify", "verify_generated", "strength"]
    assert orders[1].hidden.commands == ("true",)
    assert b"+VALUE = 7\n" in rig.service.diff(LOCAL, again.id)


def test_an_uploaded_base_serves_submitters(rig):
    rig.register(name="uploaded", source=None)
    with pytest.raises(NotFound, match="uploaded"):
        rig.submit(A, repo="uploaded")
    base = upload(rig, "uploaded")
    assert rig.submit(A, repo="uploaded", base=base.commit).inputs.base_tree == base.tree


def upload(rig, name):
    repositories = rig.service.repositories
    return rig.service.tree_store.upload(name, repositories.export_base(repositories.resolve(str(rig.repo))))


@pytest.mark.slow
def test_orchestrators_on_postgres_need_no_common_disk(postgres, repo, tmp_path):
    url = postgres.new_database()
    uploader, admitter, server = (Rig(Settings(home=tmp_path / n, database_url=url), repo) for n in "abc")
    with uploader.service, admitter.service, server.service:
        uploader.register(name="uploaded", source=None)
        upload(uploader, "uploaded")
        trace = admitter.submit(A, 5, repo="uploaded")
        patched = server.claim().tree(trace.inputs.patched_tree)
        assert {path: patched.text(path) for path in patched} == FILES | {"app.py": "VALUE = 5\n"}
        assert b"+VALUE = 5" in uploader.service.diff(A, trace.id)


def names(rig, order="newest", **wanted):
    found, cursor = [], None
    while True:
        page = rig.service.list(LOCAL, JobFilter(**wanted), order=order, limit=2, cursor=cursor)
        found += [item.name for item in page.items]
        if not (cursor := page.next):
            return found


def test_lists_filter_and_page_and_the_review_queue_puts_attention_first(rig):
    noted = PROVEN.model_copy(update={"attention": (Attention(kind="trick", message="Look."),)})
    rig.run(name="noted", labels={"agent": "x"}, result=lambda o: noted if o.stage == "verify" else PASSED)
    rig.run(name="clean", labels={"agent": "x", "try": "2"}, batch="b")
    rig.run(name="unproven", result=lambda order: PASSED, batch="b")
    rig.clock.now += 5
    rig.run(name="rejected", labels={"agent": "y"}, result=lambda order: BUILD_FAILED)
    rig.submit(name="open")
    assert names(rig) == ["open", "rejected", "unproven", "clean", "noted"]
    assert names(rig, "review") == ["noted", "clean", "unproven", "rejected", "open"]
    assert names(rig, labels={"agent": "x"}) == ["clean", "noted"]
    assert (
        names(rig, labels={"agent": "x", "try": "2"})
        == names(rig, batch="b", outcome="verified")
        == ["clean"]
    )
    assert names(rig, since=datetime.fromtimestamp(rig.clock.now, UTC), state="done") == ["rejected"]
    assert rig.service.counts(LOCAL) == {"verified": 2, "unproven": 1, "rejected": 1, "queued": 1}


@pytest.mark.parametrize("cursor", ["x", "1.2", "9" * 30, "-1", "١"])  # noqa: RUF001
def test_a_wrong_cursor_is_refused(rig, cursor):
    with pytest.raises(UsageError, match="no cursor"):
        rig.service.list(LOCAL, cursor=cursor)


def test_a_dismissal_reaches_later_reviews_of_that_tenant(rig):
    finding = Finding(
        id="f1", lens="l", file="app.py", line=1, severity="low", claim="Magic.", evidence="V", confidence=1
    )
    reviewed = StageResult(status="passed", review=Review(findings=(finding,)))
    trace = rig.run(A, overrides={}, result=lambda o: reviewed if o.stage == "review" else usual_result(o))
    with pytest.raises(NotFound, match="no finding"):
        rig.service.dismiss(ADMIN, trace.id, "f2", "No.")
    dismissal = rig.service.dismiss(ADMIN, trace.id, "f1", "It is a constant.")
    assert rig.service.dismissals(A, trace.id) == [dismissal]
    rig.submit(B, overrides={})
    assert rig.drain()[-1].dismissals == ()
    assert rig.reach("review", caller=A).order.dismissals == (
        "app.py: Magic. -- dismissed: It is a constant.",
    )


def test_subscribers_hear_every_change_in_order(rig):
    heard = []
    with rig.service.changes.subscribe(heard.append):
        rig.run()
    rig.submit()
    assert [(change.state, change.stage, change.running, change.outcome) for change in heard] == [
        ("queued", "build", False, None),
        ("running", "build", True, None),
        ("running", "verify", False, None),
        ("running", "verify", True, None),
        ("done", None, False, "verified"),
    ]


def test_waiting_ends_when_another_orchestrator_ends_the_job(open_rig):
    one, other = open_rig(), open_rig()
    trace = one.submit()
    assert one.service.wait(LOCAL, trace.id, 0).state == "queued"
    with ThreadPoolExecutor(1) as pool:
        waited = pool.submit(one.service.wait, LOCAL, trace.id, 120)
        other.drain()
        assert waited.result().verdict.outcome == "verified"
