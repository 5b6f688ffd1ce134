"""What a link can do beyond redirecting: in the shortener, on the link's page and in lists."""

import re
from datetime import datetime

from playwright.sync_api import expect

from browser.tabs import MARKUP, assert_sound, choose, new_user
from browser.test_home import made, shorten, unfold
from browser.test_links import rows
from support.cases import unique
from support.client import LINKS, code_of, link_path
from support.waiting import wait_until

A, B, C = (f"https://example.com/{name}" for name in "abc")
PERSON = {"User-Agent": "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"}


def open_page(tabs, server, user, link):
    return tabs.open(server, f"/-/app/link/{code_of(link)}", user)


def form(page, name):
    return page.get_by_role("form", name=name)


def rule(page, number):
    return page.get_by_role("group", name=f"Rule {number}")


def save(section):
    section.get_by_role("button", name="Save").click()
    expect(section.get_by_text("Not saved yet")).to_be_hidden()


def add_condition(page, number, name, *picks):
    rule(page, number).get_by_role("button", name="Add a condition").click()
    page.get_by_role("menuitem", name=name).click()
    for pick in picks:
        page.keyboard.type(pick)
        page.keyboard.press("Enter")


def test_the_further_options_load_when_asked_for_and_reach_the_link(tabs, server, member):
    page = tabs.open(server, user=member, timezone_id="America/Mexico_City")
    expect(page.get_by_label("Long link")).to_be_focused()
    expect(page.get_by_role("button", name="Password")).to_have_count(0)
    unfold(page, "More")
    expect(page.get_by_role("button", name="Password")).to_be_focused()
    for option, text in (
        ("Password", " open sesame"),
        ("Visit limit", "many"),
        ("Fallback", "example.com/b"),
        ("Query", " "),
        ("Code length", "12"),
        ("External ID", "order-7"),
    ):
        unfold(page, option)
        page.keyboard.type(text)
    unfold(page, "Start")
    page.get_by_label("Start").fill("2020-03-01T09:00")
    unfold(page, "Rules")
    page.get_by_role("button", name="Add an A/B split").click()
    page.keyboard.type("ftp://example.com/c")
    expect(page.get_by_text("The other 50%")).to_be_visible()

    unfold(page, "Rules")
    shorten(page, A)
    expect(page.get_by_label("Visit limit")).to_have_accessible_description(re.compile("whole number"))
    page.get_by_label("Visit limit").fill("1,000")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Send to")).to_be_focused()
    expect(page.get_by_label("Send to")).to_have_accessible_description(re.compile("scheme"))
    assert_sound(page)
    page.get_by_label("Send to").fill(C)
    page.keyboard.press("Enter")

    link = member.api.get(made(page)).expect(200)
    assert len(code_of(link)) == 12
    assert datetime.fromisoformat(link["starts_at"]) == datetime.fromisoformat("2020-03-01T15:00Z")
    assert (link["has_password"], link["max_clicks"], link["forward_query"]) == (True, 1000, True)
    assert (link["fallback_url"], link["external_id"]) == (B, "order-7")
    assert link["rules"] == [{"long_url": C, "percent": 50}]
    expect(page.get_by_role("region", name="Your short link")).to_contain_text("1,000 of 1,000 left")

    # The next link starts plain.
    with page.expect_response(f"**{LINKS}") as reply:
        shorten(page, B)
    assert (reply.value.json()["has_password"], reply.value.json()["rules"]) == (False, [])


