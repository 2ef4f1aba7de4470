"""A server, an account, a database or its tables, which tests ask for and a developer would have at hand."""

import re
import shlex
from collections.abc import Iterable, Iterator

from patchwall_core.config import Config
from patchwall_core.config_services import Kind
from patchwall_core.judging.suite import NO_SERVICE
from patchwall_core.text import one_line
from patchwall_core.trace.mends import Mend
from patchwall_core.tree import Tree
from patchwall_worker.languages.node.workspace import Workspace
from patchwall_worker.mending.compose import as_its_owner
from patchwall_worker.mending.files import settable
from patchwall_worker.mending.symptoms import Symptoms, quoted
from patchwall_worker.runners.services import USUAL_PORTS

_LACKS: dict[Kind | None, dict[str, str]] = {
    "postgres": {
        r'role "([\w.-]+)" does not exist': 'CREATE ROLE "{}" SUPERUSER LOGIN',
        r'database "([\w.-]+)" does not exist': 'CREATE DATABASE "{}"',
    },
    "mysql": {r"Unknown database '([\w.-]+)'": "CREATE DATABASE `{}`"},
}
"""What a server says of an account or a database that a developer would have made by hand, and how."""
_MOST_MADE = 4
_NO_TABLE = r"""relation "[\w.]+" does not exist|Table '[\w.]+' doesn't exist"""
_MIGRATES = re.compile(r"((db|test)[:-])?migrat(e|ions?)([:-](up|latest|run|test))?")
_CLIENTS: dict[Kind, str] = {
    "postgres": r"psycopg2?|asyncpg|pg8000|pgx?|pq|(tokio-)?postgres(ql)?",
    "redis": r"(aio|io|hi|go-)?redis|redigo|jedis|lettuce|valkey|rq|bullmq",
    "mysql": r"(py|aio)?mysql(2|client)?|mariadb",
}


def usual_servers(symptoms: Symptoms, config: Config, dependencies: Iterable[str]) -> Iterator[Mend]:
    """Only a server whose client the project depends on, and whose port or client the failure names.

    Many clients try again in silence, so a run that hangs need name nothing.
    """
    refusals = symptoms.find(f"(?i){NO_SERVICE.pattern}") if symptoms.run else []
    hangs = symptoms.is_stuck
    if not (refusals or hangs):
        return
    declared, services = "\n".join(dependencies), {}
    for kind, clients in _CLIENTS.items():
        is_absent = not any(kind in (name, service.server) for name, service in config.services.items())
        is_named = hangs or symptoms.find(rf"(?i)\b({clients}|{USUAL_PORTS[kind]})\b")
        if is_absent and is_named and re.search(rf"(?i)\b({clients})\b", declared):
            services[kind] = {"image": kind}
    if services:
        yield Mend.of(quoted(refusals[0]) if refusals else "Its tests hang.", {"services": services})


def _has_postgres(config: Config) -> bool:
    return any(service.server == "postgres" for service in config.services.values())


def missing_socket(symptoms: Symptoms, config: Config) -> Iterator[Mend]:
    """A client that is given no host looks for PostgreSQL's socket, and our servers have only a port."""
    if found := symptoms.find(r"\.s\.PGSQL\.5432"):
        host = {"environment": {"variables": settable({"PGHOST": "localhost"}, config)}}
        server = {} if _has_postgres(config) else {"services": {"postgres": {"image": "postgres"}}}
        yield Mend.of(quoted(found[0]), host | server)


def missing_client_library(symptoms: Symptoms, config: Config) -> Iterator[Mend]:
    """The server is there, so tests that skip for want of it have hidden that psycopg lacks libpq."""
    skips = (
        r.message for r in (symptoms.run.results.values() if symptoms.run else ()) if r.status == "skipped"
    )
    hidden = next((each for each in skips if re.search(r"(?i)postgres|psycopg", each)), None)
    if _has_postgres(config) and hidden and config.toolchain == "python" and symptoms.is_grave:
        packages = list(dict.fromkeys([*config.environment.packages, "libpq5"]))
        yield Mend.of(one_line(hidden), {"environment": {"packages": packages}})


def missing_accounts(symptoms: Symptoms, config: Config) -> Iterator[Mend]:
    """They are made before each run, since a change to the service would have everything installed again."""
    for name, service in config.services.items():
        lacks = _LACKS.get(service.server, {}) if service.enabled else {}
        found = {how.format(m[1]): m for pattern, how in lacks.items() for m in symptoms.find(pattern)}
        if found:
            client = as_its_owner(name, service.model_dump())
            commands = [f"echo {shlex.quote(each)} | {client}" for each in list(found)[:_MOST_MADE]]
            prepare = list(dict.fromkeys([*commands, *(config.test.prepare or ())]))
            yield Mend.of(quoted(next(iter(found.values()))), {"test": {"prepare": prepare}})


def missing_tables(symptoms: Symptoms, config: Config, tree: Tree) -> Iterator[Mend]:
    """The tests count on migrations that a developer has run beforehand."""
    if not (lacks := symptoms.find(_NO_TABLE) if config.services else []):
        return
    scripts = Workspace(tree).root.scripts if config.toolchain == "node" else {}
    commands = ["alembic upgrade head"] * ("alembic.ini" in tree)
    commands += ["flask db upgrade"] * ("migrations/alembic.ini" in tree)
    commands += [f"npm run {name}" for name in scripts if _MIGRATES.fullmatch(name)]
    before = config.test.prepare or ()
    for command in (each for each in commands[:2] if each not in before):
        yield Mend.of(quoted(lacks[0]), {"test": {"prepare": [*before, command]}})
