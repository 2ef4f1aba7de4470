"""The faults. Each is aimed at a part that this run started, and gives False if it found nothing to hit.

Without Docker no engine can be lost, and only root can give a worker a disk to fill.
"""

import os
import random
import signal
import time
from contextlib import closing, contextmanager, suppress

from benchmarks.faults.parts import Parts
from patchwall.server.api.dispatch import CeleryDispatcher
from patchwall_worker.sandbox import engine
from tests.support.model_server import Answer
from tests.support.waiting import wait_for


class Faults:
    def __init__(self, parts: Parts, seed: int, lease_seconds: float) -> None:
        self._parts, self._cluster, self.chance = parts, parts.cluster, random.Random(seed)
        self._lease_seconds = lease_seconds
        self.all = [
            self.rate_limit_the_model,
            self.deliver_twice,
            *([self.remove_containers] if parts.in_docker else []),
            self.freeze_worker,
            self.flush_redis,
            self.kill_worker,
            self.freeze_orchestrator,
            self.fail_the_model,
            self.restart_redis,
            *([self.lose_engine] if parts.in_docker else []),
            self.kill_orchestrator,
            *([self.fill_disk] if parts.disk else []),
            self.crash_postgres,
        ]

    def kill_worker(self):
        worker = self._busy_worker()
        worker.kill()
        worker.start()

    def freeze_worker(self):
        self._freeze(self._busy_worker())

    def kill_orchestrator(self):
        server = self.chance.choice(self._parts.servers)
        server.require_running()
        starts = len(server.events("serving"))
        server.kill()
        server.start()
        wait_for(lambda: len(server.events("serving")) > starts, "the orchestrator to start")

    def freeze_orchestrator(self):
        self._freeze(self.chance.choice(self._parts.servers))

    def crash_postgres(self):
        self._parts.postgres.stop()
        self._parts.postgres.start()

    def restart_redis(self):
        self._cluster.redis.kill()
        self._cluster.redis.start()

    def flush_redis(self):
        self._cluster.redis.flush()

    def deliver_twice(self):
        dispatcher = CeleryDispatcher(self._cluster.redis.url, None)
        for attempt_id, stage, _ in (found := self._parts.open_attempts()) * 2:
            dispatcher.publish(attempt_id, stage, None)
        return bool(found)

    def remove_containers(self):
        with closing(engine.connect()) as docker:
            for container in (found := self._parts.containers()):
                engine.remove_container(docker, container["Id"])
        return bool(found)

    def lose_engine(self):
        with self._making_unfit():
            self._parts.engine.__exit__()
        self._parts.engine.__enter__()

    def fill_disk(self):
        with self._making_unfit(), (self._parts.disk / "filler").open("wb", buffering=0) as filler:
            usage = os.statvfs(self._parts.disk)
            with suppress(OSError):
                filler.write(bytes(usage.f_blocks * usage.f_frsize))
        os.unlink(filler.name)

    def rate_limit_the_model(self):
        self._parts.refusals += [Answer(status=429, headers={"Retry-After": 1})] * 2

    def fail_the_model(self):
        self._parts.refusals += [Answer(status=500)] * 2

    def _busy_worker(self):
        busy = {worker for _, _, worker in self._parts.open_attempts()}
        worker = max(self._cluster.workers, key=lambda worker: (worker.name in busy, self.chance.random()))
        worker.require_running()
        return worker

    def _freeze(self, process):
        """For longer than a lease, and than PostgreSQL lets a transaction stall."""
        process.popen.send_signal(signal.SIGSTOP)
        try:
            time.sleep(max(self._lease_seconds, 5) + 1.5)
        finally:
            process.popen.send_signal(signal.SIGCONT)

    @contextmanager
    def _making_unfit(self):
        """The harm lasts until the last worker has stepped aside, and for 2 s more."""
        worker = self._cluster.workers[-1]

        def is_unfit():
            return any(each.unfit for each in self._parts.client.workers() if each.name == worker.name)

        wait_for(lambda: worker.is_ready() and not is_unfit(), "the worker to be fit")
        yield
        wait_for(is_unfit, "the worker to step aside")
        time.sleep(2)
