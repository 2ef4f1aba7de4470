import random
from collections import Counter
from contextlib import ExitStack

import pytest

from patchwall.records.jobs import LOCAL
from patchwall.records.settings import ServiceSettings
from patchwall.service import Service
from patchwall.service.threads import ThreadWorker
from patchwall_core.errors import AttemptLost
from patchwall_core.submission import Submission
from patchwall_core.trace.calls import Settlement, TokenRequest
from patchwall_core.wire import WorkerReport
from tests.support.rig import patch, usual_result
from tests.support.waiting import wait_for


class UnreliableBroker:
    """Loses some messages, and gives some to both workers."""

    def __init__(self, workers):
        self._workers = workers
        self._chance = random.Random(0)

    def publish(self, *message):
        for worker in self._chance.sample(self._workers, self._chance.choice([0, 1, 1, 2, 2])):
            worker.publish(*message)


@pytest.mark.slow
def test_every_patch_ends_once_though_messages_are_lost_and_doubled(settings, repo):
    ran, ended = [], []

    def execute(attempt):
        order = attempt.order
        ran.append((order.trace.id, order.stage))
        try:
            if order.stage == "generate":
                attempt.reserve(TokenRequest(key="k", purpose="generate", endpoint="e", model="m", tokens=9))
                attempt.settle("k", Settlement(used=5, status="ok"))
        except AttemptLost:
            return
        attempt.finish(usual_result(order))

    workers = [ThreadWorker(WorkerReport(name=n, slots={"sandbox": 4, "model": 2}), execute) for n in "ab"]
    limits = ServiceSettings(republish_seconds=0.2, lease_seconds=600, worker_seconds=600)
    with ExitStack() as stack:
        services = []
        for worker in workers:
            service = stack.enter_context(
                Service.open(settings, dispatcher=UnreliableBroker(workers), limits=limits)
            )
            service.observers.append(lambda trace, stage: stage or ended.append(trace))
            service.check_in(worker.report)
            stack.enter_context(worker.working(service))
            service.start()
            services.append(service)
        ids = [
            services[n % 2].submit(LOCAL, Submission(patch=patch(n + 1), repo=str(repo))).id
            for n in range(30)
        ]
        for job_id in ids[::5]:
            services[0].cancel(LOCAL, job_id)
        wait_for(lambda: len(ended) >= len(ids), "every patch to end")
    assert sorted(trace.id for trace in ended) == sorted(ids)
    assert max(Counter(ran).values()) == 1
    left_alone = [trace for trace in ended if trace.id not in ids[::5]]
    assert {(trace.verdict.outcome, trace.spent.tokens) for trace in left_alone} == {("verified", 5)}
    assert not any(stage.status == "lost" for trace in ended for stage in trace.stages)
