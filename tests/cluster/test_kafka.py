"""Clicks through three real brokers, with TLS and a password: shipping, the group, `data_through` and Flink."""

import contextlib
import json
import random
import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from cluster.certificates import Authority
from cluster.flink import Flink
from cluster.kafka import PARTITIONS, Kafka
from cluster.part import assignments
from support.cases import unique
from support.clicks import BRITAIN, CRAWLER, DESKTOP, DIMENSIONS, JAPAN, PHONE, click, counted, follow, rows, series
from support.client import Client
from support.doctor import examine
from support.process import DATABASES, Site
from support.waiting import eventually, now

PASSWORD = 'hunter2 "/@:\\'
PATIENCE = 120


@pytest.fixture(scope="module")
def kafka(new_place, authority):
    with Kafka(new_place("kafka"), brokers=3, password=PASSWORD, tls=authority) as kafka:
        yield kafka


class Service:
    """Links, an admin and a topic. Each node has a spool of its own, and a copy of the links."""

    def __init__(self, scratch, kafka, servers):
        self.name, self._scratch, self._servers = unique(), scratch, servers
        self.topic = kafka.topic(self.name)
        self.settings = kafka.settings(self.name)
        self.home = servers.enter_context(Site(scratch))
        self.home.import_file("short_code,long_url\n" + "".join(f"k{n},https://example.com/{n}\n" for n in range(50)))
        self.key = self.home.key("admin", admin=True)
        self._pristine = shutil.copytree(self.home.data, scratch / "pristine")

    def node(self):
        site = self._servers.enter_context(Site(self._scratch, self._scratch / unique("node")))
        site.data.mkdir()
        for database in DATABASES:
            for file in self._pristine.glob(f"{database}*"):
                shutil.copy(file, site.data)
        return site

    def serve(self, roles="redirect,api,analytics", site=None, **settings):
        """On the site that holds the SQLite click store, unless another is given. A setting's `__` is its dot."""
        settings = self.settings | {name.replace("__", "."): value for name, value in settings.items()}
        server = (site or self.home).serve(*assignments(settings), flags=["--roles", roles])
        server.admin = Client(server.url, self.key)
        server.excuses = [503] if "store.clicks" in settings else []
        return server


@pytest.fixture
def service(tmp_path, kafka):
    with contextlib.ExitStack() as servers:
        yield Service(tmp_path, kafka, servers)


def soon(condition):
    return eventually(condition, within=PATIENCE)


def report(server):
    """ClickHouse gives none until its tables are made, nor in time while the machine is busy."""
    return soon(lambda: (reply := server.admin.analytics()).status not in server.excuses and reply.expect(200))


def data_through(server):
    return datetime.fromisoformat(report(server)["data_through"])


def settled(server):
    """The account's total, once it is complete up to now."""
    moment = now()
    soon(lambda: data_through(server) > moment)
    return report(server)["total_clicks"]


def waiting(server, place):
    return server.metric("atajo_clicks_waiting", **{"in": place})


def shipped(server, clicks):
    soon(lambda: server.metric("atajo_clicks_shipped_total") >= clicks)


def emptied(server):
    # In this order, since clicks pass from the one to the other.
    soon(lambda: waiting(server, "memory") == 0 and waiting(server, "spool") == 0)


def leave(server, restart):
    """Stops it cleanly. On a busy machine a stop can run out of time, and says so."""
    server.stop()
    for _ in range(10):
        if "once a process runs on it again" not in server.log:
            return
        server = restart()
        server.stop()
    pytest.fail(server.log)


def kafka_health(server):
    check = server.health()["checks"]["kafka"]
    return check.get("detail", check["status"])


def spread(server, times):
    """Follows each of the 50 links, and returns the number of clicks."""
    for n in range(50):
        follow(server, f"k{n}", times)
    return 50 * times


def test_clicks_travel_as_json_keyed_by_link_in_a_topic_made_with_the_safe_defaults(service, kafka):
    server = service.serve()
    headers = {"User-Agent": PHONE, "Referer": "https://news.example/a"}
    assert server.anonymous.visit("k1", headers).status == 302
    assert settled(server) == 1
    assert rows(server.admin.analytics("k1").json, "referrer") == {"news.example": 1}
    assert kafka_health(server) == "ok"

    message = kafka.messages(service.topic)[0]
    assert message.key == "/k1"
    assert json.loads(message.value).items() >= {"v": 1, "code": "k1", "device": "mobile", "bot": False}.items()
    description = kafka.tool("TopicCommand", "--describe", "--topic", service.topic)
    for expected in ("ReplicationFactor: 3", "min.insync.replicas=2", f"retention.ms={72 * 3600 * 1000}"):
        assert expected in description
    assert "hunter2" not in server.log + server.output + server.ops("/metrics")


