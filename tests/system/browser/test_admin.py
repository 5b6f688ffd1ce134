"""The admin panel. What each action does is checked through the API, or by visiting the link."""

import re
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from browser.tabs import MARKUP, assert_sound, break_api, choose, new_user
from support.cases import unique
from support.clicks import days_ago
from support.client import code_of
from support.process import Site
from support.waiting import eventually

PAGE = "/-/app/admin"
API = "/api/v1/admin"


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    """These pages list everybody's things, so they get a service that other tests don't fill."""
    with Site(tmp_path_factory.mktemp("admin")) as site:
        yield site


@pytest.fixture(scope="module")
def server(shared_site):
    feed = shared_site.scratch / "feed.txt"
    feed.write_text("listed.example\nalso-listed.example\n")
    return shared_site.serve(f"abuse.blocklists={feed}")


def reported(client, long_url=None, **report):
    link = client.shorten(long_url or f"https://{unique('site')}.example/login", title=MARKUP)
    client.request("POST", "/api/v1/reports", {"link": code_of(link), **report}).expect(202)
    return link


def review(page, link):
    return page.get_by_role("article", name=f"/{code_of(link)}")


def row(page, text):
    return page.get_by_role("row").filter(has_text=text)


def submit(page, button):
    page.get_by_role("dialog").get_by_role("button", name=button, exact=True).click()


def finish(page, button):
    submit(page, button)
    expect(page.get_by_role("dialog")).to_have_count(0)


def expect_error(page, label):
    field = page.get_by_role("dialog").get_by_label(label).first
    expect(field).to_have_attribute("aria-invalid", "true")
    expect(field).to_be_focused()
    expect(field).not_to_have_value("")


def test_a_member_is_told_that_the_panel_is_for_admins(tabs, server, member):
    page = tabs.open(server, f"{PAGE}/users", member)
    expect(page.get_by_role("heading", name="This page is for admins")).to_be_visible()


def test_the_queue_gives_reasons_never_links_to_a_destination_and_is_worked_by_keyboard(tabs, server, chief, member):
    good, bad = reported(member.api), reported(member.api)
    page = tabs.open(server, PAGE, chief)
    for text in ("Visitors reported it.", "1 report", bad["long_url"], member.name, MARKUP):
        expect(review(page, bad)).to_contain_text(text)
    expect(page.locator(f"main a:not([href^='{PAGE}'])")).to_have_count(0)
    assert_sound(page)

    review(page, good).get_by_role("button", name="Approve").press("Enter")
    expect(review(page, good)).to_have_count(0)
    review(page, bad).get_by_role("button", name="Block", exact=True).press("Enter")
    expect(review(page, bad)).to_have_count(0)
    assert [member.api.visit(link).status for link in (good, bad)] == [302, 403]

    page.get_by_role("radio", name="Decided").check()
    expect(review(page, good)).to_contain_text("Approved")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export decisions").click()
    assert bad["long_url"] in Path(download.value.path()).read_text()
    choose(page, f"More actions for {code_of(bad)}", "Unblock")
    expect(page.get_by_text("Link unblocked")).to_be_visible()
    assert member.api.visit(bad).status == 302


def test_a_destination_that_changed_under_the_reviewer_is_shown_instead_of_approved(tabs, server, chief, member):
    link = reported(member.api)
    page = tabs.open(server, PAGE, chief)
    expect(review(page, link)).to_be_visible()
    member.api.patch(link, long_url="https://swapped.example/").expect(200)
    review(page, link).get_by_role("button", name="Approve").click()
    expect(page.get_by_text("The owner has just changed the destination")).to_be_visible()
    expect(review(page, link)).to_contain_text("https://swapped.example/")

    member.api.patch(link, fallback_url="https://elsewhere.example/").expect(200)
    page.reload()
    choose(page, f"More actions for {code_of(link)}", "Block the domain…")
    expect(page.get_by_role("dialog")).to_contain_text("The link leads to several sites")


def test_a_report_leads_to_blocking_the_domain_and_suspending_the_owner(tabs, server, chief, member):
    link = reported(member.api, category="phishing", comment=MARKUP)
    sibling = member.api.shorten(link["long_url"] + "/again")
    page = tabs.open(server, f"{PAGE}/reports", chief)
    expect(row(page, code_of(link))).to_contain_text(f"Phishing{MARKUP}")
    assert_sound(page)
    row(page, code_of(link)).get_by_role("link", name="Review").click()

    choose(page, "More actions", "Block the domain…")
    expect(page.get_by_role("dialog")).not_to_contain_text("several sites")
    finish(page, "Block the domain")
    assert server.anonymous.visit(sibling).status == 403
    choose(page, "More actions", "Suspend the owner…")
    finish(page, "Suspend the owner")
    assert chief.api.request("GET", f"{API}/users/{member.id}").expect(200)["suspended"]


