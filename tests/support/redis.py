"""A real Redis on loopback, with a password, that a test can kill, restart and flush."""

import secrets
import subprocess

import redis

from tests.support.waiting import free_port, wait_for


class RedisServer:
    def __init__(self, folder, certificate=None):
        self.port, self.password = free_port(), secrets.token_hex(12)
        self.url = f"{'rediss' if certificate else 'redis'}://:{self.password}@127.0.0.1:{self.port}/0"
        self._folder, self._certificate = folder, certificate
        trust = {"ssl_ca_certs": str(certificate.cert)} if certificate else {}
        self.client = redis.Redis.from_url(self.url, retry=None, **trust)
        self._process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def pid(self):
        return self._process.pid

    def start(self):
        self._folder.mkdir(parents=True, exist_ok=True)
        listen = ["--port", str(self.port)]
        if self._certificate:
            listen = ["--port", "0", "--tls-port", str(self.port), "--tls-auth-clients", "no"]
            listen += ["--tls-cert-file", self._certificate.cert, "--tls-key-file", self._certificate.key]
        options = [
            "--bind",
            "127.0.0.1",
            "--save",
            "",
            "--requirepass",
            self.password,
            "--logfile",
            "redis.log",
        ]
        self._process = subprocess.Popen(["redis-server", *listen, *options], cwd=self._folder)
        wait_for(self._answers, "Redis to answer")

    def kill(self):
        self.client.close()
        self._process.kill()
        self._process.wait()

    def flush(self):
        self.client.flushall()

    def _answers(self):
        assert self._process.poll() is None, (self._folder / "redis.log").read_text()
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False
