import base64
import hashlib

import jsonschema
import pytest

from patchwall.client import Refused, Submission, Trace
from patchwall.records.accounts import Registration
from patchwall.records.jobs import JobFilter
from patchwall_core.errors import UsageError
from tests.orchestrator.server.api.api_server import submission
from tests.support import shop
from tests.support.repos import commit, git, make_repo

LATIN_1 = b"--- /dev/null\r\n+++ b/caf.txt\r\n@@ -0,0 +1 @@\r\n+caf\xe9\r\n"


def test_json_with_the_diff_as_text_gives_a_trace_that_fits_the_published_schema(api):
    http = api.http()
    body = {"repo": "shop", "patch": shop.patch(mark="é").decode(), "labels": {"agent": "a"}, "priority": 3}
    answer = http.post("/v1/patches", json=body)
    assert answer.status_code == 202
    trace = http.get(answer.headers["Location"]).json()
    assert (trace["state"], trace["labels"]) == ("queued", {"agent": "a"})
    assert trace["inputs"]["patch_sha256"] == hashlib.sha256(shop.patch(mark="é")).hexdigest()
    jsonschema.validate(trace, api.http(None).get("/v1/trace.schema.json").json())


def test_every_way_in_keeps_the_patch_byte_for_byte(api):
    http = api.http()
    as_curl_sends_it = {"Content-Type": "application/x-www-form-urlencoded"}
    raw = http.post("/v1/diffs?repo=shop&label=a=b=c", content=LATIN_1, headers=as_curl_sends_it).json()
    body = {"repo": "shop", "patch": base64.encodebytes(LATIN_1).decode(), "encoding": "base64"}
    encoded = http.post("/v1/patches", json=body).json()
    typed = api.client().submit(Submission(patch=LATIN_1, repo="shop"))
    hashes = {raw["inputs"]["patch_sha256"], encoded["inputs"]["patch_sha256"], typed.inputs.patch_sha256}
    assert hashes == {hashlib.sha256(LATIN_1).hexdigest()}
    assert raw["labels"] == {"a": "b=c"}
    assert b"+caf\xe9" in http.get(f"/v1/patches/{typed.id}/diff").content


def test_an_idempotency_key_gives_the_same_patch_and_refuses_another(api):
    http = api.http()

    def send(mark):
        return http.post(
            "/v1/diffs?repo=shop", content=shop.patch(mark=mark), headers={"Idempotency-Key": "k"}
        )

    assert send("one").json()["id"] == send("one").json()["id"]
    assert (send("two").status_code, send("two").json()["code"]) == (409, "conflict")


def test_a_batch_keeps_its_order_across_requests_and_refusals(api):
    client = api.client(tenant="batches")
    submissions = [submission(name=f"p{n}") for n in range(7)]
    submissions[2] = submission(repo="unknown")
    submissions[3] = submission(name="p3", patch=b"no diff at all")
    results = list(client.submit_many(submissions))
    assert "unknown" in str(results.pop(2))
    assert [trace.name for trace in results] == ["p0", "p1", "p3", "p4", "p5", "p6"]
    assert results[2].verdict.reason == "malformed_patch"
    assert len(list(client.patches(JobFilter(batch=results[0].batch)))) == 6


def test_lists_filter_and_page(api):
    http, client = api.http(tenant="lists"), api.client(tenant="lists")
    ids = [client.submit(submission(labels={"odd": str(n % 2)})).id for n in range(5)]
    client.cancel(ids[1])
    first = http.get("/v1/patches", params={"label": "odd=0", "limit": 2}).json()
    second = http.get("/v1/patches", params={"label": "odd=0", "limit": 2, "cursor": first["next"]}).json()
    assert [row["id"] for row in first["items"] + second["items"]] == ids[::-2]
    assert second["next"] is None
    assert [row.id for row in client.patches(JobFilter(outcome="cancelled"))] == [ids[1]]


def test_an_admin_uploads_a_local_base_once_and_no_other_tenant_can_use_it(api, tmp_path, monkeypatch):
    repo = make_repo(tmp_path / "my shop", shop.FILES)
    uploads, take_in = [], api.service.tree_store.upload
    monkeypatch.setattr(api.service.tree_store, "upload", lambda *a: uploads.append(1) or take_in(*a))
    traces = [api.client("admin", "ops").submit(submission(repo=str(repo))) for _ in range(2)]
    assert (len(uploads), traces[1].state) == (1, "queued")
    head = commit(repo, {"README": "new"})
    assert api.client("admin", "ops").submit(submission(repo=str(repo))).inputs.base_commit == head
    assert len(uploads) == 2
    with pytest.raises(Refused, match="is registered"):
        api.client(tenant="strangers").submit(submission(repo=traces[0].inputs.repo))


def test_a_bundle_sent_with_curl_becomes_a_base(api, tmp_path):
    git(api.repo, "bundle", "create", str(tmp_path / "b"), "HEAD")
    admin, bundle = api.http("admin"), (tmp_path / "b").read_bytes()
    assert "damaged" in admin.post("/v1/repos/bundled/bases", content=bundle[:-40]).json()["detail"]
    base = admin.post("/v1/repos/bundled/bases", content=bundle).json()
    assert api.client().submit(submission(repo="bundled")).inputs.base_tree == base["tree"]


def test_a_submitters_clone_stands_for_the_registered_repository(api, tmp_path):
    git(tmp_path, "clone", "-q", str(api.repo), "clone")
    assert api.client().submit(submission(repo=str(tmp_path / "clone"))).inputs.repo == "shop"
    stranger = make_repo(tmp_path / "other", shop.FILES)
    with pytest.raises(UsageError, match=r"only an admin key may upload.*shop"):
        api.client().submit(submission(repo=str(stranger)))


@pytest.mark.parametrize(
    "fields",
    [
        {"config": {"test": {"command": "true"}}},
        {"overrides": {"environment": {"image": "mine"}}},
        {"overrides": {"test": {"command": "true"}}},
        {"hidden": {"commands": ["true"]}},
    ],
)
def test_a_submitter_cannot_supply_a_command_or_an_image(api, fields):
    with pytest.raises(Refused):
        api.client().submit(submission(**fields))
    assert isinstance(api.client("admin").submit(submission(**fields)), Trace)


def test_a_submitter_cannot_name_a_path_or_url_for_the_server_to_read(api):
    for repo in (str(api.repo), api.repo.as_uri()):
        assert api.http().post("/v1/diffs", params={"repo": repo}, content=shop.patch()).status_code == 404


def test_the_list_of_repositories_hides_credentials_checks_and_other_tenants(api):
    source, admin = f"http://user:sesame@127.0.0.1:{api.port}/r.git", api.client("admin")
    admin.register(
        Registration(name="private", source=source, hidden={"commands": ["sesame"]}, tenants=["a"])
    )
    listed = api.http(tenant="a").get("/v1/repos").text
    assert "private" in listed
    assert "sesame" not in listed
    assert "private" not in api.http(tenant="b").get("/v1/repos").text
    admin.unregister("private")
    with pytest.raises(Refused, match="tokens"):
        admin.register(Registration(name="private", config={"budget": {"tokns": 1}}))


def test_a_task_starts_a_repair_round(api):
    trace = api.client("admin").solve(submission(patch=b""), "Ship large orders free", ["shop.sh"])
    assert api.claim(trace.id).order.stage == "draft"
