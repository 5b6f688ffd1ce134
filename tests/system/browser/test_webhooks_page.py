"""The page of webhooks."""

import pytest
from playwright.sync_api import expect
from standardwebhooks import Webhook

from browser.tabs import MARKUP, assert_sound, choose, clipboard, new_user
from support.receiver import ALLOWED, Receiver
from support.waiting import eventually


@pytest.mark.parametrize(("retries", "state"), [("", "Failed"), ("1h", "Retrying")])
def test_an_owner_adds_a_webhook_tests_it_reads_its_log_and_sends_again(tabs, site, retries, state):
    server = site.serve(ALLOWED, f"webhooks.retries={retries}")
    page = tabs.open(server, "/-/app/webhooks", new_user(site.account(server, admin=True)))
    dialog = page.get_by_role("dialog")
    with Receiver() as receiver:
        receiver.scripts["/in"] = [(500, {}, MARKUP.encode())]
        page.get_by_role("button", name="Add a webhook").click()
        dialog.get_by_label("URL").fill("ftp://example.com/")
        dialog.get_by_label("Description").fill(MARKUP)
        page.keyboard.press("Enter")
        expect(dialog.get_by_label("URL")).to_have_attribute("aria-invalid", "true")
        dialog.get_by_label("URL").fill(f"{receiver.url}/in")
        page.keyboard.press("Enter")
        secret = dialog.get_by_text("whsec_").inner_text()
        dialog.get_by_role("button", name="Copy").click()
        eventually(lambda: clipboard(page) == secret)
        dialog.get_by_role("button", name="Done").click()

        page.get_by_role("button", name="Send a test event").click()
        expect(page.get_by_role("cell", name=state)).to_be_visible()
        page.get_by_role("button", name="Details").click()
        expect(dialog.get_by_text(state)).to_be_visible()
        page.keyboard.press("Escape")
        Webhook(secret).verify(receiver.posted["/in"][0].body, receiver.posted["/in"][0].headers)
        page.get_by_role("button", name="Send again").click()
        expect(page.get_by_role("cell", name="Delivered")).to_be_visible()
        assert_sound(page)

    page.get_by_role("button", name="Details").click()
    expect(dialog.get_by_text(MARKUP)).to_be_visible()
    assert_sound(page)
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Disable").click()
    expect(page.get_by_role("button", name="Send a test event")).to_be_disabled()
    choose(page, "Actions", "Delete")
    dialog.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No webhooks yet")).to_be_visible()