def test_the_doctor_makes_no_topic_and_counts_brokers_and_partitions(service):
    def said(*more):
        return examine(service.home, *assignments(service.settings), *more)["stream.kafka"]

    assert said() == f"ok: Brokers: 3. The first start makes {service.topic}."
    assert said("stream.replicas=4").startswith("problem: A new topic needs 4 brokers, and Kafka has 3.")
    service.serve()
    soon(lambda: said() == f"ok: Brokers: 3. Partitions of {service.topic}: {PARTITIONS}.")


def test_a_viral_link_is_spread_over_the_partitions_and_a_quiet_one_is_not(service, kafka):
    server = service.serve("redirect,api")
    server.admin.post_clicks([click("k0")] * 20_000 + [click("k1")] * 50).expect(202)
    shipped(server, 20_050)
    partitions = {"k0": Counter(), "k1": Counter()}
    for message in kafka.messages(service.topic):
        partitions[json.loads(message.value)["code"]][message.partition] += 1
    assert len(partitions["k1"]) == 1
    assert len(partitions["k0"]) == PARTITIONS
    assert max(partitions["k0"].values()) < partitions["k0"].total() / 2


def test_a_node_that_kafka_refuses_says_why_serves_and_keeps_its_clicks(service, kafka, tmp_path):
    url = service.settings["stream.kafka"]
    stranger = Authority(tmp_path / "stranger")
    refusals = {
        "Authentication failed": {"stream__kafka": url.replace("hunter2", "hunter3")},
        "certificate verify failed": {"stream__kafka": url.replace(str(kafka.tls.ca_file), str(stranger.ca_file))},
        "too few brokers for 4 replicas": {"stream__replicas": 4},
    }
    for reason, settings in refusals.items():
        server = service.serve(**settings)
        follow(server, "k0", 10)
        soon(lambda: reason in kafka_health(server))  # noqa: B023
        server.stop()
        assert "hunter" not in server.log

    secret = tmp_path / "brokers"
    secret.write_text(service.settings.pop("stream.kafka") + "\n")
    assert settled(service.serve(stream__kafka_file=secret)) == 30


def test_wrong_settings_stop_the_start(site):
    for *settings, said in [
        ("stream.kafka=kafka://u:hunter2@127.0.0.1:1?mechanisms=plain", "Did you mean mechanism"),
        ("stream.kafka=kafka://hunter2@127.0.0.1:1", "both a user and a password"),
        ("stream.kafka=127.0.0.1:1/clicks", "stream.topic"),
        ("stream.kafka=127.0.0.1:1", "stream.replicas=1", "stream.min_insync_replicas, 2, can't be above"),
        ("stream.kafka=127.0.0.1:1", "stream.aggregator=flink", "needs store.clicks to be ClickHouse"),
        ("stream.aggregator=flink", "needs stream.kafka"),
        ("stream.topic=a b", "such as atajo.clicks"),
    ]:
        flags = [word for setting in ("server.ops_listen=off", *settings) for word in ("--set", setting)]
        done = site.run("serve", "--listen", "127.0.0.1:0", *flags)
        assert done.returncode != 0
        assert said in done.stderr
        assert "hunter2" not in done.stderr


def test_a_message_that_cannot_be_read_is_set_aside_and_counted_and_stops_nothing(service, kafka):
    server = service.serve()
    follow(server, "k0", 1)
    shipped(server, 1)
    sound = kafka.messages(service.topic)[0]
    bad = {"not JSON": "malformed", sound.value.replace('"k0"', "7"): "malformed", '{"v":2}': "newer_version"}
    kafka.produce(service.topic, bad, sound.partition)
    kafka.produce(f"{service.topic}.marks", ["not a mark"], key="nobody")
    follow(server, "k0", 9)
    assert settled(server) == 10

    aside = kafka.messages(f"{service.topic}.unreadable")
    assert {message.value: message.headers["reason"] for message in aside} == bad
    assert aside[0].headers["origin"].startswith(f"{service.topic}/{sound.partition}/")
    assert server.metric("atajo_kafka_unreadable_total", reason="newer_version") >= 1
    assert server.metric("atajo_clicks_dropped_total", reason="unreadable") >= 3


