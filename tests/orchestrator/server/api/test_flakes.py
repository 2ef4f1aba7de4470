"""Remembered flaky tests can be listed and forgotten, through the API and with the command."""

import json

import pytest

from patchwall.client import Client, FlakeFilter, Refused
from patchwall_core.orders import StageResult
from patchwall_core.trace.evidence import TestRecord
from tests.orchestrator.server.api.api_server import api_server, submission
from tests.support.cli import patchwall

FLAKY = ("tests/a.py::test_a[x&y=1]", "tests/b.py::test_b")


@pytest.fixture
def api(tmp_path):
    with api_server(tmp_path) as api:
        yield api


def run(api, patch, tenant="default"):
    """Play a worker that sees both tests vary on the base. Gives the flakes that it was told of."""
    patch_id = api.client(tenant=tenant).submit(patch).id
    assert api.claim(patch_id).finish(StageResult(status="passed"))
    verify = api.claim(patch_id)
    tests = tuple(TestRecord(id=name, origin="base", base="flaky", patched="flaky") for name in FLAKY)
    assert verify.finish(StageResult(status="failed", reason="build_failed", tests=tests))
    return verify.order.known_flaky


def test_a_forgotten_flake_excuses_nothing_and_its_answers_are_not_reused(api):
    patch, client = submission(), api.client()
    assert run(api, patch) == ()
    assert client.submit(patch).answered_from
    [forgotten] = api.client("admin").forget_flakes(FlakeFilter(repo="shop", test=FLAKY[:1]))
    assert (forgotten.test, forgotten.tenant) == (FLAKY[0], "default")
    assert run(api, patch) == FLAKY[1:]


def test_a_tenant_reads_its_own_and_only_an_admin_forgets(api):
    for tenant in ("one", "two"):
        run(api, submission(), tenant)
    reader, admin = api.client("read", "one"), api.client("admin")
    assert [(flake.tenant, flake.test) for flake in reader.flakes()] == [("one", test) for test in FLAKY]
    assert reader.flakes(FlakeFilter(tenant="two")) == admin.flakes(FlakeFilter(repo="other")) == []
    for refused in (reader.forget_flakes, api.client().forget_flakes, api.client().flakes):
        with pytest.raises(Refused, match="key"):
            refused(FlakeFilter())
    assert api.http("admin").delete("/v1/flakes?tennant=two").status_code == 422
    assert len(admin.forget_flakes(FlakeFilter(tenant="two"))) == 2
    assert {flake.tenant for flake in admin.flakes()} == {"one"}


@pytest.mark.parametrize("where", ["local", "cluster"])
def test_the_command_lists_and_forgets(api, where):
    run(api, submission())
    cluster = {"PATCHWALL_SERVER_URL": api.url, "PATCHWALL_API_KEY": api.key("admin")}
    env = cluster if where == "cluster" else {"PATCHWALL_HOME": str(api.folder / "server")}

    def flakes(*arguments):
        done = patchwall("flakes", "--json", "--repo=shop", *arguments, env=env)
        return done.returncode, [json.loads(line)["test"] for line in done.stdout.splitlines()]

    assert flakes() == (0, list(FLAKY))
    assert flakes("--forget", FLAKY[0], "--forget", "misspelt") == (2, [FLAKY[0]])
    assert flakes("--forget-all") == (0, [FLAKY[1]])
    with Client(api.url, api.key("admin")) as client:
        assert client.flakes() == []
