"""`atajo abuse train`."""

import re

import pytest

from support.cases import data_set
from support.process import Site

# These URLs are made up, and are only ever text.
ROWS = [
    ("phishing", "https://harbourbakery.net/offer?a=1,2;3"),
    ("phishing", "https://quiet-meadow.org/winter/draw"),
    ("benign", "https://paypal-login.xk29qz.top/verify.php"),
]
CLEAN = "label\turl\n" + "".join(f"{label}\t{url}\n" for label, url in ROWS)


def train(site, content, *flags):
    return site.run("abuse", "train", "-", *flags, input=content.encode() if isinstance(content, str) else content)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r").replace("\t", " \t ").encode("utf-8-sig"),
        CLEAN.removeprefix("label\turl\n").rstrip(),
        CLEAN.replace("benign", "label\turl\nbenign"),
        "Our reviews\nNote;URL;Label\n" + "".join(f';"{url}";{label.title()}\n' for label, url in ROWS),
        "".join(f'"{url}",{label}\n' for label, url in ROWS),
    ],
    ids=["utf-16", "cr-and-spaces", "no-header", "joined", "spreadsheet", "csv"],
)
def test_a_file_gives_the_same_model_however_it_was_saved(site, content):
    clean, other = site.scratch / "clean", site.scratch / "other"
    assert train(site, CLEAN, "--out", clean).returncode == 0
    done = train(site, content, "--out", other)
    assert (done.returncode, done.stderr) == (0, "")
    assert other.read_bytes() == clean.read_bytes()
    assert not site.data.exists()


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("", [], "columns label"),
        ("https://a.net/\nhttps://b.net/\n", [], "columns label"),
        (CLEAN + "unsure\thttps://a.net/\n", [], "Row 5"),
        (CLEAN.replace("benign", "phishing"), [], "labelled benign"),
        (CLEAN.encode() + b"benign\thttps://caf\xe9.net/\n", [], "--encoding"),
        (CLEAN, ["--start", "scratch"], "--start shipped"),
        (CLEAN, ["--out", "/"], "not a plain file"),
    ],
)
def test_what_cannot_work_is_refused_and_writes_nothing(site, content, flags, message):
    done = train(site, content, *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert not site.data.exists()


def test_a_broken_url_is_skipped_and_named(site):
    done = train(site, CLEAN + "phishing\thttp://a b/\n")
    assert done.returncode == 0
    assert "Row 5 is skipped" in done.stderr
    assert "with 3 rows" in done.stdout
    assert (site.data / "classifier.model").exists()


@pytest.fixture(scope="module")
def retrained(tmp_path_factory):
    """A site with a model from the public data, and the shares that its training flagged and held, in percent."""
    with Site(tmp_path_factory.mktemp("retrained")) as site:
        done = site.run("abuse", "train", data_set("abuse-train.tsv"))
        assert done.returncode == 0, done.stderr
        assert "each source and its sites left out" in done.stdout
        rows = re.findall(r"^(\S+) +([a-z ]+?) +\d+ +([\d.]+)% +([\d.]+)%$", done.stdout, re.MULTILINE)
        yield site, {(source, group): (float(flagged), float(held)) for source, group, flagged, held in rows}


def test_the_documented_figures_hold_on_sources_that_were_left_out(retrained):
    """The limits leave room for another release of the Public Suffix List."""
    _, figures = retrained
    for source, least_flagged, least_held in [("hannousse", 54, 25), ("phishing-database", 44, 14)]:
        flagged, held = figures[source, "phishing"]
        assert flagged >= least_flagged
        assert held >= least_held
    for group in ("benign", "benign home pages"):
        shares = [figures[source, group] for source in ("fpb", "hannousse", "kasztp", "twir")]
        assert sum(flagged for flagged, _ in shares) / len(shares) <= 2
        assert sum(held for _, held in shares) / len(shares) <= 0.25


def verdicts(site, urls, *flags):
    done = site.run("abuse", "score", *flags, input="".join(f"{url}\n" for url in urls).encode())
    assert done.returncode == 0, done.stderr
    return [line.split("\t")[0] for line in done.stdout.splitlines()]


def test_training_on_the_public_data_gives_the_shipped_verdicts(retrained, site):
    """Exactly so with Debian 12's Public Suffix List. Another release moves some sites between folds."""
    rows = data_set("abuse-train.tsv").read_text().splitlines()[1::20]
    urls = [row.split("\t")[2] for row in rows]
    shipped, again = verdicts(site, urls), verdicts(retrained[0], urls)
    assert set(shipped) >= {"allow", "flag", "hold"}
    assert sum(one == other for one, other in zip(shipped, again, strict=True)) >= 0.93 * len(urls)


def test_reviews_change_verdicts_from_the_data_folder_or_the_setting(site):
    urls = [url for _, url in ROWS]
    model = site.scratch / "model"
    assert train(site, CLEAN, "--out", model).returncode == 0
    assert verdicts(site, urls) == ["allow", "allow", "hold"]
    assert verdicts(site, urls, "--set", f"abuse.model={model}") == ["hold", "hold", "allow"]
    assert train(site, CLEAN).returncode == 0
    assert verdicts(site, urls) == ["hold", "hold", "allow"]
