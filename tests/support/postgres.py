"""A real PostgreSQL on loopback, from Debian's `postgresql` package."""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.support.waiting import free_port, wait_for


def _programs():
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda p: float(p.parts[-3]))
    initdb = debians[-1] if debians else shutil.which("initdb")
    assert initdb, "PostgreSQL is missing. Run: sudo apt-get install postgresql"
    return Path(initdb).resolve().parent


class PostgresServer:
    def __init__(self, folder, flush=False):
        self._flush = flush
        self.port = free_port()
        self._folder = folder
        self._password = secrets.token_hex(8)
        self._process = None
        self._as_user = {"cwd": folder}
        (folder / "password").write_text(self._password)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            self._as_user |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        options = ["--username=patchwall", "--pwfile=password", "--auth=password", "--no-sync"]
        command = [_programs() / "initdb", "data", "--encoding=UTF8", "--no-locale", *options]
        done = subprocess.run(command, capture_output=True, text=True, **self._as_user)
        assert done.returncode == 0, done.stderr

    @property
    def pid(self):
        return self._process.pid

    def url(self, database="postgres"):
        return f"postgresql://patchwall:{self._password}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", *([] if self._flush else ["-F"])]
        with (self._folder / "log").open("ab") as log:
            command = [_programs() / "postgres", "-D", "data", *options]
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self._as_user)
        wait_for(self._answers, "PostgreSQL to start")

    def stop(self):
        """As abruptly as a crash, but with no process left behind."""
        if self._process:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait(timeout=60)
            self._process = None

    def _answers(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()
        try:
            psycopg.connect(self.url(), connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True


@contextmanager
def postgres_server(flush=False):
    # Not under pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="patchwall-postgres-") as folder:
        server = PostgresServer(Path(folder), flush)
        try:
            server.start()
            yield server
        finally:
            server.stop()
