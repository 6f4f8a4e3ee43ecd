"""All tests share one `tickgate dev` and one Chromium. Each has its own tenant and tab."""

import os
import re
import shutil
import time
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.local.conftest import Dev
from tickgate import Client

PATIENCE_MS = 30_000
REFRESH_MS = 5000
_numbers = count()


@pytest.fixture(scope="session")
def dev(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dashboard")
    shutil.copy(Path(__file__).with_name("jobs.py"), folder)
    started = Dev(folder, folder / "dev.log", ["--in-memory"], {})
    yield started
    started.stop()


@pytest.fixture(scope="session")
def client(dev):
    return Client(dev.url, dev.key)


@pytest.fixture
def tenant(client):
    tenant = client.tenant(f"acme-{next(_numbers)}")
    tenant.onboard(queue="pooled", limits={"concurrency": 3}, allow={"jobs": ["report.*"]})
    return tenant


@pytest.fixture
def scheduler(client):
    """For a test of what a scheduler's tenants share."""
    scheduler = client.scheduler(f"own-{next(_numbers)}")
    scheduler.create()
    return scheduler


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if not chromium:
        pytest.fail("these tests need `chromium` on PATH, or its path in CHROMIUM", pytrace=False)
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture(scope="session")
def context(browser):
    """Shared, so that the static files are cached. A tab's sessionStorage is its own."""
    context = browser.new_context(timezone_id="Asia/Tokyo")
    context.set_default_timeout(PATIENCE_MS)
    context.clock.install()
    return context


class Tab:
    """The dashboard in a tab, with a record of all that the browser complained of or asked for."""

    def __init__(self, page, dev):
        self.page, self._dev = page, dev
        self.requests, self.complaints = [], []
        self.refusals = set()
        """The statuses that a test provokes, which Chromium logs as errors."""
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("pageerror", lambda error: self.complaints.append(error.message))
        # Chromium reports each violation of the content security policy to the console.
        page.on("console", self._hear)

    def _hear(self, message):
        failed = re.match(r"Failed to load resource: \D*(\d+)", message.text)
        if message.type in ("error", "warning") and not (
            failed and int(failed[1]) in self.refusals
        ):
            self.complaints.append(message.text)

    def sign_in(self, path="", key=None):
        self.page.goto(f"{self._dev.url}/#{path}")
        self.page.get_by_label("Key").fill(key or self._dev.key)
        self.page.keyboard.press("Enter")

    def open(self, tenant, below="", key=None):
        self.sign_in(f"/default/tenants/{tenant.id}{below}", key)

    def go(self, path, title):
        self.page.goto(f"{self._dev.url}/#{path}")
        expect(self.title).to_have_text(title)

    def refresh(self):
        self.page.clock.fast_forward(REFRESH_MS)
        self.page.clock.set_system_time(time.time())

    @property
    def title(self):
        return self.page.get_by_role("heading", level=1)

    @property
    def state(self):
        return self.page.locator(".title .badge")

    @property
    def dialog(self):
        return self.page.get_by_role("dialog")

    @property
    def problem(self):
        return self.page.locator("form [role=alert]")

    @property
    def paths(self):
        return [urlsplit(url).path for url in self.requests]

    def card(self, name):
        return self.page.get_by_role("region", name=name)

    def rows(self, card):
        return self.card(card).locator("tbody tr")

    def cells(self, card, *columns):
        return self.rows(card).locator(", ".join(f"[data-label='{name}']" for name in columns))

    def click(self, name, within=None):
        controls = (within or self.page).locator("a, button")
        controls.filter(has_text=re.compile(f"^{re.escape(name)}$")).first.click()

    def field(self, name):
        return self.page.locator(f"[name={name}]")


@pytest.fixture
def tab(context, dev):
    with context.new_page() as page:
        tab = Tab(page, dev)
        yield tab
    assert tab.complaints == []
    assert [url for url in tab.requests if not url.startswith((f"{dev.url}/", "data:"))] == []
    assert [url for url in tab.requests if dev.key in url] == []
