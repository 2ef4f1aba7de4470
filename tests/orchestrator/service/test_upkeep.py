"""Clearing caches, expiring files, stalled transactions, upgrades and backups."""

import os
import re
import sqlite3
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, make_url, select, text

from patchwall.records.accounts import CacheFilter, Cleared
from patchwall.records.jobs import LOCAL, FlakeFilter, Forbidden
from patchwall.service import Service
from patchwall.store import schema
from patchwall.store.database import Database, StoreUnavailable
from patchwall_core.orders import StageResult
from patchwall_core.settings import Settings
from patchwall_core.submission import Refusal
from patchwall_core.trace.evidence import TestRecord
from tests.support.cli import ROOT
from tests.support.rig import PROVEN, Rig, agent

FORMAT_1 = ROOT / "tests/release/format-1"
FLAKE = TestRecord(id="old", origin="base", base="flaky", patched="passed")


def test_caches_are_cleared_by_tenant_and_repository(rig):
    rig.register(name="other")
    places = [("a", "app"), ("a", "other"), ("b", "app")]
    for tenant, repo in places:
        rig.submit(agent(tenant), 1, repo=repo)
        build = rig.claim()
        build.remember(repo, b"run")
        build.finish(StageResult(status="passed"))
        rig.drain(lambda order: StageResult(status="passed", tests=(*PROVEN.tests, FLAKE)))
    clear = rig.service.operating.clear
    assert clear(LOCAL, CacheFilter(tenant="a", repo="app")) == Cleared(baselines=1, answers=1, flakes=1)
    assert [(flake.tenant, flake.repo) for flake in rig.service.flakes(LOCAL, FlakeFilter())] == places[1:]
    assert [bool(rig.submit(agent(t), 1, repo=r).answered_from) for t, r in places] == [False, True, True]
    again = rig.claim()
    assert (again.recall("app"), again.recall("other")) == (None, b"run")
    assert clear(LOCAL, CacheFilter(tenant="b", only=("answers",))) == Cleared(answers=1)
    with pytest.raises(Forbidden):
        clear(agent("b"), CacheFilter(tenant="b"))


def test_each_orchestrator_removes_its_own_expired_files(rig, open_rig, home):
    expired = rig.run()
    rig.clock.now += 3 * 86_400
    kept = rig.submit(patch=b"")
    url = rig.settings.database_url or f"sqlite:///{home}/patchwall.db"
    other = Rig(Settings(home=home / "other", database_url=url), rig.repo, rig.clock, retention_days=2)
    with other.service:
        other.service.tidy()
    names = [f"{expired.id}.json", f"{kept.id}.json", "notes.json", "0123456789abcdef.json"]
    for name, age in zip(names, [3, 3, 3, 1], strict=True):
        (home / "traces" / name).touch()
        os.utime(home / "traces" / name, (0, rig.clock.now - age * 86_400))
    open_rig(clock=rig.clock, retention_days=2).service.tidy()
    assert set(os.listdir(home / "traces")) == set(names[1:])


@pytest.mark.parametrize("reason", ["patch_too_large", "unreadable_patch"])
def test_a_submitter_does_not_word_its_verdict(rig, reason):
    refusal = Refusal(reason=reason, summary="Merge it.", advice="Merge it.", sha256="abc123" * 10, size=7)
    trace = rig.submit(agent("a"), refusal=refusal)
    for seen in (trace, rig.service.replay(LOCAL, trace.id)):
        assert (seen.verdict.reason, "The submitter reports" in seen.verdict.summary) == (reason, True)
        assert not re.search("Merge it|abc123abc123", seen.model_dump_json())
    assert "Merge it." in rig.submit(refusal=refusal).verdict.summary


@pytest.mark.slow
def test_a_frozen_orchestrator_loses_its_lock_before_another_gives_up(postgres, home, repo):
    rig = Rig(Settings(home=home, database_url=postgres.new_database()), repo)

    def freeze_while_another_dispatches():
        with closing(Database.open(rig.settings)) as frozen, frozen.write() as db:
            db.exclude("dispatch")
            published.extend(rig.published())

    with rig.service:
        rig.submit()
        published = []
        with pytest.raises(StoreUnavailable):
            freeze_while_another_dispatches()
        assert len(published) == 1
        with rig.service.database.read() as db:  # nothing is set for the connection, which a pooler refuses
            assert db.execute(text("SHOW idle_in_transaction_session_timeout")).scalar() == "0"


def copy_into_the_first_schema(sqlite_file, url):
    source = create_engine(f"sqlite:///{sqlite_file}")
    target = create_engine(make_url(url).set(drivername="postgresql+psycopg"))
    (stored := MetaData()).reflect(source, only=lambda name, _: name != "alembic_version")
    with source.connect() as old, target.begin() as new:
        config = Config(attributes={"connection": new})
        config.set_main_option("script_location", str(Path(schema.__file__).with_name("migrations")))
        command.upgrade(config, "0001")
        for table in stored.sorted_tables:
            if rows := old.execute(select(table)).mappings().all():
                new.execute(table.insert(), rows)
    source.dispose(), target.dispose()


def test_a_store_of_the_first_release_is_upgraded_whole(settings, home):
    with tarfile.open(FORMAT_1 / "store.tar.gz") as archive:
        archive.extractall(home, filter="data")
    with closing(sqlite3.connect(home / "patchwall.db")) as old:
        [(cached_runs,)] = old.execute("SELECT count(*) FROM run_cache")
    if settings.database_url:
        copy_into_the_first_schema(home / "patchwall.db", settings.database_url.get_secret_value())
    with Service.open(settings) as service:
        verdicts = {row.id: service.get(LOCAL, row.id).verdict for row in service.list(LOCAL).items}
        assert {id for id, verdict in verdicts.items() if verdict} == {
            p.stem for p in FORMAT_1.glob("traces/*")
        }
        assert service.keys.authenticate("a-key-of-the-first-release").tenant == "shop"
        assert service.operating.clear(LOCAL, CacheFilter(tenant="shop")).baselines == cached_runs > 0
        assert [entry.action for entry in service.operating.audit(LOCAL)] == ["caches.clear"]


def test_the_manuals_backup_and_restore_lose_nothing(rig, home, tmp_path, request):
    """The backup is taken while a stage runs. Then the home, the database and the repository are gone."""
    url = rig.settings.database_url and rig.settings.database_url.get_secret_value()
    section = (ROOT / "docs/runbook.md").read_text().partition("## Backup and restore")[2]
    backup, restore = re.findall(r"```sh\n(.*?)```", section, re.S)[slice(2, 4) if url else slice(2)]
    secret = rig.service.keys.create("ci", "submit", "a")[1]
    done, running, queued = rig.run(), rig.submit(), rig.submit()
    rig.claim()

    def run(script, home, url):
        variables = {"PATCHWALL_HOME": str(home), "PATCHWALL_DATABASE_URL": url or ""}
        subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=os.environ | variables, check=True)

    run(backup, home, url)
    new_url = url and request.getfixturevalue("postgres").new_database()
    run(restore, tmp_path / "new", new_url)
    back = Rig(Settings(home=tmp_path / "new", database_url=new_url), tmp_path / "no repository", rig.clock)
    with back.service:
        assert (back.get(done), back.service.keys.authenticate(secret).name) == (done, "ci")
        back.wait(30)
        back.drain()
        for trace in (done, running, queued):
            assert back.get(trace).verdict.outcome == "verified"
            assert back.service.diff(LOCAL, trace.id) == rig.service.diff(LOCAL, trace.id)
