"""Google Safe Browsing and Web Risk, against a fake of each."""

import itertools

import pytest

from support.cases import unique
from support.google import KEY, Google
from support.waiting import eventually

ADVISORIES = {
    "safe_browsing": "https://developers.google.com/safe-browsing/v4/advisory",
    "web_risk": "https://cloud.google.com/web-risk/docs/advisory",
}


@pytest.fixture
def google():
    with Google() as google:
        yield google


def listed_url(google, **details):
    host = f"{unique().lower()}.example"
    google.add(f"{host}/", **details)
    return f"https://{host}/sign-in?next=1"


def refusal(attempt):
    """On a busy machine even a working service can miss the budget, and then the link is let through."""
    return eventually(lambda: (reply := attempt()).status == 403 and reply.json)


def assert_blocked_in_time(client, link, service="safe_browsing"):
    page = eventually(lambda: (reply := client.visit(link)).status == 403 and reply.body.decode())
    assert f'<a href="{ADVISORIES[service]}">Advisory provided by Google</a>' in page
    assert "Suspected" in page


@pytest.mark.parametrize(
    ("service", "protobuf"), [("safe_browsing", False), ("safe_browsing", True), ("web_risk", False)]
)
def test_a_listed_destination_is_refused_at_creation_in_a_batch_and_in_an_edit(site, google, service, protobuf):
    google.protobuf = protobuf
    owner = site.account(site.serve(*google.settings(service)))
    url = listed_url(google)
    assert f"Advisory provided by Google: {ADVISORIES[service]}" in refusal(lambda: owner.post(url))["detail"]
    assert [result["status"] for result in owner.shorten_all(["https://a.example/", url])] == [201, 403]
    assert owner.patch(owner.shorten(), long_url=url).status == 403


@pytest.mark.parametrize("protobuf", [False, True])
def test_a_listing_covers_every_spelling_below_it_unless_it_is_not_to_be_enforced(site, google, protobuf):
    google.protobuf = protobuf
    google.add("bad.example/kit/", "MALWARE")
    client = site.serve(*google.settings()).anonymous
    for url in ("https://BAD.example./kit/", "http://a.b.bad。example:8080//x/../%6Bit/a.exe?b#c"):
        assert "malware" in refusal(lambda url=url: client.post(url))["detail"]
    unenforced = [listed_url(google, attributes=(attribute,)) for attribute in ("CANARY", "FRAME_ONLY")]
    for url in ("https://bad.example/kit", "https://not-bad.example/kit/", *unenforced):
        client.shorten(url)
    assert not any("example" in request for request in google.requests)


def test_answers_are_cached_and_connections_reused(site, google):
    server = site.serve(*google.settings())
    for number in range(20):
        server.anonymous.shorten(f"https://{number}.example/")
        eventually(lambda number=number: server.metric("atajo_reputation_cached_answers") == number + 1)
    assert google.connections < 10
    google.fault = 500
    unknown = server.metric("atajo_reputation_urls_total", standing="unknown")
    server.anonymous.shorten("https://7.example/")
    assert server.metric("atajo_reputation_urls_total", standing="unknown") == unknown


def test_whatever_goes_wrong_the_link_is_made_and_checked_later(site, google):
    server = site.serve(*google.settings())
    links = []
    for google.fault in (429, 500, "drop", "garbage", "flood", "redirect", "hang"):
        links.append(server.anonymous.shorten(listed_url(google)))
        assert server.anonymous.destination(links[-1]) == links[-1]["long_url"]
    harmless = server.anonymous.shorten()
    google.fault = None
    for link in links:
        assert_blocked_in_time(server.anonymous, link)
    assert server.anonymous.destination(harmless) == harmless["long_url"]
    assert "/elsewhere" not in google.requests
    assert "safe_browsing is failing" in server.log
    assert KEY[:8] not in server.log + server.ops("/metrics")


@pytest.mark.parametrize("service", ADVISORIES)
def test_a_check_that_is_owed_survives_a_crash(site, google, service):
    google.fault = "hang"
    first = site.serve(*google.settings(service))
    link = first.anonymous.shorten(listed_url(google))
    first.kill()
    google.fault = None
    assert_blocked_in_time(site.serve(*google.settings(service)).anonymous, link, service)


def test_creations_stop_waiting_for_a_hung_service_until_it_answers_again(site, google):
    google.fault = "hang"
    server = site.serve(*google.settings())
    urls = (f"https://{number}.example/" for number in itertools.count())
    eventually(
        lambda: (
            server.anonymous.shorten_all([next(urls)])
            and server.metric("atajo_reputation_unanswered_total", reason="skipped")
        )
    )
    google.fault = None
    refusal(lambda: server.anonymous.post(listed_url(google)))


def test_a_wrong_key_is_explained_in_the_log_but_not_repeated(site, google):
    server = site.serve(*google.settings(key="wrong-secret"))
    server.anonymous.shorten(listed_url(google))
    eventually(lambda: "Check the key" in server.log)
    assert "wrong-secret" not in server.log


def test_without_a_key_nothing_is_asked(site, google):
    site.serve(*google.settings(key="")).anonymous.shorten(listed_url(google))
    assert google.requests == []


def test_settings_that_cannot_work_stop_the_start_without_showing_a_key(site, google):
    for settings in (
        (*google.settings(), *google.settings("web_risk")),
        (f"abuse.safe_browsing_url={google.url}/?key={KEY}",),
    ):
        flags = [word for setting in (*settings, "server.ops_listen=off") for word in ("--set", setting)]
        done = site.run("serve", "--listen", "127.0.0.1:0", *flags)
        assert done.returncode != 0
        assert "abuse.safe_browsing_" in done.stderr
        assert KEY[:8] not in done.stderr
