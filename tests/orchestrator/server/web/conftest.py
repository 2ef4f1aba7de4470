import secrets
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.orchestrator.server.web.site import running_site

PATIENCE_MS = 180_000


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Shared, so each test uses a tenant of its own."""
    with running_site(tmp_path_factory.mktemp("site")) as running:
        yield running


@pytest.fixture
def tenant():
    return f"team-{secrets.token_hex(4)}"


@pytest.fixture(scope="module")
def browser():
    """For a module only: Playwright keeps an event loop running, which other tests must not meet."""
    chromium = shutil.which("chromium")
    assert chromium, "These tests need Debian's package chromium. `make test` installs it."
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, timeout=PATIENCE_MS)


@pytest.fixture
def page(browser):
    """A test fails if its pages throw, open a dialog, break their policy or ask another host."""
    troubles = []
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", troubles.append)
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Content Security" in line.text and troubles.append(line.text))
        own = ("http://127.0.0.1:", "file://")
        page.on("request", lambda request: request.url.startswith(own) or troubles.append(request.url))
        yield page
    assert troubles == []
