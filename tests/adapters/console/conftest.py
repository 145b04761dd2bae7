"""One browser and one server. Each test gets a project of its own, and an empty console log."""

from contextlib import ExitStack
from itertools import count
from typing import Any

import pytest
from playwright.sync_api import expect, sync_playwright
from starlette.applications import Starlette
from starlette.routing import Mount

from eyeball import Attachment, Eyeball, ToolError, tool
from eyeball.cli.common import in_engine
from eyeball.client import Client
from eyeball.testing import Sandbox
from eyeball.web import HttpApi
from eyeball.web.asgi import application_of
from support.interfaces import OfflineSender
from support.markup import markup
from support.programs import binary
from support.serving import serving
from support.waiting import eventually

NO_BACKGROUND_CONNECTIONS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
DESKTOP = {"width": 1280, "height": 900}
PATIENCE_MS = 30_000
_numbers = count()


@tool("shop.echo")
async def echo(value: Any = None) -> Any:
    """Give the value back."""
    return value


@tool("shop.refund", approval=True)
async def refund(value: Any = None, receipt: Attachment | None = None) -> Any:
    """Give the value back, once approved."""
    return value


@tool("shop.fail")
async def fail(message: str = "No.", unknown: bool = False) -> None:
    """Fail, perhaps in doubt."""
    raise ToolError("provider_error", message, outcome_unknown=unknown)


class Receivers(OfflineSender):
    def __init__(self):
        super().__init__()
        self.down = set()
        self.received = []

    async def post(self, url, headers, body):
        if url in self.down:
            raise ToolError("provider_unavailable", markup("receiver"))
        self.received.append((url, headers["Eyeball-Webhook-Id"]))
        return 204


class Site:
    """The API, mounted under a prefix."""

    def __init__(self, stack):
        self.receivers = Receivers()
        environ = stack.enter_context(Sandbox()).environ
        options = {"tools": [echo, refund, fail], "webhook_sender": self.receivers}
        self.eyeball = stack.enter_context(Eyeball("memory://", environ=environ, **options))
        self.api = HttpApi(self.eyeball)
        host = Starlette(routes=[Mount("/under/here", application_of(self.api))])
        self.url = stack.enter_context(serving(host)) + "/under/here"


class Console:
    """The page, signed in as an operator, and that operator's client."""

    def __init__(self, site, page):
        self.site, self.page = site, page
        self.project, self.operator = markup(f"project {next(_numbers)}"), markup("operator")
        self.key = site.api.add_operator_key(self.operator, self.project)
        self.client = Client(site.url, self.key)
        self.dialog = page.get_by_role("dialog")
        self.errors = []

    def call(self, tool, user_id="ana", labels=None, **input):
        execute = self.client.tools.execute
        return execute(f"shop.{tool}", input, user_id=user_id, labels=labels).execution_id

    def record(self, execution_id):
        return self.client.executions.get(execution_id)

    def new_key(self, role, user_id=None):
        """Named after its role, and known to the server."""
        key = self.keys(lambda keys: keys.create(self.project, role, role, user_id)).token
        asked = {"url": f"{self.site.url}/v1/caller", "headers": {"Authorization": f"Bearer {key}"}}
        eventually(lambda: self.page.request.get(**asked).ok)
        return key

    def keys(self, work):
        return in_engine(self.site.eyeball, lambda engine, _: work(engine.api_keys))

    def sign_in(self, key):
        loaded = self.page.url.startswith(self.site.url)  # Then only the fragment need change.
        address = self.page.url.partition("#")[0] if loaded else f"{self.site.url}/console"
        self.page.goto(f"{address}#key={key}")
        self.page.wait_for_url(f"{address}#/")
        expect(self.page.locator(".project")).to_contain_text(self.project)

    def open(self, place):
        """Waits until the screen has loaded."""
        self.page.evaluate(
            """(place) => {
                history.pushState(null, "", `#/${place}`);
                dispatchEvent(new Event("hashchange"));
            }""",
            place,
        )
        expect(self.page.get_by_role("status", name="Loading")).to_have_count(0)

    def refresh(self):
        """As on coming back to the tab, which saves waiting for the timer."""
        self.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    def card(self, execution_id):
        return self.page.get_by_role("article", name=execution_id)

    def press(self, label, within=None):
        (within or self.page).get_by_role("button", name=label, exact=True).click()

    def confirm(self, label):
        self.press(label, self.dialog)
        expect(self.dialog).to_have_count(0)

    def shows(self, *texts):
        for each in texts:
            expect(self.page.get_by_role("main")).to_contain_text(each)

    def forgive(self, words):
        """The browser logs each request that fails, and this test made some fail on purpose."""
        self.errors[:] = [each for each in self.errors if words not in each]


# Their scope is the module, because Playwright leaves an event loop running on the main thread.
@pytest.fixture(scope="module")
def site():
    with ExitStack() as stack:
        yield Site(stack)


@pytest.fixture(scope="module")
def page(site, tmp_path_factory):
    chromium = binary("chromium", "chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        # A plain launch would open a second window for the page, and windows are costly.
        browser = playwright.chromium.launch_persistent_context(
            tmp_path_factory.mktemp("profile"),
            executable_path=chromium,
            args=NO_BACKGROUND_CONNECTIONS,
            viewport=DESKTOP,
            timezone_id="Asia/Kolkata",
            reduced_motion="reduce",
        )
        yield browser.pages[0]
        browser.close()


@pytest.fixture
def console(site, page):
    console = Console(site, page)

    def on_message(message):
        if message.type in ("error", "warning"):
            console.errors.append(message.text)

    def on_error(error):
        console.errors.append(str(error))

    page.on("console", on_message)
    page.on("pageerror", on_error)
    with console.client:
        console.sign_in(console.key)
        yield console
    page.remove_listener("console", on_message)
    page.remove_listener("pageerror", on_error)
    page.set_viewport_size(DESKTOP)
    assert console.errors == []
    assert page.locator(".injected").count() == 0
