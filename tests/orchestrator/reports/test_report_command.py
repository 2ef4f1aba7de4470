import json
import os

import pytest
from typer.testing import CliRunner

from patchwall.cli.main import build_app
from patchwall_core.errors import UsageError
from tests.orchestrator.server.api.api_server import api_server, submission
from tests.support.cli import example_repo, patchwall
from tests.support.traces import LOSS, PROOF, finished


def run(command, *arguments):
    done = CliRunner().invoke(build_app(command), [command, *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def saved(folder, trace, encoding="utf-8"):
    (file := folder / f"{trace.id}.json").write_text(
        trace.model_dump_json(indent=1), encoding, newline="\r\n"
    )
    return file


def test_a_folder_is_read_in_the_order_written_whatever_the_encoding(tmp_path):
    encodings = ["utf-8", "utf-16", "utf-8-sig"]
    for time, encoding in enumerate(encodings):
        os.utime(saved(tmp_path, finished(PROOF, name=encoding), encoding), (time, time))
    (tmp_path / "._litter.json").write_bytes(b"\0\5")
    run("report", tmp_path, "--output", output := tmp_path / "new/all.csv")
    assert [line.split(",")[3] for line in output.read_text().splitlines()[1:]] == encodings


@pytest.mark.parametrize("form", ["markdown", "html", "sarif", "junit", "github"])
def test_hidden_checks_are_named_only_on_request(tmp_path, form):
    hidden = LOSS | {"origin": "hidden", "id": "test_sesame", "message": "sesame", "path": "sesame.py"}
    file = saved(tmp_path, finished(hidden, inputs={"hidden_sha256": "5" * 64}))
    assert "sesame" not in run("report", file, "--format", form)
    assert "sesame" in run("report", file, "--format", form, "--with-hidden")


def test_a_bad_trace_is_named_and_leaves_the_earlier_report(tmp_path):
    (bad := tmp_path / "bad.json").write_text('{"id": ')
    (output := tmp_path / "report.csv").write_text("earlier")
    done = patchwall("report", saved(tmp_path, finished(PROOF)), bad, "--output", output)
    assert (done.returncode, output.read_text()) == (2, "earlier")
    assert "bad.json is no trace" in done.stderr


def test_each_mistake_says_what_to_do(tmp_path):
    (empty := tmp_path / "empty").mkdir()
    file = saved(tmp_path, finished(PROOF))
    for arguments, advice in [
        ([], "Give ids"),
        ([empty], "holds no trace"),
        ([tmp_path / "absent"], "Check the path"),
        (["--batch", "absent"], "No patch is in a batch"),
        (["abcd"], "There is no patch"),
        ([file, file, "--format", "html"], "shows one patch"),
        ([file, "--output", empty], "Choose another --output"),
    ]:
        with pytest.raises(UsageError, match=advice):
            run("report", *arguments)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("api")) as api:
        own = api.client(tenant="own")
        api.ids = [own.submit(submission(batch="night", labels={"agent": "v2"})).id for _ in range(2)]
        for patch_id in [*api.ids, api.client(tenant="other").submit(submission()).id]:
            api.fail_build(patch_id)
        own.submit(submission())
        yield api


@pytest.mark.parametrize("where", ["cluster", "local"])
def test_stored_patches_are_reported_and_summed(server, monkeypatch, where):
    if where == "cluster":
        monkeypatch.setenv("PATCHWALL_SERVER_URL", server.url)
        monkeypatch.setenv("PATCHWALL_API_KEY", server.key("read", "own"))
    else:
        monkeypatch.setenv("PATCHWALL_HOME", str(server.folder / "server"))
    rows = run("report", "--batch", "night", "--format", "csv").splitlines()[1:]
    assert [row.split(",")[:2] for row in rows] == [[patch_id, "rejected"] for patch_id in server.ids]
    assert "shipping 60" in run("report", server.ids[0][:8], "--format", "html")
    visible = 2 if where == "cluster" else 3
    assert json.loads(run("stats", "--json"))["total"]["reasons"] == {"build_failed": visible}
    assert run("stats", "--label", "agent=v2", "--since", "1d").startswith("2 patches: 2 rejected.")
    assert run("stats", "--until", "2020-01-01").startswith("No finished patch")
    assert json.loads(run("plan", "--allowance", 1000, "--json"))["patches"] == visible
    assert "No token was spent" in run("plan", "--allowance", 1000)


def test_an_agents_key_gets_no_figures(server):
    assert server.http("submit").get("/v1/stats").status_code == 403
    assert server.http("read", "own").get("/v1/stats?tenant=other").json()["total"]["patches"] == 0


def test_a_local_batch_is_reported_by_the_name_that_verify_gave_it(tmp_path):
    (empty := tmp_path / "empty.diff").touch()
    patchwall("verify", empty, "--batch", "nightly", cwd=example_repo(tmp_path / "repo"))
    assert ",rejected,empty_patch," in run("report", "--batch", "nightly", "--format", "csv")
