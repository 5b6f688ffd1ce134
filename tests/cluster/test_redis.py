"""The shared cache and limits. The links are in SQLite, so Redis is the only thing that fails."""

import pytest

from cluster.certificates import Authority
from cluster.redis import Redis
from support.cases import OTHER_URL, URL, unique
from support.client import code_of
from support.collector import Collector, traceparent
from support.doctor import examine
from support.engines import run_engine_tests
from support.process import FREE_PORTS
from support.waiting import at_once, eventually

PASSWORD = "p@ss w/ord&ñ"
LIMITED = ("limits.enabled=true", "limits.anonymous_creates=10/1h")


@pytest.fixture(scope="module")
def shared_single(new_place):
    with Redis(new_place("single")) as redis:
        yield redis


@pytest.fixture(scope="module")
def shared_cluster(new_place, authority):
    with Redis(new_place("cluster"), cluster=True, password=PASSWORD, tls=authority) as redis:
        yield redis


@pytest.fixture
def single(shared_single):
    yield shared_single
    shared_single.start()


@pytest.fixture
def cluster(shared_cluster):
    yield shared_cluster
    shared_cluster.start()


def url_of(redis, **options):
    return redis.url(unique("site"), timeout="10s", **options)


def start_reader(site, url, *settings):
    """A node that keeps nothing in memory, so that each visit asks Redis."""
    return site.serve(f"cache.redis={url}", "cache.memory=0", *settings, flags=["--roles", "redirect"])


def lookups(server, result):
    return server.metric("atajo_cache_lookups_total", tier="redis", result=result)


def destinations(server, links):
    """Or the status, for a link that doesn't redirect."""
    replies = [server.anonymous.visit(link) for link in links]
    return {reply.headers["Location"] or reply.status for reply in replies}


def wait_until_served_by_redis(server, links, expected):
    """No visit meanwhile may be answered wrongly either."""

    def served():
        before = lookups(server, "hit")
        assert destinations(server, links) == {expected}
        return lookups(server, "hit") == before + len(links)

    eventually(served, within=60)


def edit_all(owner, links, reader):
    for link in links:
        owner.patch(link, long_url=OTHER_URL).expect(200)
    eventually(lambda: destinations(reader, links) == {OTHER_URL})


def health(server):
    return server.health()["checks"]["redis"]


def creations(servers, count):
    """How many of so many anonymous attempts, spread over the servers, make a link."""
    statuses = [servers[i % len(servers)].anonymous.post().status for i in range(count)]
    assert set(statuses) <= {201, 429}
    return statuses.count(201)


def test_redis_carries_a_links_options(site, single):
    url = url_of(single)
    owner, reader = site.account(site.serve(f"cache.redis={url}")), start_reader(site, url)
    routed = owner.shorten(rules=[{"long_url": OTHER_URL, "percent": 100}])
    paused = owner.shorten(enabled=False, fallback_url=OTHER_URL)
    wait_until_served_by_redis(reader, [routed, paused], OTHER_URL)
    wait_until_served_by_redis(reader, [owner.shorten(password="open sesame")], 200)


def test_one_server_passes_the_contract_suites(single):
    run_engine_tests("redis", ATAJO_TEST_REDIS=single.url(timeout="30s").replace("?", "/3?"))
    assert "db3:" in single.ask(single.members[0], "INFO", "keyspace")


def test_a_cluster_passes_the_contract_suites_over_tls_with_a_password(cluster):
    run_engine_tests("redis", ATAJO_TEST_REDIS=cluster.url(timeout="30s"))
    sizes = [int(cluster.ask(member, "DBSIZE")) for member in cluster.primaries()]
    assert min(sizes) > max(sizes) / 2


def test_edits_deletions_and_blocks_show_on_a_node_that_reads_from_redis(site, single):
    url = url_of(single)
    admin = site.account(site.serve(f"cache.redis={url}"), admin=True)
    reader = start_reader(site, url)
    edited, deleted, blocked = links = [admin.shorten() for _ in range(3)]
    wait_until_served_by_redis(reader, links, URL)

    edit_all(admin, [edited], reader)
    admin.delete(deleted).expect(204)
    admin.request("POST", f"/api/v1/admin/reviews/{code_of(blocked)}", {"action": "block"}).expect(200)
    eventually(lambda: destinations(reader, links) == {OTHER_URL, 404, 403}, within=2)
    for node in (reader, start_reader(site, url)):
        wait_until_served_by_redis(node, [edited], OTHER_URL)
        wait_until_served_by_redis(node, [deleted], 404)
        wait_until_served_by_redis(node, [blocked], 403)


