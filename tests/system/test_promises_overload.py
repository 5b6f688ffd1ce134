"""Overload is shed: memory stays bounded, and service recovers when the load ends."""

import contextlib
import json
import re
import resource
import select
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from support.browser import Browser, new_user, signed_in
from support.cases import URL
from support.clicks import counted
from support.client import BATCH, DISCONNECTED, LINKS, code_of
from support.waiting import at_once, eventually
from support.wire import Wire, destinations, head

LONG_URL = URL.ljust(8000, "x")
SHED = "atajo_http_connections_shed_total"
# These tests are of answers, and the machine that makes the load may be slow.
PATIENT = "server.api_timeout=30s"


def serve_for_measuring(site, *settings):
    server = site.serve(*settings, flags=["--threads", 2])
    if server.sanitized():
        pytest.skip("a sanitizer's own memory hides the program's")
    return server


def peak_memory(server):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) << 10


def descriptors(server):
    return len(list(Path(f"/proc/{server.process.pid}/fd").iterdir()))


@contextlib.contextmanager
def open_files_limited(process_id, most):
    """The process with the id 0 is this one."""
    before = resource.prlimit(process_id, resource.RLIMIT_NOFILE)
    if most > before[1]:
        pytest.skip(f"needs the right to open {most} files")
    resource.prlimit(process_id, resource.RLIMIT_NOFILE, (most, before[1]))
    try:
        yield
    finally:
        resource.prlimit(process_id, resource.RLIMIT_NOFILE, before)


@contextlib.contextmanager
def crowd(server, messages):
    """A connection for each message, which sends it and then does nothing. Yields them."""
    address, members = urlsplit(server.url), []
    with contextlib.ExitStack() as stack:
        for message in messages:
            member = stack.enter_context(socket.create_connection((address.hostname, address.port), timeout=30))
            members.append(member)
            with contextlib.suppress(ConnectionError):
                member.sendall(message)
        # Connections are accepted in order, so this one comes after them all.
        with Wire(server.url) as last:
            last.ask(head("GET", "/-/healthy")).expect(200)
        yield members


@contextlib.contextmanager
def dribbling(members):
    """A thread sends a byte on each connection, round after round. Yields a function that counts the rounds done."""
    stop, rounds = threading.Event(), 0

    def dribble():
        nonlocal rounds
        while not stop.is_set():
            for member in members:
                # The server may have shed it.
                with contextlib.suppress(ConnectionError):
                    member.send(b"x")
            rounds += 1
            stop.wait(0.05)

    def rounds_done():
        if thread.done():
            thread.result()
        return rounds

    with ThreadPoolExecutor(1) as pool:
        thread = pool.submit(dribble)
        try:
            yield rounds_done
        finally:
            stop.set()
    thread.result()


def assert_serves_a_newcomer(owner):
    """On a new connection, a link is made, followed and counted."""
    newcomer = owner.using(owner.key)
    link = newcomer.shorten()
    assert newcomer.destination(link) == URL
    counted(newcomer, link, 1)


def test_ten_seconds_of_the_usual_traffic_at_once_are_served_and_counted(site):
    server = site.serve(PATIENT, flags=["--threads", 2])
    owner = site.account(server)
    link = owner.shorten()
    body = json.dumps({"long_url": URL}).encode()
    # The service is sized for 580 visits and 46 new links a second.
    create = head("POST", LINKS, f"X-API-Key: {owner.key}", f"Content-Length: {len(body)}") + body
    visits = head("GET", "/" + code_of(link)) * 13
    before = peak_memory(server)
    with contextlib.ExitStack() as stack:
        wires = [stack.enter_context(Wire(server.url)) for _ in range(460)]
        for wire in wires:
            wire.send(create + visits)
        for wire in wires:
            assert [wire.reply().status for _ in range(14)] == [201] + [302] * 13
    counted(owner, link, 460 * 13)
    assert len(site.rows()) == 461
    assert server.sanitized() or peak_memory(server) - before < 64 << 20


def test_ten_thousand_idle_or_dribbling_connections_keep_nobody_out_and_take_little_memory(site):
    server = serve_for_measuring(site, PATIENT)
    owner = site.account(server)
    padding = "Cookie: " + "x" * 30_000
    idle = head("GET", "/-/healthy")
    half_a_head = head("GET", "/-/healthy", padding)[:-4]
    half_a_body = head("POST", LINKS, padding, "Content-Length: 16000") + b" " * 15_000
    before = peak_memory(server)
    # Together they send 260 MB.
    messages = [idle, half_a_head, half_a_head, half_a_body] * 2500
    with open_files_limited(0, 11_000), crowd(server, messages) as members:
        assert_serves_a_newcomer(owner)
        with dribbling(members) as rounds_done:
            assert_serves_a_newcomer(owner)
            while rounds_done() < 3:
                assert_serves_a_newcomer(owner)
        assert peak_memory(server) - before < 128 << 20
    eventually(lambda: server.metric("atajo_http_connections", listener="main") < 10)
    assert server.metric("atajo_http_body_bytes", listener="main") == 0


