"""Who gets in, and what each key sees and may do."""

import pytest

from patchwall.records.jobs import LOCAL
from patchwall.server.web.sessions import SESSION_SECONDS
from patchwall_core.orders import StageResult
from patchwall_core.submission import HiddenChecks
from patchwall_core.trace.evidence import RunRecord, TestRecord
from tests.orchestrator.server.web.site import finding, form_token, names, reviewed, running_site


def test_every_page_sends_a_stranger_to_sign_in(site, tenant):
    here, stranger = f"/ui/patches/{site.run(tenant).id}", site.stranger()
    for path in ("/", "/ui", "/ui/cluster", here, f"{here}/trace.json", f"{here}/patch.diff"):
        assert stranger.get(path, follow_redirects=True).url.path == "/ui/sign-in"
    assert stranger.post(f"{here}/dismiss").headers["Location"].startswith("/ui/sign-in")


def test_the_cookie_is_not_the_key_and_opens_only_the_dashboard(site, tenant):
    key, visitor = site.key("admin", tenant), site.stranger()
    cookie = visitor.post("/ui/sign-in", data={"key": f" {key}\n"}).headers["Set-Cookie"]
    assert key not in cookie
    assert {"HttpOnly", "SameSite=lax", "Path=/ui"} <= set(cookie.split("; "))
    assert "default-src 'none'" in visitor.get("/ui/").headers["Content-Security-Policy"]
    (token,) = visitor.cookies.values()
    assert visitor.get("/v1/me", headers={"Authorization": f"Bearer {token}"}).status_code == 401
    behind_tls = visitor.post("/ui/sign-in", data={"key": key}, headers={"Origin": "https://127.0.0.1"})
    assert "Secure" in behind_tls.headers["Set-Cookie"]


def test_keys_that_cannot_sign_in_are_told_why(site, tenant):
    revoked = site.key("read", tenant, name=tenant)
    site.service.keys.revoke(tenant)
    for key, why in (("é\0", "unknown"), (revoked, "revoked"), (site.key("worker", tenant), "role read")):
        answer = site.stranger().post("/ui/sign-in", data={"key": key})
        assert (answer.status_code, why in answer.text, len(answer.cookies)) == (403, True, 0)
    assert site.stranger().post("/ui/sign-in", data={"key": "k" * 100_000}).status_code == 413


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [("/ui/cluster?period=week", "/ui/cluster?period=week"), ("//elsewhere.invalid/ui/", "/ui/")],
)
def test_signing_in_leads_only_to_the_dashboard(site, tenant, wanted, reached):
    answer = site.stranger().post("/ui/sign-in", data={"key": site.key("read", tenant), "next": wanted})
    assert answer.headers["Location"] == reached


def test_revoking_the_key_or_signing_out_ends_a_session(site, tenant):
    revoked, leaving = site.visitor("read", tenant, name=tenant), site.visitor("read", tenant)
    copy = site.stranger()
    copy.cookies.update(leaving.cookies)
    assert [visitor.get("/ui/").status_code for visitor in (revoked, copy)] == [200, 200]
    site.service.keys.revoke(tenant)
    leaving.post("/ui/sign-out", data={"form_token": form_token(leaving)})
    assert [visitor.get("/ui/").status_code for visitor in (revoked, copy)] == [303, 303]


def test_a_session_expires(tmp_path):
    with running_site(tmp_path) as site:
        visitor = site.visitor("read", "team")
        site.rig.clock.now += SESSION_SECONDS - 1
        assert visitor.get("/ui/").status_code == 200
        site.rig.clock.now += 2
        assert visitor.get("/ui/").status_code == 303


def test_a_tenant_sees_nothing_of_another(site, tenant):
    other = f"other-{tenant[5:]}"
    theirs = site.run(other, name="theirs", batch="their-batch")
    site.run(tenant, name="ours")
    visitor = site.visitor("read", tenant)
    assert names(visitor.get("/ui/")) == ["ours"]
    assert names(visitor.get("/ui/", params={"tenant": other})) == []
    assert "their-batch" not in visitor.get("/ui/").text
    assert "1 of 1 done" not in visitor.get("/ui/?batch=their-batch").text
    for name in ("", "/trace.json", "/patch.diff", "/report.html"):
        assert visitor.get(f"/ui/patches/{theirs.id}{name}").status_code == 404
    cluster = visitor.get("/ui/cluster").text
    assert "Ended</span><b>1</b>" in cluster
    assert other not in cluster
    assert "Workers" not in cluster
    admin = site.visitor("admin", tenant)
    assert names(admin.get("/ui/", params={"tenant": other})) == ["theirs"]
    assert "<b>w1</b>" in admin.get("/ui/cluster").text


def test_only_an_admin_sees_hidden_checks(site, tenant):
    test = TestRecord(id="test_unseen", origin="hidden", base="failed", patched="failed", message="unseen")
    run = RunRecord(name="hidden", tree="0" * 40, status="completed", hidden=True, log="unseen")
    verify = StageResult(status="passed", tests=(test,), runs=(run,))
    trace = site.run(tenant, {"verify": verify}, hidden=HiddenChecks(files={"test_unseen.py": b"pass\n"}))
    paths = [f"/ui/patches/{trace.id}{name}" for name in ("", "/trace.json", "/report.html")]
    for role in ("submit", "read", "admin"):
        visitor = site.visitor(role, tenant)
        assert ["unseen" in visitor.get(path).raise_for_status().text for path in paths] == [
            role == "admin"
        ] * 3


def test_a_dismissal_needs_the_role_the_form_token_and_a_reason(site, tenant):
    trace = site.run(tenant, {"review": reviewed(finding())})
    reader, submitter = site.visitor("read", tenant), site.visitor("submit", tenant)

    def dismiss(visitor, headers=None, **changes):
        form = {"finding": "f1", "reason": "Meant.", "form_token": form_token(visitor)} | changes
        return visitor.post(f"/ui/patches/{trace.id}/dismiss", data=form, headers=headers).status_code

    assert "Dismiss" not in submitter.get(f"/ui/patches/{trace.id}").text
    assert dismiss(submitter) == 403
    assert [dismiss(reader, form_token=token) for token in ("", "é", form_token(submitter))] == [403] * 3
    assert dismiss(reader, {"Sec-Fetch-Site": "same-site"}) == 403
    assert (dismiss(reader, reason=" "), dismiss(reader, finding="f2")) == (400, 404)
    assert site.service.dismissals(LOCAL, trace.id) == []
    assert dismiss(reader) == 303
    assert [dismissal.reason for dismissal in site.service.dismissals(LOCAL, trace.id)] == ["Meant."]