def test_destinations_are_blocked_allowed_found_and_unlisted(tabs, server, chief, member):
    domain = f"{unique('site')}.example"
    link, spared = (member.api.shorten(f"https://{host}/") for host in (domain, f"docs.{domain}"))
    page = tabs.open(server, f"{PAGE}/blocklists", chief)
    expect(row(page, "feed.txt").get_by_role("cell").nth(1)).to_have_text("2")
    page.get_by_role("button", name="Block a destination").click()
    page.get_by_label("Destination", exact=True).fill("/(unclosed/")
    page.get_by_label("Note").fill(MARKUP)
    submit(page, "Block")
    expect_error(page, "Destination")
    page.get_by_label("Destination", exact=True).fill(domain)
    finish(page, "Block")
    expect(row(page, domain)).to_contain_text(MARKUP)
    assert_sound(page)

    page.get_by_role("radio", name="Allowed").check()
    page.get_by_role("button", name="Allow a destination").click()
    page.get_by_label("Destination", exact=True).fill(f"docs.{domain}")
    finish(page, "Allow")
    assert [member.api.visit(one).status for one in (link, spared)] == [403, 302]

    page.get_by_role("radio", name="Blocked").check()
    page.get_by_role("searchbox").fill(domain)
    expect(page).to_have_url(re.compile(f"q={domain}"))
    page.get_by_role("button", name=f"Remove {domain}").click()
    finish(page, "Remove")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    assert member.api.visit(link).status == 302


def test_anyones_link_is_found_blocked_and_deleted(tabs, server, chief, member):
    word = unique("word")
    owned, stray = (client.shorten(title=f"{word} {MARKUP}") for client in (member.api, server.anonymous))
    page = tabs.open(server, f"{PAGE}/links?q={word}", chief)
    expect(row(page, MARKUP)).to_have_count(2)
    expect(row(page, code_of(owned)).get_by_role("link")).to_have_text([member.name])
    assert_sound(page)
    choose(page, f"Actions for {code_of(owned)}", "Block")
    expect(row(page, code_of(owned))).to_contain_text("Blocked")

    page.get_by_label("Owner").select_option("Anonymous")
    expect(row(page, MARKUP)).to_have_count(1)
    choose(page, f"Actions for {code_of(stray)}", "Delete…")
    finish(page, "Delete")
    assert [member.api.visit(link).status for link in (owned, stray)] == [403, 404]


def test_a_user_is_made_changed_given_a_password_and_a_key_and_suspended(tabs, server, chief):
    name = unique("<b>user")
    page = tabs.open(server, f"{PAGE}/users", chief)
    expect(row(page, chief.name)).to_contain_text("Admin")
    assert_sound(page)
    page.get_by_role("button", name="Add a user").click()
    page.get_by_label("Name", exact=True).fill(chief.name)
    submit(page, "Add")
    expect_error(page, "Name")
    page.get_by_label("Name", exact=True).fill(name)
    finish(page, "Add")
    expect(page.get_by_role("heading", name=name)).to_be_visible()

    page.get_by_role("switch", name="Trusted").uncheck()
    page.get_by_role("switch", name="May make editable links").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Not trusted")).to_be_visible()
    page.get_by_role("button", name="Set a password").click()
    page.get_by_label("New password").fill("a brand new secret")
    finish(page, "Save")
    server.anonymous.request("POST", "/api/v1/session", {"name": name, "password": "a brand new secret"}).expect(201)

    page.get_by_role("button", name="New key").click()
    page.get_by_label("Name", exact=True).fill("Newsletter")
    page.keyboard.press("Enter")
    client = chief.api.using(page.get_by_text(re.compile(r"^atk_\w+$")).inner_text())
    finish(page, "Done")
    user = client.request("GET", "/api/v1/me").expect(200)["user"]
    assert (user["name"], user["trusted"], user["editable"]) == (name, False, True)

    page.get_by_role("button", name="Suspend").click()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    assert client.request("GET", "/api/v1/me").status == 401
    assert_sound(page)


@pytest.mark.parametrize("choice", ["Hand them over", "Delete them"])
def test_deleting_a_user_asks_what_becomes_of_their_links(tabs, server, chief, member, choice):
    link = member.api.shorten()
    page = tabs.open(server, f"{PAGE}/users/{member.id}", chief)
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_label("To the user")).to_have_value(chief.name)
    page.get_by_role("radio", name=choice).check()
    finish(page, "Delete the user")
    expect(row(page, chief.name)).to_be_visible()
    expect(row(page, member.name)).to_have_count(0)
    if choice == "Hand them over":
        eventually(lambda: chief.api.codes() == [code_of(link)])
    else:
        eventually(lambda: server.anonymous.visit(link).status == 404)


