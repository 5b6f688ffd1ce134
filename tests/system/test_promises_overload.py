"""Overload is shed: memory stays bounded, and service recovers when the load ends."""

import contextlib
import select
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.cases import URL
from support.client import DISCONNECTED
from support.waiting import eventually
from support.wire import Wire, destinations, head

LONG_URL = URL.ljust(8000, "x")


def serve_for_measuring(site, *settings):
    server = site.serve(*settings, flags=["--threads", 2])
    if server.sanitized():
        pytest.skip("a sanitizer's own memory hides the program's")
    return server


def test_a_full_queue_refuses_calls_and_leaves_redirects_alone(site):
    site.import_file(f"short_code,long_url\nuncached,{URL}\n")
    server = site.serve("server.api_threads=2", "server.api_queue=4", "cache.warm=false")
    owner = site.account(server)
    cached = owner.shorten()
    with ThreadPoolExecutor(30) as pool, site.writers_stalled():
        calls = [pool.submit(owner.post) for _ in range(30)]
        eventually(lambda: sum(call.done() for call in calls) >= 24)
        assert owner.destination(cached) == owner.destination("uncached") == URL
        owner.request("GET", "/-/healthy").expect(200)

    # The calls that had a place went through, so the others were refused for want of one and didn't time out.
    statuses = [call.result().status for call in calls]
    assert set(statuses) == {201, 503}
    assert statuses.count(201) <= 6
    owner.shorten()
    assert len(site.rows()) == statuses.count(201) + 3


def test_connections_are_capped_and_served_again_when_the_crowd_leaves(site):
    server = site.serve("server.max_connections=20", flags=["--threads", 2])

    def descriptors():
        return len(list(Path(f"/proc/{server.process.pid}/fd").iterdir()))

    def healthy():
        with contextlib.suppress(*DISCONNECTED), Wire(server.url) as wire:
            return wire.ask(head("GET", "/-/healthy")).status == 200

    before = descriptors()
    with contextlib.ExitStack() as stack:
        crowd = [stack.enter_context(Wire(server.url)) for _ in range(200)]
        for wire in crowd:
            wire.send(head("GET", "/-/healthy"))
        for wire in crowd:
            with contextlib.suppress(ConnectionError):
                assert wire.reply().status in (200, 503)
        assert descriptors() <= before + 30
    eventually(healthy)


def test_a_client_that_never_reads_cannot_make_replies_pile_up(site):
    server = serve_for_measuring(site)
    link = server.anonymous.shorten(LONG_URL)
    requests = head("GET", "/" + link["short_code"]) * 1000
    before = server.memory()
    with Wire(server.url) as wire:
        # Each send is worth 8 MB of replies. The server must stop reading long before the last.
        for _ in range(1000):
            if not select.select([], [wire.socket], [], 0.5)[1]:
                break
            wire.send(requests)
            assert server.memory() - before < 16 << 20
        assert server.memory() - before < 16 << 20
        assert server.anonymous.destination(link) == LONG_URL
        assert [wire.reply().status for _ in range(1000)] == [302] * 1000


def test_the_cache_keeps_to_its_memory_and_every_link_still_redirects(site):
    codes = [f"code{number}" for number in range(12_000)]
    url = URL.ljust(3000, "x")
    assert site.import_file("short_code,long_url\n" + "".join(f"{code},{url}\n" for code in codes)).returncode == 0
    # A worker would scan these links meanwhile, and its pages would be taken for the cache's.
    server = serve_for_measuring(site, "cache.memory=1MiB", "cache.warm=false", "server.roles=redirect")
    # The first third fills the store's own buffers. The rest would add 24 MB to an unbounded cache.
    assert set(destinations(server.url, codes[:4000])) == {url}
    before = server.memory()
    assert set(destinations(server.url, codes[4000:])) == {url}
    assert server.memory() - before < 12 << 20
