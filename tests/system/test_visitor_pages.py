"""What a visitor's browser is shown: notices, previews and the report form."""

import base64
import hashlib
import html
import re
from urllib.parse import quote, urlencode, urljoin

import pytest

from support.cases import URL, unique
from support.waiting import eventually, from_now

SPANISH = {"Accept-Language": "es-MX,es;q=0.9,en;q=0.8"}
MARKUP = "\"'></textarea><i>&amp;"


def text_of(reply):
    return reply.body.decode()


def title_of(reply):
    return html.unescape(re.search(r"<h1>(.*)</h1>", text_of(reply))[1])


def links_in(reply):
    return [html.unescape(href) for href in re.findall(r'<a [^>]*href="([^"]*)"', text_of(reply))]


def preview(client, link, tail="+"):
    return client.request("GET", "/" + quote(link["short_code"]) + tail)


def imported(site, status, url=URL):
    code = unique()
    assert site.import_file(f"short_code,long_url,status\n{code},{url},{status}\n").returncode == 0
    return {"short_code": code}


def send_report(client, headers=None, **fields):
    headers = {"Content-Type": "application/x-www-form-urlencoded"} | (headers or {})
    return client.request("POST", "/-/report", urlencode(fields).encode(), headers)


def reports_of(admin, link):
    reports = admin.request("GET", "/api/v1/admin/reports?limit=100").expect(200)["reports"]
    return [(it["category"], it["comment"]) for it in reports if it["short_code"] == link["short_code"]]


def test_every_page_comes_in_two_languages_under_a_policy_that_allows_only_its_own_style(shared_site, anonymous):
    codes = [imported(shared_site, status)["short_code"] for status in ("held", "blocked")]
    paths = [unique(), *codes, anonymous.shorten()["short_code"] + "+", "-/report", "-/report?sent"]
    titles = set()
    for path in paths:
        for language, headers in (("en", None), ("es", SPANISH)):
            reply = anonymous.request("GET", "/" + path, headers=headers)
            page, policy = text_of(reply), reply.headers["Content-Security-Policy"]
            (style,) = re.findall(r"<style>(.*?)</style>", page)
            assert f"style-src 'sha256-{base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()}';" in policy
            assert "default-src 'none'" in policy
            assert "frame-ancestors 'none'" in policy
            assert not re.search(r"<script| style=", page)
            assert f'<html lang="{language}">' in page
            assert reply.headers["Vary"] == "Accept-Language"
            titles.add(title_of(reply))
    assert len(titles) == 2 * len(paths)


@pytest.mark.parametrize(
    ("accepted", "language"),
    [
        ("es", "es"),
        ("ES-419", "es"),
        ("ca, es ; q=0.8, en;q=0.75", "es"),
        ("en;q=0.1,es", "es"),
        ("en-GB,es", "en"),
        ("es;q=0", "en"),
        ("est,fr,*", "en"),
        (",;=,es;q=x", "en"),
    ],
)
def test_the_language_is_the_one_of_ours_that_the_browser_ranks_highest(anonymous, accepted, language):
    assert anonymous.visit(unique(), {"Accept-Language": accepted}).headers["Content-Language"] == language


@pytest.mark.parametrize("tail", ["+", "%2B", "%2b", "+/", "+).", "+?a=b"])
def test_a_plus_shows_where_a_link_leads_without_going(anonymous, tail):
    reply = preview(anonymous, anonymous.shorten(), tail)
    assert (reply.status, reply.headers["Location"]) == (200, None)
    assert URL in html.unescape(text_of(reply))


def test_a_preview_is_not_a_click_and_going_on_is(owner, anonymous):
    link = owner.shorten(custom_alias=f"{unique()}/año/🎉")
    go_on, report = (urljoin(f"/{quote(link['short_code'])}+", href) for href in links_in(preview(anonymous, link)))
    assert f'value="{link["short_code"]}"' in text_of(anonymous.request("GET", report))
    assert anonymous.request("GET", go_on + "?qr").headers["Location"] == URL
    assert eventually(lambda: owner.analytics(link).expect(200)["total_clicks"]) == 1


@pytest.mark.parametrize(
    ("host", "headline", "warns"),
    [
        ("bank.example.sign-in.example.com", "bank.example.sign-in.<b>example.com</b>", False),
        ("a.example.co.uk.", "a.<b>example.co.uk</b>", False),
        ("[2001:db8::1]:8443", "<b>[2001:db8::1]</b>", False),
        ("más.año.example", "más.<b>año.example</b>", False),
        ("日本語テスト.example", "<b>日本語テスト.example</b>", False),
        ("p\u0430ypal.example", "<b>xn--pypal-4ve.example</b>", True),
        ("\u0441\u043e\u0440\u0443.example", "<b>xn--n1aebk.example</b>", True),
        ("p\u1ea1y.example", "<b>xn--py-f5s.example</b>", True),
    ],
)
def test_a_preview_stresses_the_domain_and_shows_a_look_alike_in_punycode(owner, host, headline, warns):
    page = text_of(preview(owner, owner.shorten(f"https://{host}/")))
    assert f'<p class="host">{headline}</p>' in page
    assert ("note warning" in page) == warns


