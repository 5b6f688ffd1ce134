"""One Chromium for the run. A test takes `tabs` and opens a page with it, as a stranger or as a `member` or `chief`."""

import pytest
from playwright.sync_api import expect, sync_playwright

from browser.tabs import PATIENCE, Tabs, launch, new_user


@pytest.fixture(scope="package")
def chromium():
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = launch(playwright)
        yield browser
        browser.close()


@pytest.fixture
def tabs(chromium):
    """Fails the test if a page threw, logged an error, broke the CSP or asked another host for anything."""
    tabs = Tabs(chromium)
    yield tabs
    tabs.close()
    assert tabs.faults == []


@pytest.fixture
def member(admin):
    return new_user(admin)


@pytest.fixture
def chief(admin):
    """An admin who can sign in."""
    return new_user(admin, role="admin")
