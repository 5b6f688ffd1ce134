"""`atajo migrate`, from SQLite to the fleet's stores. test_cassandra.py has the move to two data centres."""

import subprocess

import pytest

from cluster.dynamodb import DynamoDB
from cluster.postgresql import Postgres
from support.cases import unique
from support.clicks import counted, follow
from support.client import Client
from support.migration import Service, copied, flags, migrate
from support.process import BINARY, Site
from support.receiver import ALLOWED, DELIVERIES, Hook, Receiver
from support.waiting import eventually


@pytest.fixture(scope="module")
def postgres(new_place):
    with Postgres(new_place("postgresql")) as part:
        yield part


@pytest.fixture
def name():
    return unique("fleet")


@pytest.fixture
def fleet(postgres, clickhouse, name):
    return postgres.settings(name) | clickhouse.settings(name)


def finished(done):
    assert (done.returncode, "Everything is in the new stores" in done.stdout) == (0, True), done.stdout + done.stderr
    return done


def unfinished(done):
    assert (done.returncode, "Not finished" in done.stdout) == (1, True), done.stdout + done.stderr
    return done


def refusal(done):
    assert (done.returncode, done.stdout) == (2, ""), done.stdout + done.stderr
    return done.stderr


def test_it_runs_beside_the_old_server_and_then_brings_over_the_rest(site, fleet, postgres, name):
    service = Service(site)
    unfinished(migrate(site, fleet))
    service.delete_leaver()
    assert "all are copied again" in unfinished(migrate(site, fleet)).stderr
    service.go_on()
    before = service.stop()
    rest = copied(finished(migrate(site, fleet)))
    assert (rest["links links"] < 10, rest["clicks click_counts"] < 10) == (True, True)
    assert not any(copied(finished(migrate(site, fleet))).values())

    # A table or a file that is added later must be carried too.
    for file in site.data.glob("*.db"):
        for (table,) in site.sql(file.name, "SELECT name FROM sqlite_schema WHERE type = 'table'"):
            local = table.startswith(("sqlite_", "search_")) or table in ("schema_version", "cursors", "bookmarks")
            if not local and file.stem not in ("links", "clicks"):
                rows = postgres.sql(f"SELECT count(*) FROM atajo.{table}", database=name)
                assert site.sql(file.name, f"SELECT count(*) FROM {table}") == [(int(rows),)], table

    with Site(site.scratch, site.scratch / "node") as node:
        service.serve(fleet, node)
        service.check(*before)
        service.owner.using(service.revoked["key"]).page().expect(401)

        # What the fleet has done since is never undone.
        for store, url in fleet.items():
            assert "has been using" in refusal(migrate(site, {store: url}))
        assert len(service.owner.codes(tag="nuevo")) == 1


@pytest.mark.parametrize("store", ["store.links", "store.accounts"])
def test_one_store_moves_and_the_others_stay(site, fleet, store):
    service = Service(site)
    before = service.stop()
    for _ in range(2):
        finished(site.run("migrate", f"--{store.removeprefix('store.')}", fleet[store]))
    service.serve({store: fleet[store]})
    service.check(*before)


def test_the_stores_move_one_after_another_with_service_in_between(site, fleet):
    service = Service(site)
    moved = {}
    for store in ("store.accounts", "store.clicks", "store.links"):
        answers, until = service.stop()
        finished(site.run("migrate", *flags(moved), f"--{store.removeprefix('store.')}", fleet[store]))
        moved[store] = fleet[store]
        service.serve(moved)
        assert service.answers(until) == answers
    service.check(answers, until)


def test_links_move_to_dynamodb_in_two_regions(site, new_place, name):
    with DynamoDB(new_place("dynamodb")) as dynamodb:
        url = dynamodb.settings(name)["store.links"]
        regions = {"region.name": "us-east", "region.slots": "us-east=0-31,eu-west=32-63"}
        settings = {"store.links": url, "region.links": f"eu-west={url}", **regions}
        service = Service(site)
        before = service.stop()
        finished(migrate(site, settings))
        service.serve(settings)
        service.check(*before)
        service.server.stop()


def test_clicks_that_are_still_in_the_spool_come_too(site, fleet):
    server = site.serve(flags=["--roles", "api,redirect"])
    owner = site.account(server)
    link = owner.shorten()
    follow(server, link, 25)
    server.stop()
    assert site.segments()
    clicks = {"store.clicks": fleet["store.clicks"]}
    finished(migrate(site, clicks))
    assert not site.segments()
    counted(owner.at(site.serve(flags=flags(clicks))), link, 25)