def test_markup_in_a_destination_stays_text(owner):
    link = owner.shorten("http://a'b\"c.example/'&amp;?&lt;i&gt;")
    page = text_of(preview(owner, link))
    assert link["long_url"] not in page
    assert link["long_url"] in html.unescape(page)
    assert "isn't encrypted" in page


def test_unknown_expired_and_deleted_links_have_no_preview(owner, anonymous):
    expired, deleted = owner.shorten(expires_at=from_now(1)), owner.shorten()
    owner.delete(deleted).expect(204)
    eventually(lambda: preview(anonymous, expired).status == 404)
    for link in ({"short_code": unique()}, {"short_code": ""}, deleted):
        assert preview(anonymous, link).status == 404


@pytest.mark.parametrize(
    ("status", "title"), [("held", "This link is under review"), ("blocked", "This link is blocked")]
)
def test_a_warning_hides_the_destination_and_credits_nobody_else(shared_site, anonymous, status, title):
    link = imported(shared_site, status, "https://hidden.example/")
    for reply in (anonymous.visit(link), preview(anonymous, link)):
        assert (reply.status, title_of(reply)) == (403, title)
        assert not re.search("hidden.example|Google", text_of(reply))


@pytest.mark.parametrize("pasted", ["{code}", " {url} ", "{url}+", "{url}?utm_source=a", "{bare}).", "<{url}>"])
def test_the_form_takes_a_link_as_people_paste_it(anonymous, admin, pasted):
    link = anonymous.shorten()
    text = pasted.format(code=link["short_code"], url=link["short_url"], bare=link["short_url"].partition("://")[2])
    reply = send_report(anonymous, link=text, category="phishing", comment="Pide mi\r\ncontraseña + PIN")
    assert reply.status == 303
    assert title_of(anonymous.request("GET", urljoin("/-/report", reply.headers["Location"]))).startswith("Thank you")
    assert reports_of(admin, link) == [("phishing", "Pide mi\ncontraseña + PIN")]


@pytest.mark.parametrize(
    ("wrong", "status", "field"),
    [({"link": MARKUP}, 404, "link"), ({"link": " "}, 400, "link"), ({"comment": MARKUP + "é" * 1000}, 400, "comment")],
)
def test_a_refused_report_keeps_what_was_typed_and_marks_the_field(anonymous, admin, wrong, status, field):
    link = anonymous.shorten()
    typed = {"link": link["short_url"], "category": "spam", "comment": "\n" + MARKUP} | wrong
    reply = send_report(anonymous, **typed)
    page = text_of(reply)
    assert reply.status == status
    assert "<i>" not in page
    assert html.unescape(re.search(r'name="link" value="([^"]*)"', page)[1]) == typed["link"]
    assert html.unescape(re.search(r"<textarea[^>]*>\n([^<]*)</textarea>", page)[1]) == typed["comment"]
    assert re.findall(r'value="(\w+)"[^>]* checked', page) == ["spam"]
    assert re.findall(r'name="(\w+)"[^>]* aria-invalid', page) == [field]
    assert reports_of(admin, link) == []


def test_a_form_that_is_not_text_is_refused_with_the_form(anonymous):
    reply = anonymous.request("POST", "/-/report", b"link=%ff")
    assert (reply.status, title_of(reply)) == (400, "Report a link")
    assert anonymous.request("GET", "/-/report?link=%ff").status == 200


def test_another_site_can_fill_in_the_form_but_not_send_it(anonymous, admin):
    link = anonymous.shorten()
    reply = send_report(anonymous, {"Sec-Fetch-Site": "cross-site"}, link=link["short_code"])
    assert reply.status == 403
    assert link["short_code"] in text_of(reply)
    assert reports_of(admin, link) == []


def test_a_report_past_the_limit_is_kept_in_the_form_for_later(site):
    client = site.serve("limits.enabled=true", "limits.reports=1/1h").anonymous
    code = client.shorten()["short_code"]
    assert send_report(client, link=code).status == 303
    reply = send_report(client, SPANISH, link=code, comment="otra vez")
    assert reply.status == 429
    assert int(reply.headers["Retry-After"]) > 0
    assert re.search("demasiadas denuncias.*otra vez", text_of(reply), re.DOTALL)
