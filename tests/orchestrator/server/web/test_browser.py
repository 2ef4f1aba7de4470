"""The pages in Chromium."""

import signal
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from patchwall.records.jobs import LOCAL
from patchwall.server.web.report import html_report
from patchwall_core.diff import unified
from patchwall_core.orders import StageResult
from patchwall_core.submission import Submission
from patchwall_core.trace.evidence import RunRecord, TestRecord
from patchwall_core.trace.review import Review
from patchwall_core.trace.strength import Line, Mutant, Strength
from patchwall_core.trace.verdict import Attention
from patchwall_core.tree import Tree
from tests.orchestrator.server.web.site import finding
from tests.support import shop
from tests.support.cli import COMMAND
from tests.support.cluster import Cluster
from tests.support.lenses import by_lens, remark
from tests.support.model_server import ModelServer
from tests.support.repos import make_repo
from tests.support.rig import FILES, agent


def sign_in(page, url, key):
    page.goto(url)
    page.get_by_label("API key").fill(key)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Sign out").wait_for()


def markup(source):
    return f"{source}\"'></pre></title></textarea><img class=planted src=x onerror=alert(1)>{{{{7*7}}}}"


def full_of_markup(site, tenant):
    path, base = markup("path").replace("/", ""), Tree.of(FILES)
    code = f"{markup('line')}\n\u202e\x1b[2J{'wide' * 100}\nthird\n"
    test = TestRecord(
        id=markup("test"),
        origin="patch",
        base="failed",
        patched="passed",
        evidence="strong",
        old_source=markup("old"),
        new_source=markup("new"),
    )
    run = RunRecord(name="submitted", tree="0" * 40, status="completed", log=markup("log"))
    note = Attention(kind="finding", message=markup("note"), path=path, line=1)
    trick = Attention(kind="trick", message=markup("trick"), path=path, line=2)
    mutant = Mutant(path=path, line=2, kind="constant", before="1", after=markup("mutant"), result="survived")
    strength = Strength(completed=True, covered=2, uncovered=(Line(path=path, line=3),), mutants=(mutant,))
    review = Review(
        findings=(finding(file=path, claim=f"`{markup('finding')}`", evidence=markup("quote")),),
        rejected=(finding(id="f2", claim=markup("rejected")),),
    )
    results = {
        "verify": StageResult(status="passed", tests=(test,), runs=(run,), attention=(note, trick)),
        "strength": StageResult(status="passed", strength=strength),
        "review": StageResult(status="passed", review=review),
    }
    fields = {name: markup(name) for name in ("name", "claim", "batch")}
    patch = unified(base, base.with_files({path: code}))
    return site.run(tenant, results, patch=patch, labels={"k": markup("label")}, **fields)


def check_the_patch(page):
    text = page.locator("main").text_content()
    sources = "name claim batch line test old new log note trick mutant finding quote rejected"
    assert [source for source in sources.split() if markup(source) not in text] == []
    assert "\\u202e\\x1b[2J" in text
    assert page.title().startswith("name\"'></pre></title>")
    assert page.locator(".planted").count() == 0
    assert markup("finding") in page.locator("#f1-1 + tr").text_content()
    assert "mutant survived" in page.locator("#f1-2 + tr").text_content()
    assert page.locator("tr.uncovered").get_attribute("id") == "f1-3"


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_markup_stays_text_and_evidence_sits_on_its_line_on_a_phone(site, tenant, page):
    full_of_markup(site, tenant)
    page.set_viewport_size({"width": 360, "height": 740})
    sign_in(page, site.url, site.key("admin", tenant))
    assert page.evaluate("document.cookie") == ""
    page.get_by_label("Batch").fill(markup("batch"))
    page.get_by_role("button", name="Filter").click()
    page.get_by_role("link", name="Clear").wait_for()
    expect(page.get_by_label("Batch")).to_have_value(markup("batch"))
    assert (page.locator(".planted").count(), fits(page)) == (0, True)
    page.get_by_role("link", name=markup("name")).click()
    page.locator("#details").wait_for()
    check_the_patch(page)
    page.get_by_text("Dismiss…").click()
    page.get_by_label("Reason").fill(markup("reason"))
    page.get_by_role("button", name="Dismiss finding").click()
    expect(page.locator("#finding-f1.dismissed")).to_contain_text(markup("reason"))
    expect(page.locator("#attention .dismissed")).to_have_count(1)
    assert fits(page)
    page.goto(f"{site.url}/ui/cluster")
    assert fits(page)


