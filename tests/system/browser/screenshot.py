"""Writes a picture of the demo's analytics to the file named. scripts/screenshot runs it."""

import base64
import re
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from browser.tabs import Tabs, User, launch
from support.process import Server, environment

SIZE = {"width": 1200, "height": 1074}
SCALE = 1.5


def picture(playwright, demo):
    name, password = (re.search(rf"{label}: +(\S+)", demo.output)[1] for label in ("Name", "Password"))
    user = User(id=None, name=name, api=None, password=password)
    page = Tabs(launch(playwright)).open(demo, "/-/app/analytics", user, viewport=SIZE, device_scale_factor=SCALE)
    page.locator(".an-world path").first.wait_for()
    page.evaluate("document.fonts.ready.then(() => true)")
    # Playwright's own screenshots are PNG or JPEG, which are larger or blur text.
    options = {"format": "webp", "quality": 90, "clip": {"x": 0, "y": 0, "scale": SCALE} | SIZE}
    return base64.b64decode(page.context.new_cdp_session(page).send("Page.captureScreenshot", options)["data"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as logs, sync_playwright() as playwright:
        demo = Server(["--listen", "127.0.0.1:0"], Path(logs) / "demo", environment({}), command="demo")
        try:
            Path(sys.argv[1]).write_bytes(picture(playwright, demo))
        finally:
            demo.stop()