def test_the_group_scales_out_and_neither_a_kill_in_mid_batch_nor_a_replay_changes_a_total(service, kafka):
    front = service.serve("redirect", service.node())
    reader = service.serve("api")
    first = service.serve("analytics")
    total = spread(front, 10)
    shipped(front, total)
    assert settled(reader) == total

    second = service.serve("analytics")
    soon(lambda: all(f"Consuming {PARTITIONS // 2} partitions" in each.log for each in (first, second)))
    total += spread(front, 10)
    assert settled(reader) == total
    assert second.metric("atajo_clicks_counted_total") > 0

    with service.home.writers_stalled("clicks.db"):
        total += spread(front, 10)
        shipped(front, total)
        soon(lambda: waiting(first, "kafka") + waiting(second, "kafka") >= 500)
        first.kill()
    total += spread(front, 10)
    assert settled(reader) == total

    second.stop()
    kafka.replay(service.name)
    third = service.serve("analytics")
    assert settled(reader) == total
    assert third.metric("atajo_clicks_repeated_total") >= total
    assert third.metric("atajo_clicks_counted_total") == 0
    assert rows(reader.admin.analytics(group_by="link", limit=100).json, "link") == {f"k{n}": 40 for n in range(50)}
    soon(lambda: waiting(third, "kafka") == 0)


def test_the_lag_shows_and_grows_while_every_consumer_is_dead(service):
    front, consumer = service.serve("redirect,api"), service.serve("analytics")
    total = spread(front, 1)
    shipped(front, total)
    assert settled(front) == total
    consumer.kill()
    for lag in (50, 100):
        total += spread(front, 1)
        soon(lambda: front.metric("atajo_kafka_lag") == lag)  # noqa: B023

    service.serve("analytics")
    assert settled(front) == total
    soon(lambda: [lag for _, lag in front.series("atajo_kafka_lag")] == [0])


def test_groups_that_join_as_their_topics_are_made_all_get_partitions_and_a_spare_member_stays(service, kafka):
    def member(topic):
        return service.serve("analytics", service.node(), stream__topic=topic, stream__partitions="1")

    topics = [f"{service.topic}.{n}" for n in range(4)]
    with ThreadPoolExecutor() as pool:
        firsts = list(pool.map(member, topics))
    soon(lambda: all(first.metric("atajo_kafka_rebalances_total") for first in firsts))
    for topic in topics:
        kafka.produce(topic, ["not a click"])
    soon(lambda: all(first.metric("atajo_kafka_unreadable_total") for first in firsts))
    rejoins = firsts[0].log.count("joins again")
    spare = member(f"{service.topic}.0")
    soon(lambda: spare.metric("atajo_kafka_rebalances_total"))
    time.sleep(5)
    assert (firsts[0].log + spare.log).count("joins again") == rejoins


def test_clicks_that_kafka_deleted_unread_are_counted_as_dropped(service, kafka, tmp_path):
    server = service.serve()
    follow(server, "k0", 5)
    assert settled(server) == 5
    server.stop()
    server = service.serve("redirect")
    follow(server, "k0", 20)
    emptied(server)
    server.stop()
    messages = kafka.messages(service.topic)
    cut = {"topic": service.topic, "partition": messages[0].partition, "offset": messages[-3].offset}
    (tmp_path / "cut.json").write_text(json.dumps({"version": 1, "partitions": [cut]}))
    kafka.tool("DeleteRecordsCommand", "--offset-json-file", tmp_path / "cut.json")

    server = service.serve()
    assert settled(server) == 8
    assert server.metric("atajo_clicks_dropped_total", reason="expired") >= 17


def held_back(server, moment):
    """Whether `data_through` stays before the moment, while this server's own clicks go on being counted."""
    for _ in range(6):
        before = server.admin.analytics("k49").json["total_clicks"]
        follow(server, "k49", 1)
        soon(lambda: server.admin.analytics("k49").json["total_clicks"] > before)  # noqa: B023
    return data_through(server) <= moment


def test_data_through_waits_for_a_killed_node_but_not_for_one_that_left_or_is_long_gone(service, kafka):
    main, site = service.serve(), service.node()
    other = service.serve("redirect", site)
    follow(other, "k0", 10)
    leave(other, lambda: service.serve("redirect", site))
    assert settled(main) == 10

    other = service.serve("redirect", site)
    follow(other, "k0", 1)
    counted(main.admin, "k0", 11)
    settled(main)
    other.kill()
    # Without a stream or the analytics role, a node leaves its clicks in the spool.
    other, moment = service.serve("redirect", site, stream__kafka=""), now()
    follow(other, "k0", 9)
    other.stop()
    assert held_back(main, moment)

    other = service.serve("redirect", site)
    settled(main)
    assert main.admin.get("k0").json["clicks"] == 20

    other.kill()
    main.stop()
    main = service.serve(clicks__wait_for_spool="2s")
    settled(main)
    soon(lambda: main.metric("atajo_spools_given_up_total"))


def test_data_through_waits_for_a_node_that_has_never_reached_kafka(service, clickhouse):
    service.settings |= clickhouse.settings(service.name)
    main, site = service.serve(), service.node()
    settled(main)
    service.serve("redirect", site, stream__kafka=service.settings["stream.kafka"].replace("hunter2", "no"))
    spool, notes = site.data / "spool" / "id", f"SELECT name FROM {service.name}.notes"
    soon(lambda: spool.exists() and len(spool.read_text()) == 16 and spool.read_text() in clickhouse.query(notes))
    assert held_back(main, now())


