"""Home regions and `atajo region`, with the real binary. Both regions' doors lead to one table in moto, so nothing
here depends on replication: the unit tests and the drill cover that."""

import json
import socket

import pytest

from support.cases import OTHER_URL, URL, unique
from support.clicks import DESKTOP
from support.client import Client, code_of
from support.process import FREE_PORTS, Site
from support.waiting import eventually, from_now

HALVES = "us-east=0-31,eu-west=32-63"
ALL_EAST = "us-east=0-63"


class Service:
    """One table, and the settings that reach it from either region."""

    def __init__(self, dynamodb, site, dead_address):
        self.site = site
        self.url = dynamodb.settings(unique("table"))["store.links"]
        self.dead_address = dead_address
        self.dead_url = self.url.replace(dynamodb.place.address("moto"), dead_address)

    def settings(self, region, slots, alone=False):
        other = "eu-west" if region == "us-east" else "us-east"
        return (
            f"store.links={self.url}",
            f"region.name={region}",
            f"region.slots={slots}",
            f"region.links={other}={self.dead_url if alone else self.url}",
        )

    def serve(self, region, slots, alone=False):
        return self.site.serve(*self.settings(region, slots, alone))

    def run(self, *arguments, region="us-east", slots=HALVES, alone=False):
        return self.site.run(*arguments, *flags(*self.settings(region, slots, alone)))

    def status(self, **options):
        return json.loads(self.run("region", "status", "--format", "json", **options).stdout)

    def admin_key(self, slots):
        return self.run("key", "create", "--user", "admin", "--admin", slots=slots).stdout.strip()


@pytest.fixture
def service(dynamodb, tmp_path):
    # Bound and never listening, so it refuses every connection.
    with socket.socket() as dead, Site(tmp_path) as site:
        dead.bind(("127.0.0.1", 0))
        yield Service(dynamodb, site, f"127.0.0.1:{dead.getsockname()[1]}")


def flags(*settings):
    return [part for setting in settings for part in ("--set", setting)]


def refusal(done):
    assert done.returncode == 2, done.stdout
    return done.stderr


def forwarded_alias(server, client):
    """Makes aliases until one has its home in the other region."""
    before = server.metric("atajo_region_forwarded_writes_total")
    while True:
        code = code_of(client.shorten(custom_alias=unique()))
        if server.metric("atajo_region_forwarded_writes_total") > before:
            return code


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["region.name=us-east", f"region.slots={HALVES}"], "a link store that replicates"),
        ([f"region.slots={HALVES}"], "Set region.name"),
        (["region.name=us-east", "region.slots=us-east=0-62"], "Slot 63 has no home"),
    ],
)
def test_settings_that_make_no_regions_stop_the_start(site, settings, message):
    assert message in refusal(site.run("serve", *FREE_PORTS, *flags(*settings)))


def test_urls_that_could_lead_two_regions_to_one_replica_stop_the_start(service):
    def said(own, other):
        settings = (
            f"store.links={own}",
            "region.name=us-east",
            f"region.slots={HALVES}",
            f"region.links=eu-west={other}",
        )
        return refusal(service.site.run("serve", *FREE_PORTS, *flags(*settings)))

    assert "Add ?region= to the URL for eu-west" in said(service.url, service.url.replace("region=us-east-1&", ""))
    cassandra = f"cassandra://{service.dead_address}/atajo"
    assert "both in us-east" in said(cassandra, f"{cassandra}?datacenter=us-east")


def test_a_post_of_clicks_can_be_repeated_only_in_the_region_that_took_it(service):
    key = service.admin_key(HALVES)
    in_east, in_west = (Client(service.serve(region, HALVES).url, key) for region in ("us-east", "eu-west"))
    clicks = [{"code": code_of(in_east.shorten()), "time": from_now(0)}]
    assert in_east.post_clicks(clicks, "log").json["accepted"] == 1
    assert in_west.post_clicks(clicks, "log").status == 503
    assert in_east.post_clicks(clicks, "log").json["accepted"] == 1


def test_a_visit_is_spent_at_the_links_home_and_gets_503_without_it(service):
    key = service.admin_key(HALVES)
    in_east, in_west = (Client(service.serve(region, HALVES).url, key) for region in ("us-east", "eu-west"))
    cut_off = service.serve("eu-west", HALVES, alone=True).anonymous
    link = in_east.shorten(max_clicks=2)
    eventually(lambda: in_west.request("HEAD", "/" + code_of(link)).status == 200)
    visitors = (in_west, cut_off, in_east, in_west)
    assert [client.visit(link, {"User-Agent": DESKTOP}).status for client in visitors] == [302, 503, 302, 404]


