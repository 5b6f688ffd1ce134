"""Which URLs are taken, and the form in which visitors get them."""

import ada_url
import pytest

from support.cases import URL, cases, data_set, json_lines
from support.wire import destinations

# Unicode 15.1 and 16 changed how hosts map these characters, and Debian 12's ICU has Unicode 15.0.
NEWER_UNICODE = set("\u04c0\u1e9e\u206b\U0002f868")


def outcomes(client, urls):
    """Shortens each URL and follows it. Returns where it leads, or None if it was refused as invalid."""
    results = client.shorten_all(urls)
    assert {result["error"]["code"] for result in results if "error" in result} <= {"invalid_url"}
    links = [result["link"] for result in results if "link" in result]
    assert destinations(client.url, [link["short_code"] for link in links]) == [link["long_url"] for link in links]
    return {url: result.get("link", {}).get("long_url") for url, result in zip(urls, results, strict=True)}


@pytest.mark.parametrize("case", cases("destinations.jsonl"), ids=lambda case: case["why"])
def test_a_url_is_read_as_an_address_bar_reads_it(anonymous, case):
    body = anonymous.post(case["input"]).expect(case.get("status", 201))
    if "location" in case:
        assert body["long_url"] == anonymous.destination(body) == case["location"]
    else:
        assert (body["code"], body["field"]) == ("invalid_url", "long_url")


@pytest.mark.parametrize(
    ("caller", "refused"),
    [("owner", {"credentials"}), ("anonymous", {"credentials", "single-label", "non-public-ip"})],
    ids=["owner", "anonymous"],
)
def test_the_url_standards_own_cases_hold(site, caller, refused):
    rows = json_lines(data_set("urls-whatwg.jsonl"))
    expected = {row["input"]: None if refused & set(row.get("traits", [])) else row.get("href") for row in rows}
    # Some of the hosts are odd enough to be held.
    server = site.serve("abuse.classifier=flag")
    got = outcomes(site.account(server) if caller == "owner" else server.anonymous, list(expected))
    wrong = {url: got[url] for url in expected if got[url] != expected[url] and not NEWER_UNICODE & set(url)}
    assert wrong == {}


def test_real_urls_arrive_as_another_whatwg_parser_writes_them(owner):
    urls = data_set("urls-real.txt").read_text(encoding="utf-8").splitlines()
    got = outcomes(owner, urls)
    assert {url: got[url] for url in urls if got[url] != ada_url.URL(url).href} == {}


@pytest.mark.parametrize("typed", ["example.com:8080/a", "www.example.com/?next=http://a.example/"])
def test_a_colon_does_not_make_a_scheme(anonymous, typed):
    assert anonymous.shorten(typed)["long_url"] == f"https://{typed}"


def test_a_url_may_have_8192_bytes(anonymous):
    longest = URL.ljust(8192, "x")
    assert anonymous.destination(anonymous.shorten(longest)) == longest
    assert anonymous.post(longest + "x").problem == (400, "invalid_url")
    assert anonymous.post(URL + "é" * 2000).problem == (400, "invalid_url")


def test_only_an_account_may_link_to_a_private_host(owner, anonymous):
    hosts = ["localhost", "localhost.", "a.localhost", "intranet", "printer.local", "db.internal", "DB.INTERNAL."]
    hosts += ["127.0.0.1", "0x7f.1", "2130706433", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.0.1"]
    hosts += ["[::1]", "[fd00::1]", "[fe80::1]", "[::ffff:10.1.2.3]"]
    urls = [f"http://{host}/" for host in hosts]
    assert outcomes(anonymous, urls) == dict.fromkeys(urls)
    assert outcomes(owner, urls) == {url: ada_url.URL(url).href for url in urls}


def test_an_edit_is_held_to_the_same_rules(anonymous):
    link = anonymous.shorten()
    holder = anonymous.using(link["manage_token"])
    for url in ("http://10.1.2.3/", "javascript:void(0)", "https://a@example.com/", link["short_url"]):
        assert holder.patch(link, long_url=url).problem == (400, "invalid_url")
    assert anonymous.destination(link) == URL


def test_our_own_short_links_are_refused_however_they_are_spelt(site):
    owner = site.account(site.serve("server.public_url=https://s.example"))
    link = owner.shorten(custom_alias="abc")
    assert link["short_url"] == "https://s.example/abc"
    ours = ["https://s.example/abc", "s.example/abc", "http://S.EXAMPLE/abc?x", "https://s.example.:443/not-yet"]
    assert outcomes(owner, ours) == dict.fromkeys(ours)
    owner.shorten("https://docs.s.example/abc")


def test_an_operator_can_allow_more_schemes(site, owner):
    urls = ["mailto:team@example.com", "myapp://open/item?id=7"]
    assert outcomes(owner, [*urls, "ftp://example.com/"]) == dict.fromkeys([*urls, "ftp://example.com/"])
    allowed = site.account(site.serve("links.schemes=mailto,myapp"))
    assert outcomes(allowed, [*urls, URL, "tel:+1555"]) == {url: url for url in [*urls, URL]} | {"tel:+1555": None}
