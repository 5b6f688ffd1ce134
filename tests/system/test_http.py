"""HTTP from end to end. The protocol's corners are in the unit tests."""

import json
import socket

import pytest

from support.cases import OTHER_URL, URL, unique
from support.client import BATCH, LINKS
from support.wire import Wire, head

BODY = json.dumps({"long_url": URL}).encode()


@pytest.fixture
def wire(server):
    with Wire(server.url) as wire:
        yield wire


def test_pipelined_requests_are_answered_in_order_across_both_lanes(wire, anonymous):
    cached = head("GET", "/" + anonymous.shorten(OTHER_URL)["short_code"])
    create = head("POST", LINKS, f"Content-Length: {len(BODY)}") + BODY
    wire.send((create + cached + head("GET", f"/{unique()}") + cached) * 5)
    assert [wire.reply().status for _ in range(20)] == [201, 302, 404, 302] * 5


def test_a_chunked_body_may_follow_100_continue(wire):
    assert wire.ask(head("POST", LINKS, "Transfer-Encoding: chunked", "Expect: 100-continue")).status == 100
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in (BODY[:9], BODY[9:], b""))
    assert wire.ask(chunks).expect(201)["long_url"] == URL


def test_http_1_0_needs_no_host_and_is_closed_after_its_reply(wire, anonymous):
    code = anonymous.shorten()["short_code"]
    assert wire.ask(f"GET /{code} HTTP/1.0\r\n\r\n".encode()).headers["Location"] == URL
    assert wire.rest() == b""


def test_what_is_not_http_gets_400_and_is_closed(wire):
    assert wire.ask(b"hello there\r\n\r\n").status == 400
    assert wire.rest() == b""


@pytest.mark.parametrize(("padding", "status"), [(31 << 10, 200), (32 << 10, 431)])
def test_a_head_may_have_32_kib(wire, padding, status):
    assert wire.ask(head("GET", "/-/healthy", "Cookie: " + "x" * padding)).status == status


@pytest.mark.parametrize(
    ("path", "body", "limit", "status"), [(LINKS, BODY, 1 << 20, 201), (BATCH, b'{"links":[%s]}' % BODY, 16 << 20, 200)]
)
def test_a_body_past_its_routes_limit_is_refused_before_it_is_sent(wire, anonymous, path, body, limit, status):
    anonymous.request("POST", path, body.ljust(limit)).expect(status)
    assert wire.ask(head("POST", path, f"Content-Length: {limit + 1}")).expect(413)["status"] == 413


def test_it_serves_over_ipv6(site):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback address")
    client = site.serve(listen="[::1]:0").anonymous
    link = client.shorten()
    assert link["short_url"].startswith("http://[::1]:")
    assert client.destination(link) == URL