def test_no_old_entry_is_served_after_a_restart_from_a_snapshot_or_a_flush(site, new_place):
    with Redis(new_place()) as redis:
        url = url_of(redis)
        worker = site.serve(f"cache.redis={url}")
        owner, reader = site.account(worker), start_reader(site, url)
        links = [owner.shorten() for _ in range(20)]
        wait_until_served_by_redis(reader, links, URL)
        redis.ask(redis.members[0], "SAVE")
        edit_all(owner, links, reader)
        wait_until_served_by_redis(reader, links, OTHER_URL)

        worker.stop()
        redis.kill()
        redis.start()
        newcomer = start_reader(site, url)
        eventually(lambda: health(reader)["status"] == "ok")
        assert destinations(reader, links) == destinations(newcomer, links) == {OTHER_URL}
        assert lookups(newcomer, "stale") > 0

        site.serve(f"cache.redis={url}")
        wait_until_served_by_redis(newcomer, links, OTHER_URL)
        redis.flush()
        wait_until_served_by_redis(newcomer, links, OTHER_URL)


def test_a_promoted_replica_that_missed_edits_is_brought_up_to_date(site, new_place):
    with Redis(new_place(), replicas=1) as redis:
        primary, replica = redis.members
        url = url_of(redis)
        owner = site.account(site.serve(f"cache.redis={url}"))
        reader = start_reader(site, f"{url}&read_replicas=true")
        links = [owner.shorten() for _ in range(20)]
        wait_until_served_by_redis(reader, links, URL)
        assert "cmdstat_mget" in redis.ask(replica, "INFO", "commandstats")

        redis.ask(replica, "REPLICAOF", "NO", "ONE")
        edit_all(owner, links, reader)
        primary.kill()
        wait_until_served_by_redis(start_reader(site, url), links, OTHER_URL)
        wait_until_served_by_redis(reader, links, OTHER_URL)


def test_a_cluster_is_found_from_one_server_and_followed_through_a_failover(site, cluster):
    victim = cluster.shards()[0].primary
    url = url_of(cluster)
    url = url.replace(url.partition("@")[2].partition("?")[0], cluster.place.address(victim.name))
    servers = [site.serve(f"cache.redis={url}", *LIMITED) for _ in range(2)]
    owner, reader = site.account(servers[0]), start_reader(site, f"{url}&read_replicas=true")
    links = [owner.shorten() for _ in range(40)]
    wait_until_served_by_redis(reader, links, URL)
    replicas = [replica for shard in cluster.shards() for replica in shard.replicas]
    assert any("cmdstat_mget" in cluster.ask(replica, "INFO", "commandstats") for replica in replicas)

    victim.kill()
    edit_all(owner, links, reader)
    cluster.wait_for_failover()
    wait_until_served_by_redis(reader, links, OTHER_URL)
    eventually(lambda: all(health(server)["status"] == "ok" for server in servers))
    assert creations(servers, 14) == 10
    # The dead server is no longer in the Cluster's map, so it is not reported as down.
    dead = cluster.place.address(victim.name)
    eventually(lambda: all(labels["server"] != dead for labels, _ in servers[0].series("atajo_dependency_up")))


def test_a_slot_moves_with_its_entries_and_its_counts(site, cluster):
    cluster.flush()
    url = url_of(cluster)
    server = site.serve(f"cache.redis={url}", *LIMITED, flags=["--roles", "api"])
    assert creations([server], 4) == 4
    with cluster.moving_slot(cluster.busy_slot()):
        assert creations([server], 4) == 4
        assert server.metric("atajo_redis_redirections_total") >= 4
    assert creations([server], 4) == 2
    assert server.metric("atajo_limiter_fallbacks_total") == 0

    cluster.flush()
    owner, reader = site.account(site.serve(f"cache.redis={url}")), start_reader(site, url)
    link = owner.shorten()
    wait_until_served_by_redis(reader, [link], URL)
    (key,) = filter(None, (cluster.ask(member, "KEYS", f"*/{code_of(link)}") for member in cluster.primaries()))
    with cluster.moving_slot(int(cluster.ask(cluster.members[0], "CLUSTER", "KEYSLOT", key))):
        edit_all(owner, [link], reader)
    wait_until_served_by_redis(start_reader(site, url), [link], OTHER_URL)


