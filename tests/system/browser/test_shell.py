"""What holds for the whole dashboard: its weight, languages and themes, and how it starts."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Error, expect

from browser.tabs import MARKUP, NARROW, assert_sound, break_api, choose, overflow, violations
from support.waiting import eventually


@pytest.mark.parametrize("path", ["/", "/-/app/links"])
def test_the_first_load_is_at_most_100_kib_even_without_brotli(tabs, server, anonymous, member, path):
    page = tabs.blank(server, member)
    asked = {"/favicon.ico"}
    page.on("request", lambda request: asked.add(urlsplit(request.url).path))
    page.goto(path)
    expect(page.get_by_role("heading", level=1)).to_be_visible()
    page.evaluate("document.fonts.ready.then(() => true)")
    files = [file for file in asked if not file.startswith("/api/")]
    sizes = {file: len(anonymous.request("GET", file, headers={"Accept-Encoding": "gzip"}).body) for file in files}
    assert {file.rpartition(".")[2] for file in files} >= {"js", "css", "woff2"}
    assert sum(sizes.values()) <= 100 << 10, sizes


def test_the_browsers_preference_brings_spanish_texts_errors_and_dates(tabs, server, member):
    member.api.shorten(expires_at="2099-03-01T12:00:00Z")
    page = tabs.open(server, user=member, locale="es-ES", viewport=NARROW)
    page.get_by_label("Enlace largo").fill("ftp://example.com/")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Enlace largo")).to_have_accessible_description(re.compile("no se puede acortar"))
    expect(page.locator("html")).to_have_attribute("lang", "es")
    expect(page.get_by_title("1 mar 2099, 12:00")).to_contain_text("Caduca dentro de")
    assert overflow(page) <= 0
    page.get_by_role("link", name="Enlaces", exact=True).click()
    page.get_by_label("Seleccionar todos").check()
    assert overflow(page) <= 0
    choose(page, member.name, "Ajustes")
    expect(page.get_by_text("Sin límite mensual")).to_be_visible()
    assert overflow(page) <= 0


def test_a_chosen_language_and_theme_beat_the_browsers_and_are_remembered(tabs, server):
    page = tabs.open(server, locale="fr-FR", color_scheme="light")
    page.get_by_label("Long link").fill("example.com/kept")
    choose(page, "Theme", "Dark")
    choose(page, "Language", "Español")
    expect(page.get_by_label("Enlace largo")).to_have_value("example.com/kept")
    page.reload()
    expect(page).to_have_title("Acortar un enlace · Atajo")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_a_service_that_cannot_answer_and_an_unknown_page_each_say_so(tabs, server):
    page = tabs.blank(server)
    mend = break_api(page, "/api/v1/service")
    page.goto("/-/app/nowhere")
    expect(page.get_by_role("alert")).to_contain_text("The service is busy")
    assert_sound(page)
    mend()
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("heading", name="There is no such page")).to_be_visible()
    assert_sound(page)


def test_it_works_where_a_proxy_serves_it_under_a_path(tabs, server):
    outside = []

    def proxy(route):
        url = route.request.url
        if not url.startswith(f"{server.url}/go/"):
            outside.append(url)
        route.fulfill(response=route.fetch(url=url.replace("/go/", "/", 1)))

    page = tabs.blank(server)
    page.route(f"{server.url}/**", proxy)
    page.goto("/go/-/app/links")
    page.get_by_role("link", name="Atajo").click()
    page.get_by_label("Long link").fill("example.com/a")
    page.keyboard.press("Enter")
    expect(page.get_by_role("img", name="QR code of")).to_be_visible()
    page.unroute_all(behavior="ignoreErrors")
    assert (page.url, outside) == (f"{server.url}/go/", [])


def test_the_policy_refuses_inline_styles_and_markup_and_the_checks_notice_faults(tabs, server):
    page = tabs.open(server)
    expect(page.get_by_label("Long link")).to_be_visible()
    page.evaluate("""() => {
        const image = document.querySelector("main").appendChild(new Image(9000, 9));
        image.setAttribute("style", "color: red");
    }""")
    assert [fault.partition(":")[0] for fault in violations(page)] == ["image-alt"]
    assert overflow(page) > 0
    assert "Content Security Policy" in tabs.faults.pop()
    with pytest.raises(Error, match="Trusted"):
        page.evaluate("(markup) => { document.body.innerHTML = markup }", MARKUP)
    eventually(lambda: page.title() and tabs.faults)
    tabs.faults.clear()


def test_without_javascript_the_page_shows_how_to_use_the_api(tabs, server):
    page = tabs.open(server, java_script_enabled=False)
    expect(page.locator("pre")).to_be_visible()
    assert f"{server.url}/api/v1/links" in page.locator("pre").inner_text()
