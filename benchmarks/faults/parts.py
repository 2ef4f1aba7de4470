"""Starts the cluster that the faults strike: all on loopback, and all ended with the run."""

import os
import shutil
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path

import psycopg

from benchmarks.faults.workload import DRAFT
from patchwall.client import Client
from patchwall_worker.sandbox import engine
from patchwall_worker.sandbox.pool import choose_backend
from tests.support.cluster import Cluster
from tests.support.model_server import Answer, ModelServer
from tests.support.postgres import postgres_server
from tests.support.relay import Balancer, EngineRelay
from tests.support.waiting import free_port


class Parts:
    """Two orchestrators behind a balancer, and three workers. The last has its own disk and way to Docker."""

    def __init__(self, held: ExitStack, folder: Path, **limits: float) -> None:
        self.refusals: list[Answer] = []
        """What the provider answers before it works again."""
        self.model = held.enter_context(ModelServer(self._answer))
        self.postgres = held.enter_context(postgres_server())
        self.in_docker = choose_backend(None) == "docker"
        self.engine = EngineRelay(folder / "engine")
        self.disk = _own_disk(held, folder / "disk")
        (folder / "temporary").mkdir()
        if self.in_docker:
            held.enter_context(self.engine)
        settings = {
            "database_url": self.postgres.new_database(),
            "cache": os.environ.get("PATCHWALL_CACHE") or folder / "cache",
            "TMPDIR": folder / "temporary",
        }
        balancer_port = free_port()
        self.cluster = cluster = Cluster(
            folder / "cluster", workers=0, **settings, **limits, **self.model.env
        )
        outliving_the_workers = held.enter_context(ExitStack())
        if self.in_docker and "PATCHWALL_CACHE" not in os.environ:  # its environments are volumes
            held.callback(engine.remove_orphaned_volumes, cluster.deployment)
            held.callback(shutil.rmtree, folder / "cache", ignore_errors=True)
        held.enter_context(cluster)
        self.servers = [cluster.server, cluster.add_server()]
        balancer = outliving_the_workers.enter_context(
            Balancer(balancer_port, [s.port for s in self.servers])
        )
        own = {"DOCKER_HOST": self.engine.url} if self.in_docker else {}
        for settings in ({}, {}, own | ({"home": self.disk} if self.disk else {})):
            cluster.add_worker(server_url=balancer.url, **settings)
        cluster.wait_until_ready()
        self.client = held.enter_context(Client(balancer.url, cluster.key))

    def _answer(self, _: object) -> Answer:
        try:
            return self.refusals.pop()
        except IndexError:
            return Answer(DRAFT, delay=0.2)

    def query(self, statement: str) -> list[tuple]:
        with psycopg.connect(self.cluster.settings["database_url"]) as db:
            return db.execute(statement).fetchall()

    def open_attempts(self) -> list[tuple]:
        return self.query("SELECT id, stage, worker FROM attempts WHERE state IN ('published', 'claimed')")

    def containers(self) -> list[dict]:
        if not self.in_docker:
            return []
        with closing(engine.connect()) as docker:
            ours = {"label": f"{engine.DEPLOYMENT}={self.cluster.deployment}"}
            return docker.containers(all=True, filters=ours)


def _own_disk(held: ExitStack, folder: Path) -> Path | None:
    """A small file system that a fault can fill. Only root can mount one."""
    folder.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=256m", "tmpfs", folder], capture_output=True
    ).returncode:
        return None
    held.callback(subprocess.run, ["umount", "--lazy", folder], check=True)
    return folder