def test_a_plan_is_made_assigned_metered_and_kept_while_in_use(tabs, server, chief, member):
    plan = unique("plan").lower()
    page = tabs.open(server, f"{PAGE}/plans", chief)
    page.get_by_role("button", name="Add a plan").click()
    page.get_by_label("Name", exact=True).fill(plan)
    page.get_by_label("Links a month").fill("5,000")
    page.get_by_label("Rate limit").fill("fast")
    submit(page, "Save")
    expect_error(page, "Rate limit")
    page.get_by_label("Rate limit").fill("600/1m")
    finish(page, "Save")
    expect(row(page, plan)).to_contain_text("5,000600/1m0")
    assert_sound(page)

    page.goto(f"{PAGE}/users/{member.id}")
    page.get_by_label("Plan").select_option(plan)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved")).to_be_visible()
    page.get_by_role("link", name="Plans").click()
    choose(page, f"Actions for {plan}", "Delete…")
    submit(page, "Delete")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_be_visible()
    finish(page, "Cancel")

    page.get_by_role("link", name="Usage").click()
    expect(row(page, member.name)).to_contain_text(f"{plan}0 of 5,000")
    assert_sound(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the statement").click()
    assert re.search(f"{member.name}.*{plan}", Path(download.value.path()).read_text())


def test_a_later_page_that_loses_its_last_row_gives_way_to_the_one_before(tabs, site):
    server = site.serve()
    chief = new_user(site.account(server, admin=True), role="admin")
    for name in ("one", "two"):
        reported(chief.api)
        chief.api.request("POST", f"{API}/blocklist", {"value": f"{name}.example"}).expect(201)
    chief.api.request("POST", f"{API}/plans", {"id": "spare"}).expect(201)
    chief.api.request("POST", f"{API}/users/{chief.id}/keys", {"name": "spare"}).expect(201)

    def ask_for_one_row(route):
        url = urlsplit(route.request.url)
        route.continue_(url=url._replace(query=urlencode(dict(parse_qsl(url.query), limit=1))).geturl())

    page = tabs.blank(server, chief)
    page.route(re.compile(rf"({API}/(reviews|blocklist|plans)|/api/v1/keys)(\?|$)"), ask_for_one_row)

    @contextmanager
    def on_the_second_page(path):
        page.goto(path)
        page.get_by_role("button", name="Next").click()
        expect(page.get_by_text("Page 2")).to_be_visible()
        expect(page.get_by_role("button", name="Next")).to_be_disabled()
        yield
        expect(page.locator(".pager")).to_have_count(0)
        expect(page.locator("article, tbody > tr")).to_have_count(1)

    with on_the_second_page(PAGE):
        page.get_by_role("button", name="Approve").click()
    with on_the_second_page(f"{PAGE}/blocklists"):
        page.get_by_role("button", name="Remove").click()
        finish(page, "Remove")
    with on_the_second_page(f"{PAGE}/plans"):
        choose(page, "Actions for spare", "Delete…")
        finish(page, "Delete")
    with on_the_second_page("/-/app/settings"):
        page.get_by_role("button", name="Revoke").click()
        finish(page, "Revoke")


def test_the_audit_log_is_searched_and_shows_each_change_as_before_and_after(tabs, server, chief, member):
    link = member.api.shorten("https://example.com/old", title="Plain")
    member.api.patch(link, long_url="https://example.com/new", title=MARKUP).expect(200)
    eventually(lambda: len(chief.api.request("GET", f"{API}/audit?subject={code_of(link)}").json["entries"]) == 2)

    page = tabs.open(server, f"{PAGE}/audit", chief)
    entries = page.get_by_role("list", name="Audit log").get_by_role("listitem")
    page.get_by_role("searchbox", name="Code, user or id").fill(code_of(link))
    expect(entries).to_have_text([re.compile(f"^{member.name} {verb}") for verb in ("changed", "made")])
    expect(entries.first.locator("del")).to_have_text(["Before: https://example.com/old", "Before: Plain"])
    expect(entries.first.locator("ins")).to_have_text(["After: https://example.com/new", f"After: {MARKUP}"])
    entries.last.locator("summary").press("Enter")
    expect(entries.last.get_by_text("https://example.com/old")).to_be_visible()
    assert_sound(page)

    page.get_by_role("searchbox", name="Search the changes").fill("onerror")
    expect(entries).to_have_count(1)
    page.get_by_label("To", exact=True).fill(days_ago(2).date().isoformat())
    expect(page.get_by_text("Nothing matches")).to_be_visible()


def test_settings_change_unless_locked_and_health_is_shown(tabs, site):
    server = site.serve("links.anonymous=false")
    page = tabs.open(server, f"{PAGE}/settings", new_user(site.account(server, admin=True), role="admin"))
    expect(page.get_by_role("switch", name="Strangers may shorten")).to_be_disabled()
    expect(page.get_by_text(re.compile(r"Locked: .* links\.anonymous"))).to_be_visible()
    page.get_by_role("switch", name="Anyone may sign up").check()
    page.get_by_label("Public URL").fill("ftp://s.example")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Public URL")).to_have_attribute("aria-invalid", "true")
    assert_sound(page)
    page.get_by_label("Public URL").fill("https://s.example")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Saved")).to_be_visible()
    service = server.anonymous.request("GET", "/api/v1/service").expect(200)
    assert (service["public_url"], service["signup"]) == ("https://s.example", True)

    server.anonymous.visit("nothing")
    page.get_by_role("link", name="Health").click()
    expect(page.get_by_role("heading", name="Everything is working")).to_be_visible()
    expect(page.locator("dl > div").filter(has_text="Unknown codes").locator("dd")).to_have_text("1")
    assert_sound(page)


def test_every_section_recovers_from_a_failure_and_speaks_spanish(tabs, site):
    server = site.serve()
    page = tabs.open(server, PAGE, new_user(site.account(server, admin=True), role="admin"), locale="es-ES")
    expect(page.get_by_text("Nada que revisar")).to_be_visible()
    for section, text in {
        "Denuncias": "No hay denuncias",
        "Listas": "Aquí no hay nada bloqueado",
        "Todos los enlaces": "Nadie ha creado un enlace todavía",
        "Usuarios": "Último acceso",
        "Planes": "Sin límite",
        "Consumo": "Clics servidos",
        "Auditoría": "creó el usuario",
        "Servicio": "URL pública",
        "Revisión": "Nada que revisar",
    }.items():
        mend = break_api(page, API)
        page.get_by_role("link", name=section, exact=True).click()
        expect(page).to_have_title(re.compile(f"^{section}"))
        expect(page.get_by_role("alert")).to_contain_text("No se ha podido cargar")
        mend()
        page.get_by_role("button", name="Reintentar").click()
        expect(page.get_by_text(text).first).to_be_visible()
    assert_sound(page)


def test_a_domain_is_added_used_and_removed(tabs, server, chief, member):
    def visit(host):
        return server.anonymous.visit("same", {"Host": host}).status

    page = tabs.open(server, f"{PAGE}/domains", chief)
    page.get_by_role("button", name="Add a domain").click()
    page.get_by_label("Domain", exact=True).fill("go.example")
    page.get_by_label("Who may use it").select_option("listed")
    page.get_by_label("Users").fill(member.name)
    page.get_by_label("Home redirect").fill("go.example")
    submit(page, "Save")
    expect_error(page, "Home redirect")
    assert_sound(page)
    page.get_by_label("Home redirect").fill("example.com")
    finish(page, "Save")
    expect(row(page, "go.example")).to_contain_text(member.name)

    # Commas separate the form's users, so one whose name has a comma goes by id.
    jane = new_user(chief.api, name=unique("Doe, Jane"))
    choose(page, "Actions for go.example", "Edit")
    page.get_by_label("Users").fill(f"{member.name}, {jane.id}")
    finish(page, "Save")
    expect(row(page, "go.example")).to_contain_text(jane.name)
    choose(page, "Actions for go.example", "Edit")
    expect(page.get_by_label("Users")).to_have_value(re.compile(jane.id))
    finish(page, "Save")

    for domain in (None, "go.example"):
        member.api.shorten(custom_alias="same", domain=domain)
    choose(page, "Actions for go.example", "Its links")
    expect(row(page, "/same")).to_have_count(1)
    choose(page, "Actions for same", "Review")
    page.get_by_role("article", name="go.example/same").get_by_role("button", name="Block").click()
    expect(page.get_by_text("Blocked by an admin")).to_be_visible()
    assert (visit("go.example"), visit("other.example")) == (403, 302)

    page.get_by_role("link", name="Domains").click()
    choose(page, "Actions for go.example", "Remove…")
    finish(page, "Remove")
    expect(row(page, "go.example")).to_contain_text("Removed")
    assert visit("go.example") == 404

    page.get_by_role("link", name="Service").click()
    page.get_by_label("Keep the dashboard and the API to this host").check()
    page.get_by_role("button", name="Save").click()
    eventually(lambda: chief.api.request("GET", f"{API}/settings").json["dashboard_host"] == "127.0.0.1")
