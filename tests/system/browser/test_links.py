"""The list of links: finding them, changing them one by one and in bulk, and their QR codes."""

import re
import struct

import pytest
from playwright.sync_api import expect

from browser.tabs import MARKUP, assert_sound, break_api, choose, new_user
from support.cases import unique
from support.client import LINKS, code_of
from support.waiting import eventually, wait_until

PAGE = "/-/app/links"


def rows(page):
    return page.get_by_role("list", name="Links").get_by_role("listitem")


def expect_listed(page, *links):
    expect(rows(page)).to_have_text([re.compile(code_of(link)) for link in links])


def test_the_list_has_a_loading_a_failed_and_an_empty_state(tabs, server, member):
    page = tabs.blank(server, member)
    waiting = {}
    page.route(f"**{LINKS}?*", lambda route: waiting.update(route=route), times=1)
    page.goto(PAGE)
    eventually(lambda: page.title() and waiting)
    expect(page.get_by_text("Loading…")).to_be_attached()
    waiting["route"].abort()

    expect(page.get_by_role("alert")).to_contain_text("This could not be loaded")
    assert_sound(page)
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_text("No links yet")).to_be_visible()
    assert_sound(page)


def test_search_filters_and_order_narrow_the_list_and_live_in_the_address(tabs, server, member):
    menu = member.api.shorten("https://example.com/menu", title="Autumn dishes", tags=["print"])
    poster = member.api.shorten("https://example.com/poster", tags=["print"])
    gone = member.api.shorten("https://example.com/old")
    member.api.delete(gone).expect(204)
    for _ in range(2):
        member.api.visit(menu)
    eventually(lambda: member.api.codes(sort="clicks", order="asc") == [code_of(poster), code_of(menu)])
    eventually(lambda: member.api.get(menu).expect(200)["clicks"] == 2)

    page = tabs.open(server, PAGE, member)
    page.get_by_role("searchbox").fill("autumn")
    expect_listed(page, menu)
    expect(rows(page).get_by_role("link", name="2 clicks").locator("svg.sparkline:not(.flat)")).to_be_visible()
    page.get_by_role("searchbox").fill("nothing of the kind")
    page.get_by_role("button", name="Clear the filters").click()
    expect(page.get_by_role("searchbox")).to_have_value("")

    choose(page, "Status", "Deleted")
    expect_listed(page, gone)
    page.go_back()
    choose(page, "Tag", "print")
    choose(page, "Sort", "Fewest clicks")
    page.reload()
    expect(page.get_by_role("button", name="Remove the filter print")).to_be_visible()
    expect_listed(page, poster, menu)
    choose(page, "Sort", "Most clicks")
    expect_listed(page, menu, poster)


def test_a_long_list_shows_a_page_at_a_time(tabs, server, member):
    member.api.shorten_all([f"https://example.com/{number}" for number in range(53)])
    codes = member.api.codes()
    page = tabs.open(server, PAGE, member)
    expect_listed(page, *codes[:50])
    page.get_by_role("button", name="Next").click()
    expect_listed(page, *codes[50:])

    page.get_by_label("Select all on this page").check()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog", name="Delete 3 links?").get_by_role("button", name="Delete").click()
    expect_listed(page, *codes[:50])
    assert member.api.codes() == codes[:50]


def test_selected_links_are_tagged_and_untagged_together(tabs, server, member):
    links = [member.api.shorten(tags=["old"]) for _ in range(3)]
    page = tabs.open(server, PAGE, member)
    for action, tag in (("Add tags", "new"), ("Remove tags", "old")):
        for link in links[:2]:
            page.get_by_label(f"Select {code_of(link)}").check()
        choose(page, "Tags", action)
        suggested = page.get_by_role("dialog").get_by_role("button", name="Add the tag")
        if action == "Remove tags":
            expect(suggested).to_have_count(2)
        page.get_by_role("dialog").get_by_role("textbox").fill(tag)
        expect(suggested).to_have_text(["old"] if action == "Remove tags" else [])
        page.get_by_role("dialog").get_by_role("button", name=action).click()
        expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.get_by_role("link", name="old", exact=True)).to_have_count(1)
    assert [member.api.get(link).expect(200)["tags"] for link in links] == [["new"], ["new"], ["old"]]


