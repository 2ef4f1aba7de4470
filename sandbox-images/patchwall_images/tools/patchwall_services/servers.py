"""How each kind of server is initialised and started, following its official image's variables."""

from __future__ import annotations

import os
import shlex
import subprocess
from typing import Any

INSTALLED = "/env/services"
"""Holds a folder for each service, with its clean `data` and a `server.json`."""
IMAGES = "/opt/patchwall/servers"


class Server:
    programs: tuple[str, ...]
    clients: tuple[str, ...]

    def __init__(self, service: dict[str, Any], program: str, version: str) -> None:
        self.service, self.program, self.version = service, program, version

    @property
    def image_prefix(self) -> str:
        """Such as the /usr of the service's own image, if the server is that image's."""
        return os.path.dirname(os.path.dirname(self.program)) if self.program.startswith(IMAGES) else ""

    def initialise(self, data: str) -> None:
        """Set-up may be on the host's network, so this opens no port."""
        os.mkdir(data)

    def command(self, data: str, address: str, port: int) -> list[str]:
        raise NotImplementedError

    def variable(self, *names: str, default: str = "") -> str:
        return next(filter(None, map(self.service["variables"].get, names)), default)

    def beside(self, name: str) -> str:
        """Debian keeps a server in sbin, and its tools in bin."""
        near = os.path.join(os.path.dirname(self.program), name)
        return near if os.path.exists(near) else near.replace("/sbin/", "/bin/")


def _run(argv: list[str], text: str = "") -> None:
    subprocess.run(argv, input=text, text=True, check=True)


def _quoted(text: str, quote: str) -> str:
    return quote + text.replace(quote, quote * 2) + quote


class Postgres(Server):
    programs = ("postgres",)
    clients = ("psql", "createdb", "createuser", "dropdb", "pg_isready", "pg_dump", "pg_restore")

    def initialise(self, data: str) -> None:
        user = self.variable("POSTGRES_USER", "POSTGRESQL_USERNAME", default="postgres")
        password = self.variable("POSTGRES_PASSWORD", "POSTGRESQL_PASSWORD")
        database = self.variable("POSTGRES_DB", "POSTGRESQL_DATABASE", default=user)
        major = int(self.version.partition(".")[0])
        usual = ("scram-sha-256" if major >= 14 else "md5") if password else "trust"
        argv = [self.beside("initdb"), "--no-sync", "--encoding=UTF8", "--locale=C.UTF-8", "-D", data]
        argv += ["-U", user, f"--auth-host={self.variable('POSTGRES_HOST_AUTH_METHOD', default=usual)}"]
        argv += ["--auth-local=trust", *["--wal-segsize=1"] * (major >= 11)]
        own = shlex.split(self.variable("POSTGRES_INITDB_ARGS"))
        if not own and "alpine" not in self.service["image"] and self._has_icu(major):
            argv += ["--locale-provider=icu", "--icu-locale=en-US"]  # The image sorts text as en_US does.
        _run([*argv, *own, *["--pwfile=/dev/stdin"] * bool(password)], password + "\n")
        if database != "postgres":
            single = [self.program, "--single", "-F", "-c", "exit_on_error=on", "-D", data, "postgres"]
            _run(single, "CREATE DATABASE {}\n".format(_quoted(database, '"')))

    def _has_icu(self, major: int) -> bool:
        with open(self.program + ".elf" * bool(self.image_prefix), "rb") as program:
            return major >= 15 and b"libicu" in program.read()

    def command(self, data: str, address: str, port: int) -> list[str]:
        if os.path.exists(lock := f"{data}/postmaster.pid"):
            os.remove(lock)
        settings = ["fsync=off", "full_page_writes=off", "max_wal_size=64MB", "unix_socket_directories="]
        return [self.program, "-D", data, "-h", address, "-p", str(port), *(f"--{s}" for s in settings)]


class Redis(Server):
    programs = ("redis-server", "valkey-server")
    clients = ("redis-cli", "valkey-cli", "redis-server")  # Some tests start a server of their own.

    def command(self, data: str, address: str, port: int) -> list[str]:
        password = self.variable("REDIS_PASSWORD", "VALKEY_PASSWORD")
        argv = [self.program, "--dir", data, "--bind", address, "--port", str(port), "--protected-mode", "no"]
        # The log of appends carries its keys from one command of a run to the next.
        argv += ["--save", "", "--appendonly", "yes", "--appendfsync", "always"]
        return argv + ["--requirepass", password] * bool(password)


class MySql(Server):
    programs = ("mariadbd", "mysqld")
    clients = ("mysql", "mysqladmin", "mysqldump", "mariadb", "mariadb-admin")

    @property
    def _is_mariadb(self) -> bool:
        return self.program.endswith("mariadbd")

    def _options(self, data: str) -> list[str]:
        """Small files, since they are copied for each run."""
        log = "log-file-size=16M" if self._is_mariadb else "redo-log-capacity=8M"
        quick = ["skip-innodb-doublewrite", "innodb-use-native-aio=0", f"loose-innodb-{log}", "skip-log-bin"]
        quick += [f"basedir={self.image_prefix}"] * bool(self.image_prefix)
        return ["--no-defaults", f"--datadir={data}", "--skip-name-resolve", *(f"--{each}" for each in quick)]

    def _setting(self, name: str) -> str:
        return self.variable(f"MARIADB_{name}", f"MYSQL_{name}")

    def initialise(self, data: str) -> None:
        if self._is_mariadb:
            empty = ["--skip-test-db", "--auth-root-authentication-method=normal"]
            _run([self.beside("mariadb-install-db"), *self._options(data), *empty])
        else:
            _run([self.program, *self._options(data), "--initialize-insecure"])
        with open(f"{data}/accounts.sql", "w", encoding="utf-8") as file:
            file.writelines(f"{statement};\n" for statement in self._accounts())

    def _accounts(self) -> list[str]:
        """They run at each start, so a second time does no harm."""
        user, database = _quoted(self._setting("USER"), "'"), _quoted(self._setting("DATABASE"), "`")
        found = ["SET sql_mode = 'NO_BACKSLASH_ESCAPES'", "DROP USER IF EXISTS 'root'@'127.0.0.1'"]
        for name, password in {user: "PASSWORD", "'root'": "ROOT_PASSWORD"}.items():
            secret = _quoted(self._setting(password), "'")
            found += [f"CREATE USER IF NOT EXISTS {name}@'%' IDENTIFIED BY {secret}"] * (name != "''")
        found.append("GRANT ALL ON *.* TO 'root'@'%' WITH GRANT OPTION")
        if self._setting("DATABASE"):
            found.append(f"CREATE DATABASE IF NOT EXISTS {database}")
            found += [f"GRANT ALL ON {database}.* TO {user}@'%'"] * (user != "''")
        return found

    def command(self, data: str, address: str, port: int) -> list[str]:
        own = [f"--socket={data}/socket", f"--pid-file={data}/pid", f"--init-file={data}/accounts.sql"]
        own += ["--character-set-server=utf8mb4", "--loose-mysqlx=OFF", "--performance-schema=OFF"]
        return [self.program, *self._options(data), f"--bind-address={address}", f"--port={port}", *own]


SERVERS: dict[str, type[Server]] = {"postgres": Postgres, "redis": Redis, "mysql": MySql}
