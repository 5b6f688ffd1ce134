"""Pages that are watched for faults, and the checks that every page must pass."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect

from support.cases import ROOT, unique
from support.client import Client

PATIENCE = 60_000  # In milliseconds.
PASSWORD = "ladder velvet comet"
MARKUP = '<img src=x onerror=alert(1)><b>"bold"</b>'
WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
# A folder written by web/build.js, to try the dashboard without linking it into the binary.
BUNDLE = os.environ.get("ATAJO_BUNDLE")
QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


def launch(playwright):
    program = shutil.which("chromium")
    assert program, "Chromium is missing. scripts/test installs it."
    return playwright.chromium.launch(executable_path=program, args=QUIET)


@dataclass
class User:
    id: str
    name: str
    api: Client
    password: str = PASSWORD


def new_user(admin, **fields):
    """A user with a password, and a client with a key of theirs."""
    body = {"name": unique("user"), "password": PASSWORD, **fields}
    user = admin.request("POST", "/api/v1/admin/users", body).expect(201)
    key = {"name": "tests"} | ({"scopes": ["admin"]} if user["role"] == "admin" else {})
    made = admin.request("POST", f"/api/v1/admin/users/{user['id']}/keys", key).expect(201)
    return User(user["id"], user["name"], admin.using(made["key"]))


class Tabs:
    def __init__(self, browser):
        self._browser = browser
        self._contexts = []
        self.faults = []

    def open(self, server, path="/", user=None, **options):
        """A page in a browser profile of its own. `options` are those of Playwright's new_context."""
        page = self.blank(server, user, **options)
        page.goto(path)
        return page

    def blank(self, server, user=None, **options):
        """The same before it goes anywhere, for a test that must first route requests or set the clock."""
        usual = {"viewport": WIDE, "locale": "en-US", "timezone_id": "UTC", "reduced_motion": "reduce"}
        context = self._browser.new_context(base_url=server.url, **(usual | options))
        self._contexts.append(context)
        context.set_default_timeout(PATIENCE)
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        context.on("console", self._logged)
        context.on("weberror", lambda error: self.faults.append(f"uncaught: {error.error}"))
        context.on("request", lambda request: self._requested(request.url, server.url))
        # Interception that is first turned on in a loaded page can miss its next request, so it is on from the start.
        context.route("never:", lambda route: route.abort())
        if BUNDLE:
            context.route(re.compile(r"^http://[^/]+/(-/(app|assets)/.*|\?.*)?$"), _from_bundle)
        if user:
            reply = context.request.post("/api/v1/session", data={"name": user.name, "password": user.password})
            assert reply.ok, reply.text()
        return context.new_page()

    def close(self):
        for context in self._contexts:
            context.close()

    def _logged(self, message):
        # Chromium logs each refusal by the API, which the page is there to handle. A CSP violation is an error too.
        refusal = message.text.startswith("Failed to load resource") and "/api/v1/" in message.location["url"]
        if message.type == "error" and not refusal:
            self.faults.append(f"console: {message.text} ({message.location['url']})")

    def _requested(self, url, own):
        if not url.removeprefix("blob:").startswith((f"{own}/", "data:")):
            self.faults.append(f"another host: {url}")


def _from_bundle(route):
    path = urlsplit(route.request.url).path
    if path.startswith("/-/assets/"):
        route.fulfill(path=Path(BUNDLE) / Path(path).name)
    else:
        route.fulfill(content_type="text/html", body=(Path(BUNDLE) / "index.html").read_text().replace("{root}", "/"))


def break_api(page, pattern, status=503, code="unavailable"):
    """Answers the calls whose URL matches with a problem, until the function that this returns is called."""
    problem = {"type": "about:blank", "title": "Broken", "status": status, "code": code, "detail": "Broken by a test."}
    matcher = re.compile(pattern)
    page.route(matcher, lambda route: route.fulfill(status=status, json=problem))
    return lambda: page.unroute(matcher)


def choose(page, menu, item):
    """Opens the menu whose name begins so, and picks an item."""
    page.locator("[aria-haspopup]").and_(page.get_by_role("button", name=re.compile(f"^{re.escape(menu)}"))).click()
    page.get_by_role("menu").get_by_text(item, exact=True).click()


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")


def violations(page):
    if not page.evaluate("'axe' in window"):
        page.evaluate((ROOT / "web/node_modules/axe-core/axe.min.js").read_text() + ";0")
    found = page.evaluate("axe.run({preload: false, resultTypes: ['violations']}).then((all) => all.violations)")
    return [f"{rule['id']}: {node['html'][:200]} {node['failureSummary']}" for rule in found for node in rule["nodes"]]


def overflow(page):
    """By how many pixels the page, or an open dialog, scrolls sideways."""
    boxes = "[document.documentElement, ...document.querySelectorAll('dialog[open]')]"
    return page.evaluate(f"Math.max(...{boxes}.map((box) => box.scrollWidth - box.clientWidth))")


def assert_sound(page):
    """As it stands, the page passes axe and fits the screen: light on a desktop, and dark on a phone."""
    expect(page.locator(".loading")).to_have_count(0)
    for scheme, size in (("dark", NARROW), ("light", WIDE)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(size)
        # What is laid out by script needs a frame to follow.
        page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        assert violations(page) == [], scheme
        assert overflow(page) <= 0, size