def test_rules_are_built_ordered_and_mended_by_keyboard(tabs, server, member):
    until = "2099-01-01T23:59:59Z"
    link = member.api.shorten(A, rules=[{"long_url": B, "until": until, "percent": 30}])
    page = open_page(tabs, server, member, link)
    rules = form(page, "Rules")
    expect(rule(page, 1)).to_contain_text("That leaves 70%")

    rules.get_by_role("button", name="Add a rule").click()
    add_condition(page, 2, "Country", "mexi", "es")
    add_condition(page, 2, "Language", "es-MX")
    add_condition(page, 2, "System", "ios")
    add_condition(page, 2, "Device")
    rule(page, 2).get_by_label("Send to").fill(C)
    page.keyboard.press("Enter")
    device = rule(page, 2).get_by_role("combobox", name="Device")
    expect(device).to_be_focused()
    expect(device).to_have_accessible_description(re.compile("at least one"))
    page.keyboard.press("ArrowDown")
    assert_sound(page)
    page.get_by_role("option", name="Tablet").click()

    rule(page, 2).get_by_role("button", name="Move rule 2 up").press("Enter")
    expect(page.get_by_role("button", name="Move rule 1 up")).to_be_focused()
    save(rules)
    first = {"long_url": C, "country": ["MX", "ES"], "device": ["tablet"], "os": ["iOS"], "language": ["es-MX"]}
    assert member.api.get(link).expect(200)["rules"] == [first, {"long_url": B, "until": until, "percent": 30}]

    rules.get_by_role("button", name="Add an A/B split").click()
    page.keyboard.type(B)
    rule(page, 3).get_by_role("textbox", name="Percentage").fill("80")
    page.keyboard.press("Enter")
    expect(rule(page, 3)).to_contain_text("more than 100%")
    rules.get_by_role("button", name="Remove rule 2").click()
    expect(rules).not_to_contain_text("more than 100%")
    expect(rules).to_contain_text("The other 20%")
    save(rules)
    assert member.api.get(link).expect(200)["rules"] == [first, {"long_url": B, "percent": 80}]


def test_a_strangers_link_is_limited_paused_and_locked_from_its_page(tabs, server, anonymous):
    page = tabs.open(server)
    shorten(page, A)
    code = made(page)
    page.get_by_role("link", name="Rules and settings").click()
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_text("This link is paused. Visitors see a “not found” page.")).to_be_visible()
    assert anonymous.destination(code) is None

    availability = form(page, "Availability")
    availability.get_by_label("Start").fill("2099-02-01T00:00")
    availability.get_by_label("Expiry").fill("2099-01-01T00:00")
    page.keyboard.press("Enter")
    expect(availability.get_by_label("Start")).to_have_accessible_description("Choose a start before the expiry.")
    availability.get_by_role("button", name="Discard").click()
    availability.get_by_label("Visit limit").fill("2")
    availability.get_by_label("Fallback").fill(B)
    save(availability)
    assert anonymous.destination(code) == B
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_text("This link is paused")).to_be_hidden()
    assert page.request.get(f"/{code}", max_redirects=0, headers=PERSON).headers["location"] == A
    page.reload()
    expect(availability).to_contain_text("1 of 2 left")

    password = form(page, "Password")
    password.get_by_label("New password").fill("open sesame")
    save(password)
    expect(password.get_by_label("New password")).to_have_value("")
    assert 'type="password"' in page.request.get(f"/{code}", max_redirects=0, headers=PERSON).text()
    page.get_by_role("button", name="Remove the password").click()
    expect(page.get_by_text("Anyone who has the link")).to_be_visible()
    assert page.request.get(f"/{code}", max_redirects=0, headers=PERSON).headers["location"] == A
    page.goto("/")
    expect(page.get_by_role("list", name="Made in this browser")).to_contain_text("Used up")


def test_after_the_edit_window_only_the_links_own_addresses_are_taken(tabs, site):
    server = site.serve("links.edit_window=1s")
    user = new_user(site.account(server, admin=True))
    link = user.api.shorten(A, rules=[{"long_url": B, "country": ["MX"]}])
    page = open_page(tabs, server, user, link)
    wait_until(link["editable_until"])
    expect(form(page, "Destination")).to_contain_text("nobody can swap a link")
    expect(form(page, "Destination").get_by_role("textbox")).not_to_be_editable()
    for section, label in ((form(page, "Rules"), "Send to"), (form(page, "Availability"), "Fallback")):
        section.get_by_label(label).fill(C)
        section.get_by_role("button", name="Save").click()
        expect(section.get_by_label(label)).to_have_accessible_description(re.compile("link already has"))
        section.get_by_label(label).fill(A)
        save(section)
    changed = user.api.get(link).expect(200)
    assert (changed["rules"][0]["long_url"], changed["fallback_url"]) == (A, A)


