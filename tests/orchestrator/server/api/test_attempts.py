import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from patchwall_core.connection import Refused
from patchwall_core.errors import AttemptLost
from patchwall_core.objects import ObjectStore
from patchwall_core.orders import StageResult
from patchwall_core.tree import Tree
from patchwall_core.wire import WorkerReport
from patchwall_worker.cluster.attempt import HttpAttempt
from patchwall_worker.cluster.trees import TreeCache
from tests.orchestrator.server.api.api_server import api_server, submission
from tests.support import shop


def test_a_message_delivered_twice_is_claimed_once(api):
    attempt_id = api.attempt_id(api.client().submit(submission()).id)
    attempt = HttpAttempt(api.worker(), api.trees, attempt_id)
    with pytest.raises(AttemptLost):
        HttpAttempt(api.worker(), api.trees, attempt_id)
    assert attempt.renew()
    assert attempt.finish(StageResult(status="passed"))
    assert attempt.finish(StageResult(status="passed")), "the answer to the first may have been lost"
    assert [stage.name for stage in api.client().get(attempt.order.trace.id).stages] == ["intake", "build"]


def test_a_worker_gets_only_the_trees_of_the_attempt_that_it_holds(api):
    mine, other = (api.client().submit(submission(outcome)).inputs for outcome in ("verified", "rejected"))
    trace = api.client().submit(submission(patch=shop.patch(mark="held")))
    attempt = api.claim(trace.id)
    with api.trees.holding(mine.base_tree):
        assert attempt.tree(trace.inputs.patched_tree).text("shop.sh").endswith("# held\n")
        with pytest.raises(Refused, match="not this attempt's"):
            attempt.tree(other.patched_tree)
        api.client().cancel(trace.id)
        with pytest.raises(AttemptLost):
            attempt.tree(mine.patched_tree)
    assert not attempt.renew()
    assert not attempt.finish(StageResult(status="passed"))


def test_the_run_cache_is_the_tenants_own(api):
    one, two = (api.claim(api.client(tenant=tenant).submit(submission()).id) for tenant in ("c1", "c2"))
    one.remember("a/b?c", b"\0\xff")
    one.remember("empty", b"")
    assert (one.recall("a/b?c"), one.recall("empty"), two.recall("a/b?c")) == (b"\0\xff", b"", None)


def test_a_worker_of_another_version_is_refused_by_name(api):
    with pytest.raises(Refused, match="Worker played speaks protocol 99"):
        api.worker(protocol=99).request("POST", "/worker/check-in", WorkerReport(name="played", slots={}))


def test_an_attempt_outlasts_an_outage_of_the_orchestrator(tmp_path):
    with api_server(tmp_path) as api, ThreadPoolExecutor() as pool:
        attempt = api.claim(api.client().submit(submission()).id)
        api.stop()
        finishing = pool.submit(attempt.finish, StageResult(status="passed"))
        assert attempt.renew()
        assert not finishing.done()
        api.start()
        assert finishing.result()


def test_the_tree_cache_keeps_to_its_limit_and_fetches_each_tree_once(tmp_path):
    origin, fetched = ObjectStore(tmp_path / "origin"), []
    a, b, c = (origin.write(Tree.of({"big": random.Random(n).randbytes(1_000_000)})) for n in range(3))
    patched = origin.write(origin.tree(a).with_files({"small": "x"}))

    def use(cache, base, tree_id=None):
        def fetch(wanted, store):
            fetched.append(wanted)
            store.unpack(origin.pack(wanted, without=None if wanted == base else base))

        with cache.holding(base):
            assert len(cache.tree(base, tree_id or base, fetch).read("big")) == 1_000_000

    with closing(origin):
        with closing(TreeCache(tmp_path / "cache", 2_500_000)) as cache:
            for trees in [(a, patched), (b,), (a, patched), (c,)]:
                use(cache, *trees)
        assert {path.name for path in (tmp_path / "cache").iterdir()} == {a, c}
        with closing(TreeCache(tmp_path / "cache", 0)) as cache, cache.holding(a):
            use(cache, c)
            use(cache, a)
    assert fetched == [a, patched, b, c]
    assert list((tmp_path / "cache").iterdir()) == []
