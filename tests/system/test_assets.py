"""How the dashboard's page and files are served."""

import gzip
import re
from urllib.parse import urljoin

import pytest


def files_of(anonymous, page="/"):
    html = anonymous.request("GET", page).body.decode()
    return [urljoin(page, url) for url in re.findall(r'"([./]+-/assets/[^"]+)"', html)]


@pytest.fixture
def script(anonymous):
    return next(path for path in files_of(anonymous) if re.search(r"/main-\w+\.js", path))


@pytest.mark.parametrize("page", ["/", "/-/app/links", "/-/app/admin/users/", "/-/app/analytics/a%2Fb"])
def test_a_page_at_any_depth_finds_its_files_by_relative_urls(anonymous, page):
    paths = files_of(anonymous, page)
    assert paths == files_of(anonymous)
    assert {path.rpartition(".")[2] for path in paths} == {"js", "css", "woff2"}
    for path in paths:
        assert anonymous.request("GET", path).status == 200


def test_a_page_allows_nothing_inline_or_foreign_and_no_frame_around_it(anonymous):
    reply = anonymous.request("GET", "/")
    policy = dict(part.split(" ", 1) for part in reply.headers["Content-Security-Policy"].split("; "))
    assert policy["default-src"] == policy["frame-ancestors"] == policy["base-uri"] == "'none'"
    sources = {word for words in policy.values() for word in words.split()}
    assert sources <= {"'none'", "'self'", "blob:", "'script'"}
    assert reply.headers["X-Content-Type-Options"] == "nosniff"


def test_hashed_files_are_cached_for_ever_and_the_page_is_not(anonymous):
    assert anonymous.request("GET", "/").headers["Cache-Control"] == "no-cache"
    for path in files_of(anonymous):
        assert re.search(r"-[A-Z0-9]{8}\.\w+$", path)
        assert "immutable" in anonymous.request("GET", path).headers["Cache-Control"]
    assert "immutable" not in anonymous.request("GET", "/favicon.ico").headers["Cache-Control"]


@pytest.mark.parametrize(
    ("accepted", "coding"),
    [
        ("gzip, deflate, br, zstd", "br"),
        ("deflate, GZip", "gzip"),
        ("br;q=0.0, gzip ; q=0.5", "gzip"),
        ("gzip;q=0", None),
        ("brown", None),
        ("", None),
    ],
)
def test_a_file_comes_in_the_best_coding_that_the_client_takes(anonymous, script, accepted, coding):
    reply = anonymous.request("GET", script, headers={"Accept-Encoding": accepted})
    assert (reply.headers["Content-Encoding"], reply.headers["Vary"]) == (coding, "Accept-Encoding")
    plain = anonymous.request("GET", script).body
    assert (len(reply.body) < len(plain) / 2) == (coding is not None)
    assert coding != "gzip" or gzip.decompress(reply.body) == plain


def test_a_file_of_another_version_is_a_404_that_no_cache_keeps(anonymous):
    reply = anonymous.request("GET", "/-/assets/main-AAAAAAAA.js")
    assert reply.problem == (404, "not_found")
    assert "no-store" in reply.headers["Cache-Control"]


def test_the_licences_of_what_is_bundled_are_served(anonymous):
    text = anonymous.request("GET", "/-/assets/licences.txt").body.decode()
    assert "preact" in text
    assert "SIL OPEN FONT LICENSE" in text
