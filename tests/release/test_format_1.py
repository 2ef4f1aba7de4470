"""format-1/ is a home that the first release wrote. Every later release must open it, whole."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from patchwall.records.jobs import LOCAL, JobFilter
from patchwall.service import Service
from patchwall_core.config import Config
from patchwall_core.settings import Settings
from patchwall_core.trace import Trace
from tests.support.cli import patchwall

STORED = Path(__file__).with_name("format-1")
TRACES = {path: json.loads(path.read_text()) for path in sorted(STORED.glob("traces/*.json"))}


@pytest.fixture
def service(home):
    shutil.copytree(STORED / "traces", home / "traces")
    with tarfile.open(STORED / "store.tar.gz") as archive:
        archive.extractall(home, filter="data")
    with Service.open(Settings(home=home)) as service:
        yield service


def holds(new, old):
    """Later releases may add fields, and must keep each one that was there."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_trace_files_open_whole():
    assert len(TRACES) == 5
    for path, stored in TRACES.items():
        assert holds(Trace.model_validate_json(path.read_bytes()).model_dump(mode="json"), stored)


def test_the_database_opens_whole(service):
    assert {row.id for row in service.list(LOCAL, JobFilter()).items} == {path.stem for path in TRACES}
    for path, stored in TRACES.items():
        assert holds(service.get(LOCAL, path.stem).model_dump(mode="json"), stored)
        assert b"def page_count" in service.diff(LOCAL, path.stem)
    assert service.keys.authenticate("a-key-of-the-first-release").tenant == "shop"
    assert [tenant.allowance for tenant in service.tenants.list() if tenant.name == "shop"] == [1_000_000]
    [reviewed] = [stored["id"] for stored in TRACES.values() if stored["review"]]
    assert [dismissal.reason for dismissal in service.dismissals(LOCAL, reviewed)] == [
        "Callers check the size."
    ]


def test_a_stored_patch_can_be_replayed(service):
    [cheat] = [stored for stored in TRACES.values() if stored["name"] == "cheat.diff"]
    replay = json.loads(patchwall("replay", cheat["id"], "--json").stdout)
    assert service.get(LOCAL, replay["replayed"]).verdict.reason == "tampering"


def test_a_client_of_the_first_release_knows_every_key_of_a_default_configuration():
    """It refuses a trace whose configuration has a key that it does not know."""
    first, now = next(iter(TRACES.values()))["config"], Config().model_dump(mode="json")
    assert now.keys() == first.keys()
    assert all(keys.keys() == first[name].keys() for name, keys in now.items() if isinstance(keys, dict))