def test_nodes_share_one_allowance_and_redis_learns_no_address(site, single):
    url = single.url("shared", timeout="10s")
    servers = [site.serve(f"cache.redis={url}", *LIMITED) for _ in range(2)]
    clients = [server.anonymous.at(server) for server in servers for _ in range(12)]
    assert sorted(reply.status for reply in at_once(lambda client: client.post(), clients)) == [201] * 10 + [429] * 14
    (key,) = single.ask(single.members[0], "KEYS", "shared:limit*").split()
    assert key.isprintable()
    assert 0 < int(single.ask(single.members[0], "TTL", key)) <= 3602


@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_without_redis_lookups_go_to_the_store_and_each_node_keeps_its_own_count(site, single, fault):
    url = single.url(unique("site"), timeout="500ms")
    servers = [site.serve(f"cache.redis={url}", *LIMITED) for _ in range(2)]
    reader = start_reader(site, url)
    link = servers[0].anonymous.shorten()
    wait_until_served_by_redis(reader, [link], URL)

    getattr(single, fault)()

    def breakers():
        return [up for labels, up in reader.series("atajo_dependency_up") if labels["dependency"] == "redis"]

    eventually(lambda: destinations(reader, [link]) and breakers() == [0])
    assert destinations(reader, [link]) == {URL}
    assert reader.anonymous.visit("unknown").status == 404
    assert [creations([server], 12) for server in servers] == [9, 10]
    assert health(reader)["status"] == "failing"
    assert start_reader(site, url).anonymous.destination(link) == URL

    single.start()
    wait_until_served_by_redis(reader, [link], URL)


def test_a_traced_miss_shows_its_own_round_trip_to_redis(site, single):
    url = url_of(single)
    link = site.serve(f"cache.redis={url}").anonymous.shorten()
    with Collector() as collector:
        # With room in memory, where a lookup shared with other misses would have put the link.
        reader = start_reader(site, url, collector.setting, "cache.memory=1MiB", "cache.warm=false")
        # Once a later node takes Redis's copy, so will that one.
        wait_until_served_by_redis(start_reader(site, url), [link], link["long_url"])
        trace, header = traceparent()
        assert reader.anonymous.visit(link, header).status == 302
        assert [name for _, name in collector.shape(trace)][1:] == ["memory", "queue", "redis", "reply"]
        reader.stop()


def test_a_scanner_is_counted_without_redis(site, single):
    url = single.url("scanned", timeout="10s")
    reader = start_reader(
        site, url, "limits.enabled=true", "limits.unknown_codes=3/1h", "server.trusted_proxies=loopback"
    )
    statuses = [reader.anonymous.visit(unique(), {"X-Forwarded-For": "203.0.113.9"}).status for _ in range(4)]
    assert statuses == [404, 404, 404, 429]
    assert single.ask(single.members[0], "KEYS", "scanned:*") == ""


def test_a_wrong_password_or_certificate_is_reported_and_stops_nothing(site, cluster, tmp_path):
    url = url_of(cluster)
    credentials, stranger = url.partition("@")[0], Authority(tmp_path / "stranger")
    port = cluster.place.port(cluster.members[0].name)
    wrong = {
        url.replace(credentials, "redis://atajo:not-the-password"): "refused the user or the password",
        url.replace(f"{credentials}@", "redis://"): "needs a password",
        url_of(cluster, ca_file=str(stranger.ca_file)): "certificate is refused",
        f"{credentials}@localhost:{port}?{url.partition('?')[2]}": "hostname mismatch",
        url.partition("?")[0] + "?timeout=10s": "connection failed",
    }
    assert examine(site, f"cache.redis={url}")["cache.redis"].startswith("ok")
    for each, complaint in wrong.items():
        server = site.serve(f"cache.redis={each}", *LIMITED, flags=["--roles", "api"])
        assert complaint in health(server)["detail"]
        assert complaint in examine(site, f"cache.redis={each}")["cache.redis"]
        server.anonymous.shorten()
        said = server.log + server.output + server.ops("/metrics") + health(server)["detail"]
        assert not any(secret in said for secret in ("not-the-password", PASSWORD, credentials))


@pytest.mark.parametrize(
    ("rest", "complaint"),
    [
        ("?prefx=a", "prefix"),
        ("?prefix={a}", "braces"),
        ("/links", "database's number"),
        ("?read_replicas=sometimes", "read_replicas"),
        ("?ca_file=missing.pem", "missing.pem"),
    ],
)
def test_a_wrong_url_stops_the_start(site, single, rest, complaint):
    done = site.run("serve", *FREE_PORTS, "--set", f"cache.redis={single.url().partition('?')[0]}{rest}")
    assert done.returncode == 2
    assert "cache.redis" in done.stderr
    assert complaint in done.stderr