def test_the_edit_window_counts_down_and_its_end_loses_nothing_typed(tabs, server, member):
    member.api.shorten()
    page = tabs.blank(server, member)
    page.clock.install()
    page.goto(PAGE)
    page.get_by_role("button", name=re.compile(r"Change the destination \d+:\d\d")).click()
    page.get_by_label("Destination").fill("example.com/late")
    expect(page.get_by_text("left to change the destination")).to_be_visible()
    assert_sound(page)

    page.clock.fast_forward("11:00")
    expect(page.get_by_text("when its edit window closed")).to_be_visible()
    expect(page.get_by_label("Destination")).to_have_value("example.com/late")


def test_a_fixed_destination_gives_its_reason_and_who_may_can_unlock_it(tabs, site):
    server = site.serve("links.edit_window=1s")
    user = new_user(site.account(server, admin=True), editable=True)
    link = user.api.shorten()
    wait_until(link["editable_until"])
    page = tabs.open(server, PAGE, user)
    page.get_by_role("button", name="Why is the destination fixed?").click()
    expect(page.get_by_text("nobody can swap a link")).to_be_visible()
    page.get_by_role("button", name="Make it editable").click()
    page.get_by_label("Destination").fill("example.com/new")
    page.keyboard.press("Enter")
    expect(rows(page)).to_contain_text("example.com/new")
    assert user.api.destination(link) == "https://example.com/new"


def test_a_link_is_edited_by_keyboard_alone_and_the_focus_comes_back(tabs, server, member):
    link = member.api.shorten()
    page = tabs.open(server, PAGE, member)
    menu = page.get_by_role("button", name="Actions for")
    expect(menu).to_be_visible()
    eventually(lambda: page.keyboard.press("Tab") or menu.evaluate("(button) => button === document.activeElement"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("menuitem", name="Analytics")).to_be_focused()
    assert_sound(page)
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog").get_by_label("Title")).to_be_focused()
    page.keyboard.type("Menu")

    mend = break_api(page, LINKS)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("busy")
    assert_sound(page)
    mend()
    page.keyboard.press("Enter")
    expect(menu).to_be_focused()
    assert member.api.get(link).expect(200)["title"] == "Menu"


def test_editing_details_keeps_what_was_changed_since_the_list_loaded(tabs, server, member):
    link = member.api.shorten()
    page = tabs.open(server, PAGE, member)
    choose(page, "Actions for", "Edit details")
    member.api.patch(link, tags=["theirs"]).expect(200)
    page.get_by_role("dialog").get_by_label("Title").fill("Mine")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_be_hidden()
    saved = member.api.get(link).expect(200)
    assert (saved["title"], saved["tags"]) == ("Mine", ["theirs"])

    choose(page, "Actions for", "Edit details")
    page.get_by_role("dialog").get_by_role("button", name="Save").click()
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_markup_and_very_long_texts_show_as_text_and_break_no_layout(tabs, server, member):
    tags = [MARKUP, "w" * 256, "x", "y"]
    member.api.shorten(
        f"https://example.com/#{MARKUP}{'w' * 999}", title=MARKUP, tags=tags, custom_alias=unique("w" * 50)
    )
    page = tabs.open(server, PAGE, member)
    expect(rows(page).get_by_text(MARKUP, exact=True)).to_have_count(2)
    rows(page).get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("button", name=f"Remove the filter {MARKUP}")).to_be_visible()
    page.get_by_label("Select all on this page").check()
    expect(page.locator("main img, main b")).to_have_count(0)
    assert_sound(page)


@pytest.mark.parametrize("kind", ["PNG", "SVG"])
def test_a_qr_code_is_styled_and_downloaded(tabs, server, member, kind):
    code = code_of(member.api.shorten())
    page = tabs.open(server, PAGE, member)
    choose(page, "Actions for", "QR code")
    page.get_by_label("Colour").fill("#eeeeee")
    expect(page.get_by_role("alert")).to_be_visible()
    page.get_by_label("Colour").fill("#102040")
    expect(page.get_by_role("img", name=f"QR code of {code}")).to_be_visible()
    page.get_by_label("Size").select_option("512")
    page.get_by_label(kind).check()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()

    assert download.value.suggested_filename == f"{code}-qr.{kind.lower()}"
    image = download.value.path().read_bytes()
    if kind == "PNG":
        assert struct.unpack(">II", image[16:24]) == (512, 512)
        assert_sound(page)
    else:
        assert b"#102040" in image
