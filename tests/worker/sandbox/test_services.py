"""Real servers inside real sandboxes."""

import time
from contextlib import contextmanager

import pytest

from patchwall_core.config import Config
from patchwall_core.errors import EnvironmentFailed
from patchwall_worker.runners.services import ServedShell, Services, declared_version
from tests.support.sandboxes import BASE, DOCKER, NO_FILES, lease

POSTGRES = {"POSTGRES_USER": "shop", "POSTGRES_PASSWORD": "it's", "POSTGRES_DB": "shop-test"}
PSQL = 'PGPASSWORD="it\'s" psql -At -U shop shop-test'


def services_of(**tables):
    return Services(Config.model_validate({"services": tables}).services)


@contextmanager
def served(pool, backend, services, packages=()):
    environment = services.added_to(BASE.model_copy(update={"packages": packages}))
    with lease(pool, backend, environment) as sandbox:
        sandbox.reset(NO_FILES)
        shell = ServedShell(sandbox, time.monotonic() + 600, services=services)
        yield sandbox, lambda command: shell.run(["sh", "-ec", command])


def test_postgres_answers_by_name_and_port_to_its_password_and_forgets_at_a_reset(pool):
    database = {"image": "postgres", "ports": 5433, "aliases": "pg.local", "variables": POSTGRES}
    with served(pool, "bubblewrap", services_of(db=database)) as (sandbox, run):
        assert run(f"{PSQL} -h db -qc 'CREATE TABLE t AS SELECT 7'").ok
        ways = ("-h db", "-h pg.local", "-h localhost", "-h localhost -p 5433")
        assert run(";".join(f"{PSQL} {way} -c 'TABLE t'" for way in ways)).output.split() == ["7"] * 4
        assert "password authentication failed" in run("PGPASSWORD=no psql -h db -U shop -c ''").output
        assert run(f"{PSQL} -h db -c \"SELECT 'a' < 'B'\"").output == "t\n"
        sandbox.reset(NO_FILES)
        assert 'relation "t" does not exist' in run(f"{PSQL} -h db -c 'TABLE t'").output


@pytest.mark.parametrize(
    "backend", ["bubblewrap", *(pytest.param(d, marks=pytest.mark.slow) for d in DOCKER)]
)
def test_no_two_services_or_sandboxes_share_data(pool, backend):
    queue = {"image": "redis", "ports": [6380], "variables": {"REDIS_PASSWORD": "pw"}}
    both = (pool, backend, services_of(queue=queue, cache="redis"), ("redis-server",))
    with served(*both) as (_, run), served(*both) as (_, run_elsewhere):
        assert run("redis-cli -h cache set k 1; REDISCLI_AUTH=pw redis-cli -h queue set k 2").ok
        assert run("redis-cli get k; REDISCLI_AUTH=pw redis-cli -p 6380 get k").output.split() == ["1", "2"]
        assert "NOAUTH" in run("redis-cli -h queue get k").output
        assert run_elsewhere("redis-cli -h cache dbsize").output == "0\n"
        assert run("tail -n +3 /proc/net/dev | cut -d: -f1").output.split() == ["lo"]


@pytest.mark.slow
@pytest.mark.parametrize("backend", DOCKER)
def test_mariadb_has_the_images_accounts(pool, backend):
    variables = {"MYSQL_ROOT_PASSWORD": "r", "MYSQL_USER": "u", "MYSQL_PASSWORD": "p", "MYSQL_DATABASE": "d"}
    services = services_of(db={"image": "mariadb:11.4", "variables": variables})
    with served(pool, backend, services) as (sandbox, run):
        assert run("mysql -h db -uu -pp d -e 'CREATE TABLE t AS SELECT 7'").ok
        assert run("mysql -h 127.0.0.1 -uroot -pr -Ne 'SELECT * FROM d.t'").output == "7\n"
        assert "Access denied" in run("mysql -h db -uroot -e 'SELECT 1'").output
        sandbox.reset(NO_FILES)
        assert "doesn't exist" in run("mysql -h db -uu -pp d -e 'SELECT * FROM t'").output
    [note] = services.notes()
    assert "ran version 10.11" in note.message


def test_a_service_that_cannot_start_is_our_failure(pool):
    clashing = services_of(one={"image": "redis", "ports": 7000}, two={"image": "redis", "ports": 7000})
    with served(pool, "bubblewrap", clashing) as (_, run), pytest.raises(EnvironmentFailed) as failure:
        run("true")
    assert "did not start" in failure.value.message
    assert "Address already in use" in failure.value.log


def test_a_commands_own_failure_is_not_taken_for_the_services(pool):
    with served(pool, "bubblewrap", services_of(cache="redis")) as (_, run):
        outcome = run("""echo '{"failed": "cache"}'; exit 1""")
        assert (outcome.exit_code, outcome.output) == (1, '{"failed": "cache"}\n')
        assert run("for f in /tmp/patchwall-services/cache/*/*; do echo spoilt > $f; done").ok
        assert run("redis-cli ping").output == "PONG\n"


@pytest.mark.parametrize(
    ("image", "version"),
    [
        ("postgres:16.3-alpine", "16"),
        ("postgres:alpine3.20", ""),
        ("registry.test:5000/library/postgres", ""),
        ("pgvector/pgvector:0.8.0-pg17", "17"),
        ("postgis/postgis:15-3.4", "15"),
        ("redis:7.2@sha256:0123", "7"),
        ("mysql:8.0.36", "8.0"),
    ],
)
def test_the_version_is_read_from_the_tag(image, version):
    assert declared_version(Config.model_validate({"services": {"s": image}}).services["s"]) == version


@pytest.mark.parametrize(
    ("services", "complaint"),
    [
        ({"db": "mongo:7"}, "only PostgreSQL"),
        ({"a\nb": "redis"}, "no host name"),
        ({"db": 5}, "an image such"),
    ],
)
def test_a_service_that_we_cannot_run_is_refused(services, complaint):
    with pytest.raises(ValueError, match=complaint):
        Config.model_validate({"services": services})
