import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select, text

from patchwall.records.jobs import LOCAL, Conflict, NotFound
from patchwall.store import schema, tables
from patchwall.store.database import Database, StoreUnavailable
from patchwall.store.run_cache import RunCache
from patchwall_core.errors import UsageError
from patchwall_core.settings import Settings
from patchwall_core.trace.calls import TokenRequest
from tests.support.rig import PASSED, Rig, agent
from tests.support.waiting import wait_for


def test_the_migrations_build_the_schema_that_a_new_store_gets(rig):
    with rig.service.database.write() as db:
        tables.metadata.drop_all(db.connection)
        db.execute(text("DELETE FROM alembic_version"))
    Database.open(rig.settings).close()
    with rig.service.database.read() as db:
        migrated = MigrationContext.configure(db.connection)
        assert migrated.get_current_revision() == schema.REVISION
        assert compare_metadata(migrated, tables.metadata) == []


def test_a_newer_schema_is_refused_by_name(rig):
    with rig.service.database.write() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '0999'"))
    with pytest.raises(UsageError, match=f"schema 0999.*up to {schema.REVISION}"):
        Database.open(rig.settings)


def test_many_may_open_a_new_store_at_once(settings):
    with ThreadPoolExecutor(6) as pool:
        databases = list(pool.map(lambda _: Database.open(settings), range(6)))
    for database in databases:
        with database.read() as db:
            assert db.execute(text("SELECT version_num FROM alembic_version")).all() == [(schema.REVISION,)]
        database.close()


