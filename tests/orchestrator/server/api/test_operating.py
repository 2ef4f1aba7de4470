"""An operator's routes and commands."""

import json
import re
import subprocess

import pytest
import yaml

from patchwall.client import FlakeFilter, Refused, Registration
from patchwall_core.orders import StageResult
from patchwall_core.wire import WorkerReport
from tests.orchestrator.server.api.api_server import api_server, submission
from tests.orchestrator.server.api.test_access import problem
from tests.support.cli import ROOT, patchwall
from tests.support.fetched import promtool


@pytest.fixture
def api(tmp_path):
    with api_server(tmp_path) as server:
        server.service.check_in(WorkerReport(name="played", slots={"sandbox": 1}, free_mb=5))
        yield server


def test_an_operator_drains_a_worker_and_sees_why_patches_wait(api):
    variables = {"PATCHWALL_SERVER_URL": api.url, "PATCHWALL_API_KEY": api.key("admin")}

    def run(*arguments, status=0):
        done = patchwall(*arguments, env=variables)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    trace, admin = api.client().submit(submission()), api.client("admin")
    attempt = api.claim(trace.id)
    assert "still runs 1 stage" in run("drain", "played", "--seconds", "0", status=3)
    attempt.finish(StageResult(status="passed"))
    admin.cordon("played", "new kernel")
    assert admin.drain("played") == 0
    assert "Waiting: Every worker with a sandbox slot is cordoned." in run("show", trace.id)
    assert [(w.state, w.cordoned, w.free_mb) for w in admin.workers()] == [("cordoned", "new kernel", 5)]
    run("uncordon", "played")
    assert "0 baselines, 1 answer, 0 flakes" in run("clear", "--repo", "shop")
    actions = [json.loads(line)["action"] for line in run("audit", "--json").splitlines()]
    assert actions == ["caches.clear", "worker.uncordon", "worker.cordon", "worker.cordon"]
    with pytest.raises(Refused, match="No worker is named"):
        admin.cordon("plaid")
    assert "tennant" in problem(api.http("admin").delete("/v1/caches?tennant=a"), 422)


def test_each_change_by_an_admin_is_audited_without_secrets(api):
    admin, trace = api.client("admin"), api.client().submit(submission())
    admin.register(Registration(name="other", source="https://bot:hunter2@git.example.com/a.git"))
    admin.unregister("other")
    admin.upload("sent", str(api.repo))
    admin.cancel(trace.id)
    admin.replay(trace.id)
    admin.forget_flakes(FlakeFilter(repo="shop"))
    assert patchwall("keys", "create", "ci", env={"PATCHWALL_HOME": str(api.service.home)}).returncode == 0
    local, *entries = admin.audit()
    assert (local.action, local.by.startswith("local:")) == ("key.create", True)
    expected = [
        "flakes.forget",
        "patch.replay",
        "patch.cancel",
        "repo.upload",
        "repo.remove",
        "repo.register",
    ]
    assert [(entry.action, entry.by) for entry in entries] == [(a, admin.identity.name) for a in expected]
    assert "hunter2" not in repr(entries)
    assert admin.audit(limit=2, before=entries[0].seq) == entries[1:3]
    problem(api.http("read").get("/v1/audit"), 403)


def test_readiness_reports_the_disk(api):
    http = api.http(None)
    assert (http.get("/readyz").json()["free_mb"] > 0, http.get("/healthz").json()) == (
        True,
        {"status": "ok"},
    )
    api.app.state.api.min_free_mb = 10**12
    assert "disk is full" in problem(http.get("/readyz"), 503)


def test_a_server_whose_database_is_elsewhere_has_a_home_from_its_start(tmp_path):
    with api_server(tmp_path, database_url=f"sqlite:///{tmp_path}/elsewhere.db") as api:
        assert api.client("admin").upload("sent", str(api.repo))


def test_each_alert_uses_exported_metrics_and_has_a_page(api):
    exported = set(re.findall(r"# TYPE (\w+)", api.http("admin").get("/metrics").text))
    [group] = yaml.safe_load((ROOT / "deploy/prometheus/alerts.yml").read_text())["groups"]
    used = {name for rule in group["rules"] for name in re.findall(r"patchwall_\w+", rule["expr"])}
    assert used
    assert used <= exported
    pages = re.findall(r"^### (Patchwall\w+)$", (ROOT / "docs/runbook.md").read_text(), re.M)
    assert pages == [rule["alert"] for rule in group["rules"]]


@pytest.mark.slow
def test_each_alert_is_quiet_in_health_and_fires_in_trouble():
    command = [promtool(), "test", "rules", ROOT / "deploy/prometheus/alerts_test.yml"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