def test_shipping_and_counting_go_on_past_a_frozen_broker(service, kafka):
    server = service.serve()
    total = spread(server, 2)
    assert settled(server) == total
    kafka.members[0].freeze()
    try:
        total += spread(server, 10)
        assert settled(server) == total
    finally:
        kafka.start()
    total += spread(server, 2)
    assert settled(server) == total


def test_a_node_stops_and_starts_while_kafka_hangs_and_loses_nothing(service, kafka):
    server = service.serve()
    total = spread(server, 2)
    assert settled(server) == total
    kafka.freeze()
    try:
        total += spread(server, 2)
        server.stop()
        server = service.serve(stream__kafka=service.settings["stream.kafka"] + "&timeout=2s")
        total += spread(server, 2)
        soon(lambda: "Can't reach Kafka" in kafka_health(server))
        soon(lambda: waiting(server, "spool") >= 200)
    finally:
        kafka.start()
    assert settled(server) == total
    soon(lambda: kafka_health(server) == "ok")


def test_data_through_also_waits_for_nodes_that_feed_one_store_without_kafka(service, clickhouse):
    service.settings = clickhouse.settings(service.name)
    main, site = service.serve(), service.node()
    settled(main)
    other = service.serve(site=site)
    follow(other, "k0", 10)
    counted(other.admin, "k0", 10)
    assert settled(other) == 10
    other.kill()
    other, moment = service.serve("redirect", site), now()
    follow(other, "k0", 10)
    other.stop()
    assert held_back(main, moment)

    leave(service.serve(site=site), lambda: service.serve(site=site))
    settled(main)
    assert main.admin.get("k0").json["clicks"] == 20


def figures(server, start):
    """Every breakdown, the last hours by the minute, and the bill."""
    whole = server.admin.analytics(granularity="day").expect(200)
    minutes = server.admin.analytics(granularity="minute", start=(start - timedelta(hours=6)).isoformat()).expect(200)
    return {
        **{dimension: rows(whole, dimension) for dimension in DIMENSIONS},
        "links": rows(server.admin.analytics(group_by="link", limit=100).expect(200), "link"),
        "days": series(whole),
        "minutes": series(minutes),
        "bots": whole["bot_clicks"],
        "scans": whole["qr_clicks"],
        "billed": server.admin.request("GET", f"/api/v1/me/usage?month={start:%Y-%m}").expect(200)["clicks"],
    }


def test_flink_and_the_analytics_role_give_the_same_totals_with_duplicates_and_late_clicks(
    service, kafka, clickhouse, new_place
):
    flink = Flink(new_place("flink"), kafka, service.name)
    own = service.serve(**clickhouse.settings(unique()))
    flinks = service.serve(
        site=service.node(), stream__group=unique(), **flink.settings(), **clickhouse.settings(unique())
    )
    soon(lambda: kafka_health(flinks) == "ok")

    draw, start = random.Random(1), now()
    ages = [timedelta(seconds=seconds) for seconds in (1, 59, 61, 3600, 3 * 86400, 45 * 86400)]
    lines = [
        click(
            f"k{draw.randrange(5)}",
            start - draw.choice(ages),
            ip=draw.choice([BRITAIN, JAPAN]),
            user_agent=draw.choice([PHONE, DESKTOP, CRAWLER]),
            referrer=draw.choice(["", "https://news.example/"]),
            qr=draw.random() < 0.2,
        )
        for _ in range(3000)
    ]
    for server in (own, flinks):
        server.admin.post_clicks(lines[:2000], "both").expect(202)
    total = 2000 + spread(own, 3)
    emptied(own)
    moment = now()
    assert settled(own) == total
    assert data_through(flinks) < moment

    with flink:
        assert settled(flinks) == total
        # Copies, one of them from a later day, and what is no click; then more for minutes that were counted.
        copies = [message.value for message in kafka.messages(service.topic)[::3]]
        first = json.loads(copies[0])
        copies.append(json.dumps(first | {"arrival_day": first["arrival_day"] + 1}))
        kafka.produce(service.topic, [*copies, "not JSON", '{"v":1}', json.dumps(first | {"v": 2, "number": 1 << 40})])
        own.admin.post_clicks(lines[2000:]).expect(202)
        follow(own, "k0", 1)
        total += 1001
        assert (settled(own), settled(flinks)) == (total, total)
    assert figures(flinks, start) == figures(own, start)
    assert flinks.metric("atajo_minute_counts_total") > 0
    assert flinks.metric("atajo_clicks_counted_total") == 0