def test_an_embedded_run_imports_nothing_that_it_does_not_need(home):
    program = """
import sys
from patchwall.service.embedded import Embedded
from patchwall_core.settings import Settings
with Embedded(Settings.load()):
    print({"alembic", "celery", "docker", "fastapi", "psycopg", "sqlalchemy.orm"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
    assert (home / "patchwall.db").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "url", ["nonsense", "mysql://u:hunter2@h/d", "sqlite://", "postgresql://u:hunter2@h:x/d"]
)
def test_an_unusable_url_is_refused_without_its_password(home, url):
    with pytest.raises(UsageError, match="PATCHWALL_DATABASE_URL") as refusal:
        Database.open(Settings(home=home, database_url=url))
    assert "hunter2" not in str(refusal.value)


def test_a_damaged_file_is_named_and_left_alone(home):
    (home / "patchwall.db").write_bytes(junk := b"not a database" * 100)
    with pytest.raises(StoreUnavailable, match=r"patchwall\.db.*move it aside"):
        Database.open(Settings(home=home))
    assert (home / "patchwall.db").read_bytes() == junk


def test_a_home_that_is_a_file_is_named(home):
    (home / "file").touch()
    with pytest.raises(UsageError, match="PATCHWALL_HOME"):
        Database.open(Settings(home=home / "file"))


@pytest.mark.slow
def test_postgres_may_crash_and_orchestrators_still_hear_each_other(postgres, home, repo):
    settings = Settings(home=home, database_url=postgres.new_database())
    one, other, heard = Rig(settings, repo), Rig(settings, repo), []
    with one.service, other.service, other.service.changes.subscribe(heard.append):
        trace = one.submit()
        wait_for(lambda: heard, "the other orchestrator to hear of it")
        assert (heard[0].id, heard[0].state) == (trace.id, "queued")
        attempt = one.claim()
        postgres.stop()
        try:
            assert not one.service.ready()
            with pytest.raises(StoreUnavailable) as outage:
                attempt.finish(PASSED)
        finally:
            postgres.start()
        assert postgres.url().split(":")[2].split("@")[0] not in str(outage.value)
        assert attempt.finish(PASSED)
        other.drain()
        assert one.get(trace).verdict.outcome == "verified"
        heard.clear()  # what was said while the listener was away is lost, so say more until it is back
        wait_for(lambda: one.submit() and heard, "the listener to connect again")


def test_a_trace_file_that_could_not_be_written_is_written_later(rig, home):
    (home / "traces").touch()
    trace = rig.run()
    rig.service.files.write_missing("")
    (home / "traces").unlink()
    rig.service.files.write_missing("")
    assert json.loads(rig.service.files.path(trace.id).read_bytes())["verdict"]["outcome"] == "verified"


def test_retention_is_off_by_default_and_spares_what_is_recent_or_open(open_rig):
    rig = open_rig()
    spender = rig.reach("generate", labels={"a": "b"})
    spender.reserve(TokenRequest(key="k", purpose="generate", endpoint="e", model="m", tokens=9))
    old, waiting = rig.service.cancel(LOCAL, spender.order.trace.id), rig.submit()
    rig.clock.now += 3 * 86_400
    recent = rig.submit(patch=b"")
    rig.service.tidy()
    assert rig.get(old) == old
    open_rig(clock=rig.clock, retention_days=2).service.tidy()
    assert {job.id for job in rig.service.list(LOCAL).items} == {waiting.id, recent.id}
    assert not rig.service.files.path(old.id).exists()
    with rig.service.database.read() as db:
        left = [tables.traces, tables.submissions, tables.attempts, tables.labels, tables.calls]
        assert [db.execute(select(func.count()).select_from(t)).scalar() for t in left] == [2, 2, 1, 0, 0]


def test_the_run_cache_keeps_tenants_apart(rig):
    rig.worker("w1", sandbox=2)
    ours, theirs = (rig.reach("build", caller=agent(tenant)) for tenant in "ab")
    ours.remember("key", b"value")
    assert (ours.recall("key"), theirs.recall("key")) == (b"value", None)


def test_the_run_cache_stays_within_its_limit_and_keeps_what_is_used(rig):
    cache = RunCache(rig.service.database, 10_000)
    cache.remember("t", "huge", os.urandom(20_000))
    for n in range(30):
        rig.clock.now += 3600
        cache.remember("t", str(n), os.urandom(1000))
        assert cache.recall("t", "0")
    assert [n for n in range(30) if cache.recall("t", str(n))] == [0, *range(22, 30)]
    assert cache.recall("t", "huge") is None


def test_keys_are_stored_hashed_and_can_be_revoked(rig):
    keys = rig.service.keys
    info, secret = keys.create("ci", "submit", "a")
    assert keys.authenticate(secret).model_dump() == {"tenant": "a", "role": "submit", "name": "ci"}
    assert keys.authenticate(secret[:-1]) is None
    with rig.service.database.read() as db:
        assert secret not in repr(db.execute(select(tables.api_keys)).all())
    with pytest.raises(Conflict):
        keys.create("ci", "admin", "a")
    assert keys.revoke(info.id).revoked_at
    assert keys.authenticate(secret) is None
    with pytest.raises(NotFound):
        keys.revoke("ci")


def test_an_operators_new_key_replaces_the_old_and_a_revoked_one_stays_revoked(rig):
    keys = rig.service.keys
    for secret in ("old", "old", "new"):
        keys.ensure(secret, "first", "admin", "default")
    assert (keys.authenticate("old"), keys.authenticate("new").role) == (None, "admin")
    assert keys.ensure("old", "first", "admin", "default").revoked_at
    with pytest.raises(Conflict):
        keys.ensure("new", "workers", "worker", "default")


def test_a_webhook_stays_due_until_it_is_delivered_or_given_up(rig):
    outbox = rig.service.outbox
    trace = rig.submit(webhook="https://example.invalid/hook")
    assert outbox.take(10, 30) == []
    rig.drain()
    [first] = outbox.take(10, 30)
    assert (first.job_id, first.tries, json.loads(first.body)["outcome"]) == (trace.id, 1, "verified")
    assert outbox.take(10, 30) == []
    rig.clock.now += 31  # its sender died
    assert [delivery.tries for delivery in outbox.take(10, 30)] == [2]
    outbox.failed(first.id, "503", retry_in=0)
    assert [delivery.tries for delivery in outbox.take(10, 0)] == [3]
    outbox.failed(first.id, "503", retry_in=None)
    rig.submit(patch=b"", webhook="https://example.invalid/hook")
    [second] = outbox.take(10, 0)
    outbox.delivered(second.id)
    assert outbox.take(10, 0) == []