def test_one_code_on_two_domains_is_two_links_everywhere(tabs, server, admin, member):
    host, code = f"{unique('año').lower()}.example", unique()
    domain = host.encode("idna").decode()
    body = {"domain": domain, "access": "listed", "users": [member.id]}
    admin.request("POST", "/api/v1/admin/domains", body).expect(201)
    member.api.shorten(A, custom_alias=code, password="secret", starts_at="2099-01-01", max_clicks=5)

    def both(field):
        queries = ("", f"?domain={domain}")
        return [member.api.request("GET", link_path(code) + query).expect(200)[field] for query in queries]

    page = tabs.open(server, f"/?alias={code}", member)
    expect(page.get_by_text("That alias is taken")).to_be_visible()
    choose(page, "Domain", host)
    expect(page.get_by_text("Available")).to_be_visible()
    shorten(page, B)
    expect(page.get_by_role("region", name="Your short link")).to_contain_text(f"{host}/{code}")
    page.get_by_role("link", name="Rules and settings").click()
    expect(form(page, "Details")).to_be_visible()
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{host}/{code}")
    form(page, "Details").get_by_label("Title").fill(MARKUP)
    save(form(page, "Details"))
    assert both("title") == [None, MARKUP]
    with page.expect_request(re.compile(f"/qr.*domain={domain}")):
        page.get_by_role("button", name="QR code").click()
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Links", exact=True).click()
    expect(rows(page)).to_have_text([re.compile(host), re.compile("Starts in .*5 of 5 left.*Password")])
    page.get_by_label(f"Select {host}/{code}").check()
    page.get_by_role("button", name="Pause").click()
    expect(rows(page).first).to_contain_text("Paused")
    assert both("enabled") == [True, False]
    page.get_by_label("Select all on this page").check()
    assert_sound(page)
    page.get_by_role("button", name="Resume").click()
    expect(rows(page).first).not_to_contain_text("Paused")

    choose(page, "Domain", "127.0.0.1")
    expect(rows(page)).to_have_text([re.compile("example.com/a")])
    choose(page, "Domain", host)
    expect(rows(page)).to_have_text([re.compile("example.com/b")])
    with page.expect_download() as download:
        choose(page, "Export", "CSV, for spreadsheets")
    assert [url in download.value.path().read_text() for url in (A, B)] == [False, True]
    choose(page, "Actions for", "Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No link matches")).to_be_visible()
    assert both("status") == ["active", "deleted"]


def test_a_link_moves_to_a_team_whose_viewer_gets_no_control_that_would_fail(tabs, server, admin, member):
    viewer = new_user(admin)
    page = tabs.blank(server, member)
    made_team = page.request.post("/api/v1/workspaces", data={"name": "Print"}, headers={"X-Requested-With": "atajo"})
    team = made_team.json()["id"]
    admin.request("POST", f"/api/v1/workspaces/{team}/members", {"user_id": viewer.id, "role": "viewer"}).expect(201)
    link = member.api.shorten(A, max_clicks=3, rules=[{"long_url": B, "country": ["MX", "ES"], "percent": 25}])
    page.goto(f"/-/app/link/{code_of(link)}")
    choose(page, "Actions for", "Move to a workspace")
    page.get_by_role("dialog").get_by_role("button", name="Move").click()
    expect(page.get_by_text("No links yet")).to_be_visible()
    page.goto(f"/-/app/analytics/{code_of(link)}")
    expect(page.get_by_text("That link is in another of your workspaces")).to_be_visible()

    page = tabs.open(server, user=viewer)
    choose(page, "Workspace", "Print")
    expect(page.get_by_text("You are a viewer in this workspace")).to_be_visible()
    expect(page.get_by_label("Long link")).to_have_count(0)
    page.get_by_role("link", name="Links", exact=True).click()
    expect(rows(page).get_by_role("button")).to_have_count(2)  # Copy, and the menu.
    expect(
        page.get_by_role("checkbox").or_(page.get_by_role("link", name=re.compile("Import|New link")))
    ).to_have_count(0)
    page.get_by_role("button", name="Actions for").click()
    expect(page.get_by_role("menuitem")).to_have_text(["Analytics", "QR code", "Rules and settings"])
    page.get_by_role("menuitem", name="Rules and settings").click()
    expect(page.get_by_text("Country: Mexico or Spain · Percentage: 25%")).to_be_visible()
    expect(page.get_by_role("main").get_by_role("button")).to_have_count(2)  # Copy, and the QR code.
    assert_sound(page)
