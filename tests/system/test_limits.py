"""Rate limits. Each server trusts loopback as a proxy, so that a test can name its client's address."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.browser import KEYS, new_user, signed_in
from support.cases import URL
from support.client import LINKS
from support.waiting import eventually


def limited(site, *settings):
    return site.serve("limits.enabled=true", "server.trusted_proxies=loopback", *settings)


def from_address(address):
    return {"X-Forwarded-For": address}


def create_from(server, address):
    return server.anonymous.request("POST", LINKS, {"long_url": URL}, from_address(address))


def test_strangers_get_twenty_links_an_hour_and_are_told_when_to_return(site):
    server = limited(site)
    replies = [server.anonymous.post() for _ in range(21)]
    assert [reply.status for reply in replies] == [201] * 20 + [429]
    assert replies[0].headers["RateLimit-Policy"] == '"creates";q=20;w=3600'
    assert replies[0].headers["RateLimit"] == '"creates";r=19;t=3600'
    assert "Retry-After" not in replies[19].headers

    refusal = replies[20]
    assert refusal.problem == (429, "rate_limited")
    assert 3000 < int(refusal.headers["Retry-After"]) <= 3600
    assert refusal.headers["RateLimit"] == f'"creates";r=0;t={refusal.headers["Retry-After"]}'
    assert server.metric("atajo_rate_limited_total", limit="creates") == 1
    assert len(site.rows()) == 20
    assert server.anonymous.destination(replies[0].json) == URL
    site.account(server).shorten()


def test_an_address_is_ipv4_or_a_64_bit_prefix_of_ipv6(site):
    server = limited(site, "limits.anonymous_creates=1/1h")
    fresh = ("203.0.113.1", "203.0.113.2", "2001:db8:0:1::1", "2001:db8:0:2::1")
    assert {create_from(server, address).status for address in fresh} == {201}
    assert {create_from(server, address).status for address in ("::ffff:203.0.113.1", "2001:db8:0:1::2")} == {429}


def test_a_forwarding_header_from_anyone_else_gets_no_new_allowance(site):
    server = site.serve("limits.enabled=true", "limits.anonymous_creates=1/1h")
    assert [create_from(server, f"203.0.113.{host}").status for host in (1, 2)] == [201, 429]


def test_an_accounts_keys_share_its_limits_and_calls_have_their_own(site):
    server = limited(site, "limits.account_creates=3/1h")
    first, second = site.account(server, "team"), site.account(server, "team")
    assert [client.page().status for client in (first, second, first, second)] == [200, 200, 200, 429]
    assert [client.post().status for client in (first, second, first, second)] == [201, 201, 201, 429]
    site.account(server).shorten()


def test_a_key_that_uses_up_the_calls_can_still_be_revoked_by_its_owner(site):
    server = limited(site, "limits.account_creates=2/1h")
    owner = signed_in(server, new_user(site.account(server, admin=True)))
    key = owner.request("POST", KEYS, {"name": "runaway"}).expect(201)
    program = owner.using(key["key"])
    assert [program.page().status for _ in range(3)] == [200, 200, 429]
    assert [client.post().status for client in (program, owner, owner)] == [201, 201, 429]
    owner.request("DELETE", f"{KEYS}/{key['id']}").expect(204)


def test_a_batch_counts_as_its_links_and_one_that_can_never_fit_is_invalid(site):
    owner = site.account(limited(site, "limits.account_creates=5/1h"))
    link = {"long_url": URL}
    too_large = owner.post_batch([link] * 6)
    assert too_large.problem == (400, "batch_too_large")
    assert "Retry-After" not in too_large.headers
    owner.post_batch([link] * 3).expect(200)
    owner.post_batch([link] * 3).expect(429)
    owner.post_batch([link] * 2).expect(200)
    assert len(site.rows()) == 5


def test_a_mistake_or_a_retry_spends_nothing(site):
    client = limited(site, "limits.anonymous_creates=1/1h").anonymous
    client.post("not a url").expect(400)
    link = client.post(idempotency_key="once").expect(201)
    assert client.post(idempotency_key="once").expect(201) == link
    client.post(idempotency_key="twice").expect(429)


def test_concurrent_requests_get_exactly_the_allowance(site):
    client = limited(site).anonymous
    with ThreadPoolExecutor(16) as pool:
        assert sorted(pool.map(lambda _: client.post().status, range(60))) == [201] * 20 + [429] * 40


def test_the_allowance_comes_back(site):
    client = limited(site, "limits.anonymous_creates=2/1s").anonymous
    eventually(lambda: client.post().status == 429)
    eventually(lambda: client.post().status == 201)


def test_a_scanner_gets_no_more_lookups_yet_cached_links_redirect(site):
    site.import_file(f"short_code,long_url\ncached,{URL}\nuncached,{URL}\n")
    server = limited(site, "limits.unknown_codes=5/1h", "cache.warm=false")
    visit, scanner = server.anonymous.visit, from_address("203.0.113.9")
    assert visit("cached", scanner).status == 302
    assert [visit(f"guess{number}", scanner).status for number in range(7)] == [404] * 5 + [429] * 2

    refusal = visit("uncached", scanner)
    assert refusal.status == 429
    assert re.fullmatch(r'"unknown_codes";r=0;t=\d+', refusal.headers["RateLimit"])
    assert visit("cached", scanner).status == 302
    assert visit("uncached", from_address("203.0.113.10")).status == 302
    assert visit("guess", from_address("203.0.113.10")).status == 404


@pytest.mark.parametrize(
    ("proxies", "headers"),
    [
        ("", {}),
        ("", from_address("203.0.113.9")),
        ("loopback", from_address("10.1.2.3")),
        ("loopback,203.0.113.0/24", from_address("203.0.113.9")),
    ],
)
def test_an_address_that_may_be_a_proxys_is_never_taken_for_a_scanner(site, proxies, headers):
    client = limited(site, "limits.unknown_codes=2/1h", f"server.trusted_proxies={proxies}").anonymous
    assert {client.visit(f"guess{number}", headers).status for number in range(6)} == {404}


def test_one_setting_lifts_every_limit(site):
    server = limited(site, "limits.enabled=false", "limits.anonymous_creates=1/1h", "limits.unknown_codes=1/1h")
    for number in range(3):
        assert "RateLimit" not in (reply := create_from(server, "203.0.113.9")).headers
        assert reply.status == 201
        assert server.anonymous.visit(f"guess{number}", from_address("203.0.113.9")).status == 404
