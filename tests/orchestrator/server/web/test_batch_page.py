"""A batch by task, in Chromium, with real sandboxes behind it."""

from playwright.sync_api import expect

from patchwall_core.submission import Submission
from tests.orchestrator.server.web.test_browser import markup, sign_in
from tests.support import rivals
from tests.support.cluster import Cluster
from tests.support.repos import make_repo

FEE_TEST = "from shop import fee\n\n\ndef test_fee():\n    assert fee(1) == 5\n"


def test_a_reviewer_compares_rivals_and_accepts_a_changed_expectation(page, tmp_path):
    base = rivals.FILES | {"tests/test_fee.py": FEE_TEST}
    repo = str(make_repo(tmp_path / "repo", base))
    dearer = rivals.diff(
        {name: base[name].replace("5", "6") for name in ("shop.py", "tests/test_fee.py")}, base
    )
    patches = [(name, rivals.RIVALS[name], markup("leap")) for name in ("wrong", "wrong, commented", "right")]
    with Cluster(tmp_path / "cluster", broker=False) as cluster:
        shared = {"repo": repo, "batch": "night/1", "overrides": {"strength": {"enabled": False}}}
        for name, patch, task in [*patches, ("dearer", dearer, "fee")]:
            sent = cluster.client.submit(Submission(patch=patch, name=name, labels={"task": task}, **shared))
        cluster.client.wait(sent.id)
        address = f"{cluster.url}/ui/?batch=night/1"
        sign_in(page, address, cluster.new_key("read", cluster.client.identity.tenant))
        page.get_by_role("link", name="Open this batch by task").click()
        expect(page.get_by_text("An admin key can accept this.")).to_be_visible()
        assert page.locator("main button").count() == 0
        page.get_by_role("button", name="Sign out").click()

        sign_in(page, address, cluster.key)
        page.get_by_role("link", name="Open this batch by task").click()
        leap, fee = page.locator(".task").all()
        with page.expect_response(lambda response: "/batch/events" in response.url) as stream:
            page.get_by_role("button", name="Compare the rivals").click()
        assert stream.value.headers["content-type"].startswith("text/event-stream")
        page.evaluate("document.querySelector('main').dataset.refresh = 3600")
        expect(leap.locator(".grid .failed")).to_have_count(1)
        expect(leap.locator(".rival .name")).to_have_text(["right", "wrong"])
        leap.get_by_text("1 duplicate").click()
        expect(leap.get_by_text("It has the same syntax tree as wrong.")).to_be_visible()
        assert page.locator(".planted").count() == 0

        fee.get_by_role("button", name="Accept, and judge again").click()
        expect(fee.locator(".badge")).to_have_text(["verified"])
        assert cluster.client.audit()[0].action == "patch.accept"

        leap.get_by_role("link", name="Beside the first").click()
        expect(page.locator(".disputes td").first).to_contain_text("is_leap(")
        expect(page.locator(".pair > .stack").first).to_contain_text(rivals.RIGHT)
        assert page.locator(".pair > .stack").count() == 2
