"""Backups of the fleet's engines, and the runbook's way back in time. test_cassandra.py has Cassandra's."""

import re
import subprocess

import pytest

from cluster.part import assignments
from cluster.place import ROOT, hand_over
from cluster.postgresql import Postgres, program
from cluster.redis import Redis
from support.backups import (
    Mishap,
    back_up,
    check_backup_under_writes,
    check_reindexed,
    links_from_a_copy,
    manifest_of,
    refusal,
    restore,
    worked,
)
from support.cases import OTHER_URL, URL, unique
from support.clicks import counted, follow
from support.client import Client, code_of
from support.ledger import ADMIN
from support.migration import Service, flags
from support.process import BINARY, FREE_PORTS, Site
from support.waiting import eventually


@pytest.fixture(scope="module")
def postgres(new_place):
    with Postgres(new_place("postgresql"), fsync=False) as part:
        yield part


@pytest.fixture(scope="module")
def redis(new_place):
    with Redis(new_place("redis")) as part:
        yield part


@pytest.fixture
def new_fleet(postgres, clickhouse):
    return lambda: postgres.settings(name := unique("fleet")) | clickhouse.settings(name)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "backup"


def machine(tmp_path, settings=None):
    return Site(tmp_path, tmp_path / unique("data"), settings)


def test_a_fleet_that_runs_is_restored_to_new_engines_and_to_one_machine(tmp_path, folder, new_fleet):
    with machine(tmp_path, new_fleet()) as old:
        service = Service(old)
        service.delete_leaver()
        service.go_on()
        before = service.stop()
        service.serve({})
        back_up(old, folder)
        assert "already holds data" in refusal(restore(machine(tmp_path, old.settings), folder))
    assert [store["engine"] for store in manifest_of(folder)["stores"]] == ["postgresql", "postgresql", "clickhouse"]

    for settings in (new_fleet(), {}):
        with machine(tmp_path, settings) as new:
            worked(restore(new, folder))
            service.serve({}, new)
            check_reindexed(service, *before)


def test_one_machines_backup_is_restored_to_a_fleet(tmp_path, site, folder, new_fleet):
    service = Service(site)
    before = service.stop()
    back_up(site, folder)
    with machine(tmp_path, new_fleet()) as new:
        worked(restore(new, folder))
        assert not list(new.data.iterdir())
        service.serve({}, new)
        check_reindexed(service, *before)


def test_links_in_dynamodb_and_two_regions_come_back(tmp_path, folder, dynamodb):
    def region(table):
        url = dynamodb.settings(table)["store.links"]
        slots = "us-east=0-31,eu-west=32-63"
        return {"store.links": url, "region.name": "us-east", "region.slots": slots, "region.links": f"eu-west={url}"}

    # Few links, since moto copies the whole table for each transaction and answers nobody meanwhile.
    with machine(tmp_path, region("old")) as old:
        mishap = Mishap(old, {}, lambda: back_up(old, folder))
    with machine(tmp_path, region("new")) as mishap.site:
        worked(restore(mishap.site, folder))
        mishap.check_undone({})


def test_a_table_that_dynamodb_restored_takes_the_links_back(site, dynamodb):
    # moto has no history, and copies the table as it is at the call.
    copy = {"SourceTableName": "spoilt", "TargetTableName": "then", "UseLatestRestorableTime": True}
    mishap = Mishap(site, dynamodb.settings("spoilt"), lambda: dynamodb.call("RestoreTableToPointInTime", **copy))
    links_from_a_copy(site, dynamodb.url("then"), dynamodb.settings("mended"))
    mishap.check_undone(dynamodb.settings("mended"))


def test_under_writes_a_fleets_backup_has_all_from_before_it_and_nothing_twice(tmp_path, folder, new_fleet):
    with machine(tmp_path, new_fleet()) as old, machine(tmp_path, new_fleet()) as new:
        check_backup_under_writes(old, folder, new)


def test_the_latest_clicks_are_waited_for_and_redis_serves_nothing_from_before(tmp_path, folder, new_fleet, redis):
    cache = {"cache.redis": redis.url(unique("cache"), timeout="5s"), "cache.warm": "false"}
    with machine(tmp_path, new_fleet() | cache) as old:
        owner = old.account(server := old.serve())
        follow(server, link := owner.shorten(), 9)
        back_up(old, folder)
        owner.patch(link, long_url=OTHER_URL).expect(200)
        later = owner.shorten()
        other = old.serve()
        assert (other.anonymous.destination(link), other.anonymous.destination(later)) == (OTHER_URL, URL)

    with machine(tmp_path, new_fleet() | cache) as new:
        worked(restore(new, folder))
        owner = owner.at(new.serve())
        counted(owner, link, 9)
        assert (owner.destination(link), owner.destination(later)) == (URL, None)