def test_the_report_is_one_styled_file_in_which_markup_stays_text(site, tenant, page, tmp_path):
    trace, report, fetched = full_of_markup(site, tenant), tmp_path / "report.html", []
    report.write_text(html_report(trace, site.service.diff(LOCAL, trace.id)), encoding="utf-8")
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(report.as_uri())
    check_the_patch(page)
    expect(page.locator(".columns")).to_have_css("display", "grid")
    assert page.locator("script, form, a[href]:not([href^='#'])").count() == 0
    assert fetched == [report.as_uri()]


def test_an_open_patch_gets_its_verdict_and_an_open_queue_ends_with_its_key(site, tenant, page):
    trace = site.rig.submit(agent(tenant))
    sign_in(page, f"{site.url}/ui/patches/{trace.id}", site.key("read", tenant, name=tenant))
    expect(page.locator(".verdict")).to_contain_text("No verdict yet")
    site.rig.drain()
    expect(page.locator(".verdict h2")).to_contain_text("Verified")
    site.rig.submit(agent(tenant))
    page.get_by_role("link", name="Queue").click()
    page.get_by_role("heading", name="Review queue").wait_for()
    site.service.keys.revoke(tenant)
    site.rig.drain()
    expect(page.get_by_label("API key")).to_be_visible()


def test_ui_shows_local_runs_to_whoever_opens_its_link_first(site, tenant, page, monkeypatch):
    site.run(tenant, name=tenant)
    monkeypatch.setenv("PATCHWALL_HOME", str(site.rig.settings.home))
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "ui", "--port", "0"], **pipes) as ui:
        try:
            link = httpx.URL(ui.stdout.readline().strip())
            assert link.host == "127.0.0.1"
            page.goto(str(link))
            page.goto(str(link.join(f"/ui/?tenant={tenant}")))
            expect(page.get_by_role("link", name=tenant)).to_be_visible()
            with httpx.Client(trust_env=False, timeout=120) as second:
                assert "has been used" in second.get(link).text
                assert second.get(link.join("/ui/")).status_code == 303
                assert second.get(link.join("/v1/patches")).status_code == 404
        finally:
            ui.send_signal(signal.SIGINT)
    assert ui.returncode == 0


@pytest.mark.slow
def test_from_a_batch_on_a_cluster_to_a_dismissed_finding(page, tmp_path):
    repo, outcomes = make_repo(tmp_path / "shop", shop.FILES), ("rejected", "verified", "unproven")
    edge = remark("shop.sh", 2, "RESULT=$(($1 > 50 ? 0 : 5))", "An order of exactly 50 still pays shipping.")
    model = ModelServer(by_lens(correctness=[edge], security=[edge]))
    with model, Cluster(tmp_path / "cluster", workers=0, **model.env) as cluster:
        sign_in(page, cluster.url, cluster.new_key("read"))
        expect(page.get_by_text("No patches yet")).to_be_visible()
        page.evaluate("window.neverReloaded = true")
        overrides = {"generate": {"enabled": False}, "strength": {"enabled": False}}
        common = {"repo": str(repo), "batch": "nightly", "overrides": overrides}
        batch = [Submission(patch=shop.patch(name), name=f"{name}.diff", **common) for name in outcomes]
        _, verified, _ = cluster.client.submit_many(batch)
        expect(page.locator(".batch")).to_contain_text("0 of 3 done")
        cluster.add_worker()
        expect(page.locator(".batch")).to_contain_text("3 of 3 done")
        expect(page.locator(".queue .badge")).to_have_text(["verified", "unproven", "rejected"])
        assert page.evaluate("window.neverReloaded")

        page.get_by_role("link", name="verified.diff").click()
        page.locator("#attention").get_by_role("link", name="shop.sh:2").click()
        card = page.locator("tr:target + tr article").first
        expect(card).to_contain_text(edge["claim"])
        expect(page.locator("#tokens")).to_contain_text(
            f"{cluster.client.get(verified.id).spent.tokens:,} of"
        )
        card.get_by_text("Dismiss…").click()
        card.get_by_label("Reason").fill("Shipping is free only above 50.")
        card.get_by_role("button", name="Dismiss finding").click()
        expect(page.locator("article:target")).to_contain_text("Shipping is free only above 50.")
        expect(page.locator("#attention .dismissed")).to_have_count(0)  # The other lens's finding stands.
        with cluster.http() as http:
            (dismissal,) = http.get(f"/v1/patches/{verified.id}/dismissals").json()
        assert dismissal["reason"] == "Shipping is free only above 50."