def test_sqlite_has_no_regions_to_show(site):
    assert "Cassandra or DynamoDB" in refusal(site.run("region", "status"))


def test_a_node_whose_map_is_not_the_stored_one_says_both_and_stops(service):
    assert "no map of slots" in refusal(service.run("region", "status"))
    service.admin_key(HALVES)
    other = "us-east=0-15,eu-west=16-63"
    said = refusal(service.run("serve", *FREE_PORTS, slots=other))
    assert other in said
    assert HALVES in said
    assert HALVES in refusal(service.site.run("serve", *FREE_PORTS, *flags(f"store.links={service.url}")))
    doorless = flags(*service.settings("us-east", HALVES)[:-1])
    assert "no URL for the region eu-west" in refusal(service.site.run("serve", *FREE_PORTS, *doorless))
    assert "Slot 32 has no home" in refusal(service.run("region", "move", "us-east=0-31"))
    assert "answers" in refusal(service.run("region", "give-up", "eu-west"))
    assert "eu-wset" in refusal(service.run("region", "give-up", "eu-wset"))


def test_a_second_region_is_added_to_a_running_one(service):
    key = service.admin_key(ALL_EAST)
    east = service.serve("us-east", ALL_EAST)
    in_east = Client(east.url, key)
    old = code_of(in_east.shorten())

    moved = service.run("region", "move", HALVES, slots=ALL_EAST)
    assert (moved.returncode, moved.stdout) == (0, f"{HALVES}\n"), moved.stderr
    assert "region.slots" in moved.stderr
    assert HALVES in refusal(service.run("serve", *FREE_PORTS, slots=ALL_EAST))
    eventually(lambda: east.metric("atajo_region_epoch") == service.status()["epoch"])
    west = service.serve("eu-west", HALVES)
    eventually(lambda: west.anonymous.request("GET", "/-/serving").status == 200)
    assert west.anonymous.destination(old) == URL

    code = forwarded_alias(east, in_east)
    assert [node.anonymous.destination(code) for node in (east, west)] == [URL, URL]
    assert Client(west.url, key).patch(code, long_url=OTHER_URL).status == 200
    eventually(lambda: east.anonymous.destination(code) == OTHER_URL)

    eventually(lambda: east.health()["checks"]["region:eu-west"]["status"] == "ok")
    assert east.health()["checks"]["region:eu-west"]["forwarded_writes"] > 0
    assert "region:eu-west" in in_east.request("GET", "/api/v1/admin/health").json["checks"]
    assert [(row["name"], row["slots"], row["reachable"]) for row in service.status()["regions"]] == [
        ("eu-west", 32, True),
        ("us-east", 32, True),
    ]
    assert service.run("region", "status").stdout.startswith(f"Slots: {HALVES} (epoch 3)\n")
    assert service.run("region", "repair").stdout.endswith("repaired 0.\n")


def test_a_region_starts_shortens_and_blocks_alone_and_then_gives_the_other_up(service):
    key = service.admin_key(HALVES)
    west = service.serve("eu-west", HALVES)
    western, blocked = (code_of(Client(west.url, key).shorten()) for _ in range(2))

    east = service.serve("us-east", HALVES, alone=True)
    in_east = Client(east.url, key)
    assert east.anonymous.destination(code_of(in_east.shorten())) == URL
    assert east.anonymous.destination(western) == URL
    assert in_east.get(western).status == 200
    assert in_east.patch(western, title="Later").status == 503
    assert in_east.request("POST", f"/api/v1/admin/reviews/{blocked}", {"action": "block"}).status == 200
    eventually(lambda: [node.anonymous.visit(blocked).status for node in (east, west)] == [403, 403])
    eventually(lambda: "unreachable" in east.health()["checks"]["region:eu-west"].get("detail", ""))
    assert east.metric("atajo_region_reachable") == 0
    assert [row["reachable"] for row in service.status(alone=True)["regions"]] == [False, True]

    given_up = service.run("region", "give-up", "eu-west", alone=True)
    assert (given_up.returncode, given_up.stdout) == (0, f"{ALL_EAST}\n"), given_up.stderr
    eventually(lambda: in_east.patch(western, title="Later").status == 200)
    assert west.process.wait(timeout=60) == 0
    assert "was given up" in west.log
    assert "was given up" in refusal(service.run("serve", *FREE_PORTS, region="eu-west"))