def test_a_restore_that_is_killed_lets_no_server_start_and_can_be_run_again(tmp_path, site, folder, postgres):
    links = 5000
    worked(site.import_file("".join(f"c{n},{URL}\n" for n in range(links)), "--set", "abuse.classifier=off"))
    back_up(site, folder)
    name = unique("fleet")
    with machine(tmp_path, postgres.settings(name)) as new:
        # The restore stops for good once it has written the links, and comes to the users.
        worked(site.run("export", *flags(new.settings)))
        stall = "FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); END'"
        trigger = "TRIGGER stall BEFORE INSERT ON atajo.users EXECUTE FUNCTION public.stall()"
        postgres.sql(f"CREATE {stall}", f"CREATE {trigger}", database=name)
        command = [BINARY, "restore", folder, "--data", new.data]
        with subprocess.Popen(command, env=new.environment()) as first:
            try:
                sleepers = f"FROM pg_stat_activity WHERE datname = '{name}' AND wait_event = 'PgSleep'"
                eventually(lambda: postgres.sql(f"SELECT 1 {sleepers}"), within=120)
            finally:
                first.kill()
        postgres.sql(f"SELECT pg_terminate_backend(pid) {sleepers}", "DROP FUNCTION stall CASCADE", database=name)

        assert "has not finished" in refusal(new.run("serve", *FREE_PORTS))
        worked(restore(new, folder))
        assert len(new.urls()) == links
        assert "already holds data" in refusal(restore(machine(tmp_path, new.settings), folder))


def runbook_commands(section):
    text = (ROOT / "docs" / "runbook.md").read_text().split(f"\n### {section}\n")[1].split("\n#")[0]
    return re.findall(r"```sh\n(.*?)```", text, re.DOTALL)


def test_the_runbook_takes_postgresql_back_to_a_moment(new_place, site, redis):
    archiving, base_backup, recovery, tidying = runbook_commands("PostgreSQL")
    with Postgres(new_place("history"), fsync=False) as pg:
        server, archive = pg.primary, pg.place.folder.absolute() / "archive"
        archive.mkdir()
        hand_over(archive)

        def follow_runbook(commands, **variables):
            path = f"{program('psql').parent}:/usr/bin:/bin"
            env = server.client_environment() | {"PATH": path, "ARCHIVE": str(archive), "PGDATA": str(server.data)}
            pg.place.run("sh", "-ec", commands, env=env | variables, unprivileged=True)

        follow_runbook(archiving)
        server.stop()
        server.start()
        follow_runbook(base_backup)

        settings = pg.settings() | {"cache.redis": redis.url(unique("cache"), timeout="5s")}
        node = site.serve(*assignments(settings))

        def new_key():
            return worked(site.run("key", "create", "--user", "root", "--admin", *flags(settings))).strip()

        admin = Client(node.url, new_key())
        edited, deleted, blocked = admin.shorten(), admin.shorten(), admin.shorten("https://fine.example/")
        target = pg.sql("SELECT now()")
        admin.patch(edited, long_url=OTHER_URL).expect(200)
        admin.delete(deleted).expect(204)
        admin.request("POST", f"{ADMIN}/blocklist", {"value": "fine.example"}).expect(201)
        intruder = Client(node.url, new_key())
        later = intruder.shorten()

        def visits(client):
            replies = (client.visit(link) for link in (edited, deleted, blocked, later))
            return [reply.headers["Location"] or reply.status for reply in replies]

        assert visits(admin) == [OTHER_URL, 404, 403, URL]
        server.stop()
        assert admin.destination(later) == URL
        [base] = (archive / "base").iterdir()
        follow_runbook(recovery, BASE=base.name, TARGET=target)
        server.start()
        eventually(lambda: pg.sql("SELECT pg_is_in_recovery()") == "f", within=120)
        follow_runbook(tidying)

        node.stop()
        node = site.serve(*assignments(settings | {"cache.redis": redis.url(unique("cache"), timeout="5s")}))
        admin = admin.at(node)
        intruder.at(node).page().expect(401)
        assert visits(admin) == [URL, URL, "https://fine.example/", 404]
        assert admin.codes() == [code_of(link) for link in (blocked, deleted, edited)]
        assert admin.destination(admin.shorten()) == URL