def test_a_run_that_is_killed_goes_on_from_what_it_had_copied(site, fleet, postgres, name):
    links = 12_000
    rows = "".join(f"c{n},https://example.com/{n}\n" for n in range(links))
    assert site.import_file(rows, "--set", "abuse.classifier=off").returncode == 0
    command = [BINARY, "migrate", "--data", site.data]
    for store, url in fleet.items():
        command += [f"--{store.removeprefix('store.')}", url]

    def has_rows(table):
        made = postgres.sql(f"SELECT to_regclass('atajo.{table}') IS NOT NULL", database=name) == "t"
        return made and postgres.sql(f"SELECT count(*) > 1000 FROM atajo.{table}", database=name) == "t"

    def index_options(condition="true"):
        query = f"SELECT reloptions FROM pg_class WHERE relname = 'links_by_text' AND {condition}"
        return postgres.sql(query, database=name)

    for table in ("records", "audit", "links"):
        with subprocess.Popen(command, env=site.environment(), stdout=subprocess.DEVNULL) as run:
            try:
                eventually(lambda table=table: has_rows(table), within=120)
            finally:
                run.kill()
    # The run may have copied every link before it was killed. One statement sees the rows and the index at one moment.
    while_loading = index_options(f"(SELECT count(*) FROM atajo.links) < {links}")
    assert while_loading in ("{gin_pending_list_limit=16384}", "")
    rest = copied(finished(migrate(site, fleet)))
    assert (rest["links links"], rest["accounts audit"], rest["catalogue links"] < links) == (0, 0, True)
    assert site.export(*flags(fleet)).count("https://example.com/") == links
    # The index for search is left as a creation needs it.
    assert index_options() == "{gin_pending_list_limit=512}"


def test_it_refuses_what_another_service_has_written_and_writes_nothing(site, fleet, postgres, name):
    with Site(site.scratch, site.scratch / "other", settings=fleet) as other:
        server = other.serve()
        theirs = Client(server.url, other.key())
        follow(server, link := theirs.shorten(), 1)
        counted(theirs, link, 1)
    site.account(ours := site.serve()).shorten()
    ours.stop()
    empty = postgres.settings(spare := unique("fleet"))
    for store, url in fleet.items():
        assert "did not come from" in refusal(migrate(site, empty | {store: url}))
    assert postgres.sql("SELECT count(*) FROM atajo.records", database=spare) == "0"
    assert postgres.sql("SELECT count(*) FROM atajo.users", database=name) == "1"


def test_a_request_that_cannot_be_met_says_what_to_do(site, fleet):
    url = fleet["store.links"]
    assert "Name the right folder with --data" in refusal(site.run("migrate", "--links", url))
    site.key()
    assert "nothing to move" in refusal(site.run("migrate"))
    assert "nothing to move" in refusal(site.run("migrate", "--links", url, "--set", f"store.links={url}"))
    assert "atajo restore" in refusal(site.run("migrate", "--links", url + "2", "--set", f"store.links={url}"))
    assert "store.clicks" in refusal(site.run("migrate", "--clicks", url))


def test_webhooks_go_on_from_where_they_were(site, fleet):
    settings = (ALLOWED, "webhooks.retries=1h", "webhooks.click_interval=100ms")
    old = site.serve(*settings)
    owner = site.account(old)
    with Receiver() as receiver, Site(site.scratch, site.scratch / "node", fleet) as node:
        hook = Hook(owner, receiver, 500)
        owner.shorten(custom_alias="waiting")
        (waiting,) = eventually(lambda: [delivery for delivery in hook.log() if delivery["attempts"]])
        follow(old, "waiting", 3)
        eventually(lambda: hook.new_clicks() == 3)
        old.stop()
        without_worker = site.serve(flags=("--roles", "api"))
        owner.at(without_worker).shorten(custom_alias="unqueued")
        without_worker.stop()
        finished(migrate(site, fleet))

        new = node.serve(*settings)
        owner.at(new).shorten(custom_alias="later")
        owner.at(new).request("POST", f"{DELIVERIES}/{waiting['id']}/resend").expect(202)
        follow(new, "waiting", 2)
        codes = sorted(event["data"]["short_code"] for event in hook.wait_for(4, "link."))
        assert codes == ["later", "unqueued", "waiting", "waiting"]
        eventually(lambda: hook.new_clicks() >= 5)
        assert hook.new_clicks() == 5
