"""A cluster of real processes on loopback: Redis, `patchwall serve` and `patchwall worker`."""

import json
import os
import secrets
import signal
import ssl
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import httpx

from patchwall.client import Client
from tests.support.redis import RedisServer
from tests.support.waiting import free_port, wait_for

PATCHWALL = [sys.executable, "-m", "patchwall"]


class Certificate(NamedTuple):
    cert: Path
    key: Path


def self_signed(folder):
    made = Certificate(folder / "cert.pem", folder / "key.pem")
    request = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=patchwall"
    )
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", made.cert, "-keyout", made.key]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    return made


class Process:
    """A `patchwall` process whose log is a file."""

    def __init__(self, arguments, variables, log, program=PATCHWALL):
        self._arguments, self._variables, self.log, self.program = arguments, variables, log, program
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self._earlier_starts = len(self.events("worker_ready"))
            self.popen = subprocess.Popen(
                [*self.program, *self._arguments],
                env=self._variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def is_ready(self):
        """Of a worker, since it was last started."""
        return len(self.events("worker_ready")) > self._earlier_starts

    def require_running(self):
        assert self.popen.poll() is None, self.log.read_text()[-4000:]

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def stop(self, seconds=60):
        """SIGTERM. Gives the exit status."""
        self.popen.send_signal(signal.SIGTERM)
        try:
            return self.popen.wait(seconds)
        finally:
            self.kill()

    def events(self, name):
        lines = (json.loads(line) for line in self.log.read_text().split("\n")[:-1] if line.startswith("{"))
        return [line for line in lines if line["event"] == name]


class Cluster:
    """`settings` are PATCHWALL_* variables for every process. Without a broker, the server does all."""

    def __init__(self, folder, *, workers=2, slots=1, broker=True, tls=False, program=PATCHWALL, **settings):
        self.program = program
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.port, self._first_workers = folder, free_port(), [slots] * workers if broker else []
        self.certificate = self_signed(folder) if tls else None
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.key, self.deployment = secrets.token_hex(16), f"test-{secrets.token_hex(4)}"
        self.redis = RedisServer(folder / "redis", self.certificate) if broker else None
        self.workers = []
        self._held = ExitStack()
        self.settings = {
            "server_url": self.url,
            "worker_key": secrets.token_hex(16),
            "deployment": self.deployment,
            "setup_network": "host",
            **({"broker_url": self.redis.url} if broker else {}),
            **({"ca_bundle": self.certificate.cert} if tls else {}),
            **({"tls_cert": self.certificate.cert, "tls_key": self.certificate.key} if tls else {}),
            **{name.lower().removeprefix("patchwall_"): value for name, value in settings.items()},
        }

    def __enter__(self):
        with ExitStack() as self._held:
            if self.redis:
                self._held.enter_context(self.redis)
            self.server = self._serve("server", self.port)
            for slots in self._first_workers:
                self.add_worker(slots)
            self.client = self._held.enter_context(self.client_with(self.key))
            self.wait_until_ready()
            self._held = self._held.pop_all()
        return self

    def __exit__(self, *_):
        self._held.close()

    def variables(self, **settings):
        """A name in capitals is a whole variable's."""
        given = {
            name if name.isupper() else f"PATCHWALL_{name.upper()}": str(value)
            for name, value in (self.settings | settings).items()
        }
        return {**os.environ, **given}

    def spawn(self, name, *arguments, program=None, **settings):
        variables = self.variables(**{"home": self.folder / name, **settings})
        process = Process(arguments, variables, self.folder / f"{name}.log", program or self.program)
        self._held.callback(process.stop)
        return process

    def _serve(self, name, port, **settings):
        server = self.spawn(name, "serve", "--port", str(port), api_key=self.key, **settings)
        server.port = port
        return server

    def add_server(self, **settings):
        """A second orchestrator, with a home and a port of its own."""
        server = self._serve("second-server", free_port(), **settings)
        wait_for(lambda: server.require_running() or server.events("serving"), "the second server")
        return server

    def add_worker(self, slots=1, **settings):
        name = f"worker-{len(self.workers) + 1}"
        self.workers.append(
            self.spawn(name, "worker", "--concurrency", str(slots), "--name", name, **settings)
        )
        self.workers[-1].name = name
        return self.workers[-1]

    def wait_until_ready(self):
        def ready():
            for process in (self.server, *self.workers):
                process.require_running()
            try:
                known = http.get("/v1/workers").raise_for_status().json()
            except httpx.HTTPError:
                return False
            alive = {worker["name"] for worker in known if worker["alive"]}
            return all(worker.name in alive and worker.is_ready() for worker in self.workers)

        with self.http() as http:
            wait_for(ready, "the server and the workers")

    def http(self, key=None):
        trust = ssl.create_default_context(cafile=self.certificate.cert) if self.certificate else False
        headers = {"Authorization": f"Bearer {key or self.key}"}
        return httpx.Client(base_url=self.url, headers=headers, verify=trust, timeout=120, trust_env=False)

    def client_with(self, key):
        return Client(self.url, key, ca_bundle=self.certificate and self.certificate.cert)

    def run(self, *arguments, cwd=None, **settings):
        """A command, as a user with the admin key types it."""
        variables = self.variables(**{"home": self.folder / "user", "api_key": self.key, **settings})
        command = [*PATCHWALL, *map(str, arguments)]
        return subprocess.run(command, env=variables, cwd=cwd, capture_output=True, text=True, timeout=600)

    def new_key(self, role, tenant="default"):
        arguments = ("keys", "create", secrets.token_hex(4), "--role", role, "--tenant", tenant)
        made = self.run(*arguments, home=self.folder / "server")
        assert made.returncode == 0, made.stderr
        return made.stdout.strip()
