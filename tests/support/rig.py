"""A real service whose clock, broker and workers are in the test's hands."""

import itertools
import secrets
from typing import NamedTuple

from patchwall.records.accounts import Registration
from patchwall.records.jobs import LOCAL, Caller
from patchwall.records.settings import ServiceSettings
from patchwall.service import Service
from patchwall_core.orders import StageResult
from patchwall_core.submission import Submission
from patchwall_core.trace.evidence import TestRecord
from patchwall_core.wire import WorkerReport

FILES = {"app.py": "VALUE = 0\n", "pyproject.toml": '[project]\nname = "app"\nversion = "1"\n'}
QUICK = {"strength": {"enabled": False}, "model": {"enabled": False}}
PASSED = StageResult(status="passed")
LOST = StageResult(status="lost", reason="sandbox_lost", summary="The sandbox died.", advice="Try again.")
PROVEN = StageResult(
    status="passed",
    tests=(TestRecord(id="test_value", origin="patch", base="failed", patched="passed", evidence="strong"),),
)
BUILD_FAILED = StageResult(
    status="failed", reason="build_failed", summary="app.py:1: error: no", advice="Fix."
)


def patch(value):
    return f"--- a/app.py\n+++ b/app.py\n@@ -1 +1 @@\n-VALUE = 0\n+VALUE = {value}\n".encode()


def agent(tenant, role="submit"):
    return Caller(tenant=tenant, role=role, name=f"{tenant}-{role}")


def usual_result(order):
    return PROVEN if order.stage == "verify" else PASSED


class Message(NamedTuple):
    attempt_id: str
    stage: str
    worker: str | None


class Clock:
    def __init__(self):
        self.now = 1_800_000_000.0

    def __call__(self):
        return self.now


class Rig:
    _values = itertools.count(1)

    def __init__(self, settings, repo, clock=None, **limits):
        self.settings = settings
        self.repo = repo
        self.clock = clock or Clock()
        self.messages = []
        self.reports = {}
        self.service = Service.open(
            settings, dispatcher=self, limits=ServiceSettings(**limits), clock=self.clock
        )
        self.register()
        self.worker("w1", sandbox=1, model=1)

    def register(self, **fields):
        self.service.registry.put(Registration(**{"name": "app", "source": str(self.repo), **fields}))

    def worker(self, name, sandbox=1, model=0, identity="small", **fields):
        slots = {"sandbox": sandbox, "model": model}
        self.reports[name] = WorkerReport(name=name, slots=slots, model=identity, **fields)
        self.service.check_in(self.reports[name])

    def submission(self, value=None, **fields):
        chosen = patch(value or 1000 + next(self._values))
        return Submission(**{"patch": chosen, "repo": "app", "overrides": QUICK, **fields})

    def submit(self, caller=LOCAL, value=None, *, fresh=False, webhook=None, **fields):
        return self.service.submit(caller, self.submission(value, **fields), fresh=fresh, webhook=webhook)

    def publish(self, *message):
        self.messages.append(Message(*message))

    def published(self):
        """The messages that a round of dispatch leaves in the broker, which is emptied."""
        self.service.scheduler.dispatch()
        messages, self.messages = self.messages, []
        return messages

    def claim(self, message=None, worker="w1"):
        if message is None:
            [message] = self.published()
        token = secrets.token_hex(4)
        order = self.service.claim(message.attempt_id, worker, token)
        return order and self.service.attempt(message.attempt_id, token, order)

    def reach(self, stage, **fields):
        """Submit a patch with every stage on, and claim its attempt at `stage`."""
        self.submit(**{"overrides": {}, **fields})
        while (attempt := self.claim()).order.stage != stage:
            attempt.finish(usual_result(attempt.order))
        return attempt

    def drain(self, result=usual_result):
        """Work until nothing is left; returns the orders in the order in which they ran."""
        orders = []
        while messages := self.published():
            for message in messages:
                attempt = self.claim(message)
                orders.append(attempt.order)
                assert attempt.finish(result(attempt.order))
        return orders

    def run(self, *arguments, result=usual_result, **fields):
        submitted = self.submit(*arguments, **fields)
        self.drain(result)
        return self.get(submitted)

    def get(self, trace):
        return self.service.get(LOCAL, trace.id)

    def wait(self, seconds, *renewing):
        """Let time pass as it does in a healthy cluster: with sweeps, check-ins and these heartbeats."""
        self.service.recovery.sweep()
        while seconds > 0:
            step = min(seconds, self.service.limits.lease_seconds / 4)
            self.clock.now += step
            seconds -= step
            for report in self.reports.values():
                self.service.check_in(report)
            for attempt in renewing:
                attempt.renew()
            self.service.recovery.sweep()