def test_stalled_uploads_that_fill_the_memory_for_bodies_keep_no_call_out(site):
    server = site.serve(PATIENT)
    owner = site.account(server)
    all_but_a_byte = head("POST", BATCH, f"Content-Length: {16 << 20}") + b" " * ((16 << 20) - 1)
    batch = json.dumps({"links": [{"long_url": URL}]}).encode().ljust(1 << 20)
    with crowd(server, [all_but_a_byte] * 8):
        eventually(
            lambda: (
                server.metric("atajo_http_body_bytes", listener="main") == 128 << 20
                or server.metric(SHED, reason="body_memory") > 0
            )
        )
        owner.shorten()
        eventually(lambda: server.metric(SHED, reason="body_memory") > 0)
        owner.request("POST", BATCH, batch).expect(200)


@pytest.mark.embedded
def test_connections_that_take_every_descriptor_make_room_for_the_spool_and_the_stores(site):
    server = serve_for_measuring(site, PATIENT)
    owner = site.account(server)
    most = descriptors(server) + 300
    with open_files_limited(server.process.pid, most), crowd(server, [head("GET", "/-/healthy")] * 600):
        eventually(lambda: descriptors(server) <= most - 8)
        assert_serves_a_newcomer(owner)
    assert server.metric(SHED, reason="descriptors") >= 300


@pytest.mark.embedded
def test_with_no_descriptor_to_be_had_a_visitor_waits_and_is_served_once_there_is_one(site):
    server = serve_for_measuring(site, PATIENT)
    owner = site.account(server)
    with contextlib.ExitStack() as stack:
        with open_files_limited(server.process.pid, 3):
            visitor = stack.enter_context(Wire(server.url))
            visitor.send(head("GET", "/-/healthy"))
            eventually(lambda: "Can't accept a connection" in server.log)
        assert visitor.reply().status == 200
    assert_serves_a_newcomer(owner)


def test_a_flood_of_unknown_codes_takes_no_memory_and_real_links_still_redirect(site):
    codes = [f"real{number}" for number in range(200)]
    site.import_file("short_code,long_url\n" + "".join(f"{code},{URL}\n" for code in codes))
    server = serve_for_measuring(site, "cache.warm=false", "server.roles=redirect")

    def guess(scanner):
        guesses = b"".join(head("HEAD", f"/{scanner}-{number:060}") for number in range(500))
        with Wire(server.url) as wire:
            wire.send(guesses + head("HEAD", "/-/healthy", "Connection: close"))
            return wire.rest().count(b"HTTP/1.1 404 ")

    with ThreadPoolExecutor(16) as pool:
        # The first guesses start the threads and fill the store's own buffers.
        assert set(pool.map(guess, range(16))) == {500}
        before = server.memory()
        flood = pool.map(guess, range(16, 80))
        assert set(destinations(server.url, codes)) == {URL}
        assert set(flood) == {500}
    # Remembering the 32,000 codes would take more.
    assert server.memory() - before < 3 << 20


def test_a_flood_of_sign_ins_is_shed_and_leaves_the_api_and_redirects_working(site):
    server = site.serve("server.api_threads=16", PATIENT)
    admin = site.account(server, admin=True)
    before = peak_memory(server)
    user = new_user(admin)

    def call(number):
        if number % 8 == 0:
            return admin.visit(admin.shorten()).status
        return Browser(server.url).sign_in("nobody").status

    statuses = at_once(call, range(96))
    assert set(statuses[::8]) == {302}
    assert set(statuses) == {302, 401, 503}
    assert server.metric("atajo_password_hashes_total", result="shed") > 0
    # Two hashes run at once, of 64 MiB each.
    assert server.sanitized() or peak_memory(server) - before < 3 * (64 << 20)
    signed_in(server, user)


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

    def healthy():
        with contextlib.suppress(*DISCONNECTED), Wire(server.url) as wire:
            return wire.ask(head("GET", "/-/healthy")).status == 200

    before = descriptors(server)
    with contextlib.ExitStack() as stack:
        wires = [stack.enter_context(Wire(server.url)) for _ in range(200)]
        for wire in wires:
            wire.send(head("GET", "/-/healthy"))
        for wire in wires:
            with contextlib.suppress(ConnectionError):
                assert wire.reply().status in (200, 503)
        assert descriptors(server) <= before + 30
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
