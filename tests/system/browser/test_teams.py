"""Making a team, inviting to it, joining, switching and leaving."""

import re

from playwright.sync_api import expect

from browser.tabs import MARKUP, PASSWORD, assert_sound, choose, clipboard
from support.cases import unique
from support.client import code_of
from support.waiting import eventually


def test_a_team_is_made_and_a_newcomer_joins_it_as_a_viewer_and_is_removed(tabs, server, chief):
    link = chief.api.shorten()
    page = tabs.open(server, "/", chief)
    choose(page, chief.name, "Teams")
    page.get_by_role("button", name="New team").click()
    page.get_by_role("dialog").get_by_label("Name").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()

    page.get_by_role("button", name="Invite").click()
    page.get_by_role("dialog").get_by_label("Role").select_option("Viewer")
    page.get_by_role("button", name="Create the link").click()
    page.get_by_role("button", name="Copy the link").click()
    url = clipboard(page)
    page.get_by_role("button", name="Done").click()
    expect(page.get_by_role("table", name="Invitations")).to_contain_text("0 of 1")
    assert_sound(page)

    choose(page, "Workspace", "Personal")
    page.goto(f"/-/app/link/{code_of(link)}")
    choose(page, f"Actions for {code_of(link)}", "Move to a workspace")
    page.get_by_role("dialog").get_by_role("button", name="Move", exact=True).click()
    expect(page.get_by_text(f"1 link moved to {MARKUP}")).to_be_visible()

    name = unique("new")
    guest = tabs.open(server, url)
    guest.get_by_text("I am new here").click()
    guest.get_by_label("User name").fill(name)
    guest.get_by_label("Password", exact=True).fill(PASSWORD)
    assert_sound(guest)
    guest.get_by_role("button", name="Create an account and join").click()
    expect(guest.get_by_text(code_of(link)).first).to_be_visible()
    choose(guest, "Workspace", "Team and members")
    expect(guest.get_by_role("table", name="Members")).to_contain_text(chief.name)
    expect(guest.get_by_role("button", name=re.compile("Invite|Actions for|New key"))).to_have_count(0)

    choose(page, "Workspace", MARKUP)
    choose(page, "Workspace", "Team and members")
    choose(page, f"Actions for {name}", "Remove")
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.get_by_role("table", name="Members")).not_to_contain_text(name)
    guest.get_by_role("link", name="Links", exact=True).click()
    expect(guest.get_by_role("button", name=re.compile("^Workspace"))).to_have_count(0)
    guest.goto(url)
    expect(guest.get_by_role("heading", name="This invitation does not work")).to_be_visible()

    # To an admin, the link's owner is the team and not who made it, and the audit log names the member.
    page.goto(f"/-/app/admin/reviews/{code_of(link)}")
    choose(page, "More actions", "The owner's links")
    expect(page.get_by_role("row").filter(has_text=code_of(link))).to_be_visible()
    audit = f"admin/audit?actor={chief.id}"
    eventually(lambda: "member.remove" in str(chief.api.request("GET", f"/api/v1/{audit}").expect(200)))
    page.goto(f"/-/app/{audit}")
    expect(page.get_by_role("listitem").filter(has_text="removed a member from")).to_contain_text(f"({name})")
