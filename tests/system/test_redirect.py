"""GET /{code}, and the paths that are ours."""

import pytest

from support.cases import OTHER_URL, URL, unique
from support.waiting import eventually, from_now
from support.wire import Wire, head


def test_a_redirect_is_a_302_that_nothing_may_cache(anonymous):
    reply = anonymous.visit(anonymous.shorten())
    assert (reply.status, reply.headers["Location"]) == (302, URL)
    assert reply.headers["Cache-Control"] == "private, no-store"


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_link_redirects_with_its_own_status(anonymous, status):
    reply = anonymous.visit(anonymous.shorten(redirect_status=status))
    assert (reply.status, reply.headers["Location"]) == (status, URL)


def test_unknown_expired_and_deleted_codes_get_a_small_page(owner, anonymous):
    expired, deleted = owner.shorten(expires_at=from_now(1)), owner.shorten()
    owner.delete(deleted).expect(204)
    eventually(lambda: anonymous.destination(expired) is None)
    for link in (unique(), expired, deleted):
        reply = anonymous.visit(link)
        assert reply.status == 404
        assert reply.headers.get_content_type() == "text/html"
        assert len(reply.body) < 4096
        assert URL.encode() not in reply.body


@pytest.mark.parametrize("status", ["held", "blocked"])
def test_held_and_blocked_links_get_403(shared_site, anonymous, status):
    code = unique()
    assert shared_site.import_file(f"short_code,long_url,status\n{code},{URL},{status}\n").returncode == 0
    reply = anonymous.visit(code)
    assert (reply.status, reply.headers["Location"]) == (403, None)


@pytest.mark.parametrize("path", ["/<b>bold</b>", "/%3Cb%3Ebold", "/%", "/%ff%fe", "/%00", "//", "/" + "x" * 5000])
def test_a_path_that_is_no_code_is_a_404_that_does_not_echo_it(anonymous, path):
    reply = anonymous.request("GET", path)
    assert reply.status == 404
    assert b"<b>" not in reply.body


@pytest.mark.parametrize("exists", [True, False])
def test_head_answers_as_get_does_without_the_body(server, anonymous, exists):
    path = "/" + (anonymous.shorten()["short_code"] if exists else unique())
    with Wire(server.url) as wire:
        wire.send(head("HEAD", path) + head("GET", path))
        first, second = wire.reply(with_body=False), wire.reply()
    del first.headers["Date"], second.headers["Date"]
    assert (first.status, first.headers.items()) == (second.status, second.headers.items())


@pytest.mark.parametrize("tail", ["?", "?utm_source=mail&a=/b", "/", "/?a=1", *".,;:!)", ").", "...", "%29"])
def test_a_query_a_slash_or_a_sentences_punctuation_does_not_hide_a_link(anonymous, tail):
    code = anonymous.shorten()["short_code"]
    assert anonymous.request("GET", f"/{code}{tail}").headers["Location"] == URL


@pytest.mark.parametrize("tail", ["x", "-", "/more", ".html"])
def test_any_other_tail_is_another_code(anonymous, tail):
    assert anonymous.destination(anonymous.shorten()["short_code"] + tail) is None


def test_codes_are_case_sensitive(anonymous):
    alias = anonymous.shorten(custom_alias=unique())["short_code"]
    assert anonymous.destination(alias.upper()) is None


def test_fold_case_tries_lower_case_only_for_an_unknown_code(site):
    client = site.serve("links.fold_case=true").anonymous
    client.shorten(URL, custom_alias="año")
    client.shorten(OTHER_URL, custom_alias="Año")
    assert [client.destination(code) for code in ("AÑO", "aÑo.", "Año", "other")] == [URL, URL, OTHER_URL, None]


def test_a_code_works_at_once_though_it_was_just_unknown(anonymous):
    alias = unique()
    assert anonymous.destination(alias) is None
    anonymous.shorten(custom_alias=alias)
    assert anonymous.destination(alias) == URL


def test_any_host_serves_the_links(anonymous):
    path = "/" + anonymous.shorten()["short_code"]
    assert anonymous.request("GET", path, headers={"Host": "elsewhere.example"}).headers["Location"] == URL


def test_imported_codes_redirect_even_if_they_are_reserved_words(site):
    codes = ["api", "admin", "login", "metrics", "health"]
    assert site.import_file("short_code,long_url\n" + "".join(f"{code},{URL}\n" for code in codes)).returncode == 0
    client = site.serve().anonymous
    assert [client.destination(code) for code in codes] == [URL] * len(codes)


def test_each_redirect_is_counted_by_its_outcome(server, anonymous):
    link = anonymous.shorten()
    before = server.metric("atajo_redirects_total")
    for code in (link, link, unique()):
        anonymous.visit(code)
    eventually(lambda: server.metric("atajo_redirects_total") == before + 3)
    assert sum(value > 0 for _, value in server.series("atajo_redirects_total")) >= 2
