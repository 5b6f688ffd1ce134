"""Setting the service up, signing in, up and out, and the settings page."""

import re
import shlex

from playwright.sync_api import expect

from browser.tabs import MARKUP, PASSWORD, assert_sound, choose, clipboard
from support.cases import unique
from support.client import LINKS
from support.waiting import eventually

SETTINGS = "/-/app/settings"


def enter(page, name, password=PASSWORD):
    page.get_by_label("User name").fill(name)
    page.get_by_label("Password", exact=True).fill(password)
    page.keyboard.press("Enter")


def test_the_printed_link_makes_the_first_admin_and_sets_the_service_up(tabs, site):
    server = site.serve("accounts.signup=false")
    path = eventually(lambda: re.search(r"/-/app/setup#\S+", server.output))[0]
    page = tabs.open(server, path)
    enter(page, "chief", "short")
    expect(page.get_by_label("Password", exact=True)).to_have_attribute("aria-invalid", "true")
    assert_sound(page)
    enter(page, "chief")

    page.get_by_label("Public address").fill("https://s.example")
    page.get_by_label("Let anyone shorten links").uncheck()
    expect(page.get_by_label("Let anyone create an account")).to_be_disabled()
    expect(page.get_by_label("Let anyone create an account")).to_have_accessible_description(re.compile("Locked"))
    assert "#" not in page.url
    assert_sound(page)
    page.get_by_role("button", name="Finish").click()
    expect(page.get_by_label("Long link")).to_be_visible()

    service = server.anonymous.request("GET", "/api/v1/service").expect(200)
    assert (service["public_url"], service["anonymous"], service["setup_needed"]) == ("https://s.example", False, False)
    expect(tabs.open(server, path).get_by_role("heading", name="already set up")).to_be_visible()


def test_signing_in_leads_to_the_page_that_was_asked_for_and_signing_out_ends_it(tabs, server, member):
    page = tabs.open(server, SETTINGS)
    enter(page, member.name, "not the password")
    expect(page.get_by_text("The name or the password is wrong.")).to_be_visible()
    expect(page.get_by_label("User name")).to_have_value(member.name)
    assert_sound(page)
    enter(page, member.name)
    expect(page.get_by_role("heading", name="Settings")).to_be_visible()

    choose(page, member.name, "Sign out")
    expect(page.get_by_role("link", name="Sign in")).to_be_visible()
    page.goto(SETTINGS)
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_sign_in_that_ends_in_mid_form_is_renewed_with_nothing_lost(tabs, server, member):
    page = tabs.open(server, user=member)
    expect(page.get_by_label("Long link")).to_be_visible()
    page.get_by_label("Long link").fill("example.com/kept")
    cookie = page.context.cookies()[0]
    server.anonymous.request("DELETE", "/api/v1/session", headers={"Cookie": f"{cookie['name']}={cookie['value']}"})
    page.keyboard.press("Enter")

    page.get_by_role("dialog").get_by_label("Password", exact=True).fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.get_by_role("button", name="Shorten").click()
    expect(page.get_by_role("list", name="Your latest links")).to_contain_text("example.com/kept")


def test_anyone_can_sign_up_only_where_that_is_open(tabs, server, site):
    expect(tabs.open(server, "/-/app/signup").get_by_role("heading", name="Sign-up is closed")).to_be_visible()
    page = tabs.open(site.serve("accounts.signup=true"))
    page.get_by_role("link", name="Sign up").click()
    expect(page.get_by_role("heading", name="Create an account")).to_be_visible()
    assert_sound(page)
    enter(page, "newcomer")
    expect(page.get_by_text("No links yet")).to_be_visible()


def test_a_key_is_shown_once_with_a_command_that_works_until_it_is_revoked(tabs, server, member):
    page = tabs.open(server, SETTINGS, member)
    page.get_by_role("button", name="New key").click()
    page.get_by_label("Name", exact=True).fill(MARKUP)
    page.get_by_label("Read links").uncheck()
    assert_sound(page)
    page.get_by_role("button", name="Create the key").click()
    page.get_by_role("button", name="Copy the command").click()
    eventually(lambda: server.url + LINKS in clipboard(page))
    command = clipboard(page)
    assert_sound(page)

    _, url, _, header, _, body = shlex.split(command.replace("\\\n", ""))
    key = header.removeprefix("Authorization: Bearer ")
    client = member.api.using(key)
    assert url == server.url + LINKS
    assert client.request("POST", LINKS, body.encode()).status == 201
    assert client.page().problem == (403, "missing_scope")

    page.get_by_role("button", name="Done").click()
    expect(page.get_by_role("cell").get_by_text(MARKUP)).to_be_visible()
    assert key not in page.content()
    page.get_by_role("button", name=f"Revoke {MARKUP}").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("button", name=f"Revoke {MARKUP}")).to_have_count(0)
    assert client.post().status == 401


def test_a_password_changes_only_with_the_current_one(tabs, server, member):
    page = tabs.open(server, SETTINGS, member)
    page.get_by_label("Current password").fill("not the password")
    page.get_by_label("New password").fill("harbour quince tandem")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Current password")).to_have_accessible_description("That is not your current password.")
    page.get_by_label("Current password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_label("New password")).to_have_value("")
    signed_in = server.anonymous.request(
        "POST", "/api/v1/session", {"name": member.name, "password": "harbour quince tandem"}
    )
    assert signed_in.status == 201


def test_the_settings_show_the_plan_and_what_is_left_of_it(tabs, server, admin, member):
    plan = unique("plan")
    admin.request("POST", "/api/v1/admin/plans", {"id": plan, "monthly_links": 2000}).expect(201)
    admin.request("PATCH", f"/api/v1/admin/users/{member.id}", {"plan": plan}).expect(200)
    member.api.shorten()
    eventually(lambda: member.api.request("GET", "/api/v1/me/usage").expect(200)["links_remaining"] == 1999)
    page = tabs.open(server, SETTINGS, member)
    for text in (plan, "2,000 links a month", "1,999 left"):
        expect(page.get_by_text(text)).to_be_visible()
    assert_sound(page)
