"""`atajo import` and `atajo export`."""

import json
import re

import pytest

from support.cases import OTHER_URL, URL, unique
from support.process import Site
from support.waiting import eventually, from_now, wait_until

HEADER = "short_code,long_url\n"
PLAIN = f"{HEADER}one,{URL}\naño,{OTHER_URL}\n"
LINKS = {"one": URL, "año": OTHER_URL}


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        pytest.param(PLAIN, [], id="plain"),
        pytest.param(PLAIN.rstrip(), [], id="no last line end"),
        pytest.param(PLAIN.replace("\n", "\n\n"), [], id="blank lines"),
        pytest.param("\ufeff" + PLAIN.replace("\n", "\r\n"), [], id="BOM and CRLF"),
        pytest.param(PLAIN.replace(",", ";"), [], id="semicolons"),
        pytest.param(re.sub("[^,\n]+", r'"\g<0>"', PLAIN), [], id="quoted"),
        pytest.param(f"long_url,short_code\n{URL},one\n{OTHER_URL},año\n", [], id="columns swapped"),
        pytest.param(PLAIN.encode("utf-16"), [], id="UTF-16 with its mark"),
        pytest.param(PLAIN.encode("cp1252"), ["--encoding", "windows-1252"], id="a named encoding"),
    ],
)
def test_a_file_imports_as_spreadsheets_save_it(site, content, flags):
    done = site.import_file(content, *flags)
    assert done.returncode == 0, done.stderr
    assert site.urls() == LINKS


def test_bad_rows_are_refused_by_number_and_the_rest_go_in(site):
    rows = [f"one,{URL},,", "a,not a url,,", f"b c,{URL},,", f"one,{OTHER_URL},,", "d", f"e,{URL},odd,"]
    rows += [f"f,{URL},,01/02/2040", "g,javascript:void(0),,", f"año,{OTHER_URL},,"]
    done = site.import_file("\n".join(["short_code,long_url,status,expires_at", *rows]))
    assert done.returncode == 1
    assert sorted(map(int, re.findall(r"(?i)row (\d+)", done.stdout + done.stderr))) == [3, 4, 5, 6, 7, 8, 9]
    assert site.urls() == LINKS


@pytest.mark.parametrize(
    ("content", "flags"),
    [(b"", []), (b"name,colour\nsky,blue\n", []), (bytes(range(256)), []), (PLAIN, ["--encoding", "no-such"])],
    ids=["empty", "other columns", "binary", "unknown encoding"],
)
def test_a_file_that_cannot_be_read_exits_2(site, content, flags):
    site.data.mkdir()
    done = site.import_file(content, *flags)
    assert (done.returncode, bool(done.stderr), site.urls()) == (2, True, {})


@pytest.mark.parametrize("name", ["missing.csv", "."])
def test_a_path_that_is_no_file_exits_2(site, name):
    done = site.run("import", site.scratch / name)
    assert done.returncode == 2
    assert str(site.scratch / name) in done.stderr


def test_text_in_another_encoding_is_not_guessed_at(site):
    site.data.mkdir()
    done = site.import_file(f"{HEADER}one,{URL}/é\n".encode("cp1252"))
    assert done.returncode != 0
    assert "--encoding" in done.stderr
    assert site.urls() == {}


def test_a_dry_run_gives_the_real_verdict_and_writes_nothing(site):
    assert site.import_file(PLAIN, "--dry-run").returncode == 0
    assert site.import_file(PLAIN + "bad,not a url\n", "--dry-run").returncode == 1
    assert site.urls() == {}
    site.import_file(PLAIN)
    assert site.import_file(f"{HEADER}one,{OTHER_URL}\n", "--dry-run").returncode == 1


@pytest.mark.parametrize(("flags", "user"), [([], "admin"), (["--user", "importer"], "importer")])
def test_imported_links_belong_to_their_user_and_show_in_a_running_server(shared_site, server, flags, user):
    code = unique()
    assert server.anonymous.destination(code) is None
    assert shared_site.import_file(f"{HEADER}{code},{URL}\n", *flags).returncode == 0
    eventually(lambda: server.anonymous.destination(code) == URL)
    assert shared_site.account(server, user).codes(q=code) == [code]


def test_importing_again_changes_nothing(site):
    site.import_file(PLAIN)
    before = site.export("--format", "jsonl")
    wait_until(from_now(1))
    assert site.import_file(PLAIN).returncode == 0
    assert site.export("--format", "jsonl") == before


def test_an_import_does_not_revive_a_deleted_link(site):
    site.import_file(PLAIN)
    admin = site.account(site.serve(), "admin")
    admin.delete("one").expect(204)
    site.import_file(PLAIN)
    assert admin.get("one").json["status"] == "deleted"


def test_a_large_file_goes_in_and_comes_out_whole(site):
    links = {f"code{number}": f"{URL}/{number}" for number in range(10_000)}
    assert site.import_file(HEADER + "".join(f"{code},{url}\n" for code, url in links.items())).returncode == 0
    assert site.urls() == links


def test_a_mistyped_folder_does_not_export_as_empty(site):
    done = site.run("export")
    assert (done.returncode, done.stdout) == (2, "")
    assert str(site.data) in done.stderr


def test_json_lines_hold_a_link_each(site):
    link = site.account(site.serve()).shorten(title='a "b"\nc', tags=["x,y"], expires_at="2040-01-01")
    [line] = map(json.loads, site.export("--format", "jsonl").splitlines())
    for field in ("short_code", "long_url", "status", "expires_at", "title", "tags", "created_at"):
        assert line[field] == link[field]


def test_a_round_trip_keeps_every_link_and_revives_no_dead_one(site, tmp_path_factory):
    owner = site.account(site.serve())
    owner.shorten(f'{URL}?a=1,2;3#"', custom_alias="docs/año")
    owner.shorten(custom_alias="later", expires_at="2040-01-01T00:00:00.250Z")
    owner.delete(owner.shorten(custom_alias="deleted")).expect(204)
    wait_until(owner.shorten(custom_alias="expired", expires_at=from_now(1))["expires_at"])

    with Site(tmp_path_factory.mktemp("copy")) as copy:
        assert copy.import_file(site.export("--format", "csv")).returncode == 0
        assert copy.export() == site.export()
        admin = copy.account(copy.serve(), "admin")
        for code in ("docs/año", "later", "deleted", "expired"):
            assert admin.destination(code) == owner.destination(code)
            for field in ("long_url", "status", "expires_at"):
                assert admin.get(code).json[field] == owner.get(code).json[field]
        assert admin.destination("deleted") is admin.destination("expired") is None
