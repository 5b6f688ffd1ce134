"""Screening, the lists, the review queue and reports. Every URL here is only text: Atajo never fetches one."""

import signal
from urllib.parse import quote, urlencode

import pytest

from support.cases import OTHER_URL, URL, unique
from support.client import code_of
from support.google import Google
from support.process import run
from support.waiting import eventually, from_now, wait_until

BLOCKLIST = "/api/v1/admin/blocklist"
REVIEWS = "/api/v1/admin/reviews"
REPORTS = "/api/v1/reports"
REFUSED = (403, "unsafe_url")
# Made up, under a top-level domain that doesn't exist.
SUSPICIOUS = "http://secure-login-verify-account.update-wallet.signin.xn--9zz/webscr/login.php"


def bad_site():
    return f"{unique('bad')}.example"


def add(admin, value, **fields):
    return admin.request("POST", BLOCKLIST, {"value": value, **fields})


def act(admin, link, action, **fields):
    return admin.request("POST", f"{REVIEWS}/{quote(code_of(link), safe='')}", {"action": action, **fields})


def review(admin, link):
    return admin.request("GET", f"{REVIEWS}/{code_of(link)}").expect(200)


def pages(admin, path, name, **parameters):
    found = []
    while True:
        page = admin.request("GET", f"{path}?{urlencode(parameters)}").expect(200)
        found += page[name]
        if page["next_cursor"] is None:
            return found
        parameters["cursor"] = page["next_cursor"]


def queued(admin, state="open"):
    return [code_of(each) for each in pages(admin, REVIEWS, "reviews", state=state, limit=3)]


def report(client, link, **fields):
    return client.request("POST", REPORTS, {"link": link, **fields})


def publish(file, text):
    """In one step, or a slow test would let the server see the file empty."""
    draft = file.with_suffix(".draft")
    draft.write_text(text)
    draft.replace(file)


def answers(client, link, status, within=30):
    eventually(lambda: client.visit(link).status == status, within)


def test_a_listed_destination_is_refused_at_creation_in_a_batch_and_in_an_edit(admin, owner, anonymous):
    host = bad_site()
    add(admin, host).expect(201)
    for client in (anonymous, owner, admin):
        assert client.post(f"HTTP://www.{host.upper().replace('.', '。')}.:8080/a").problem == REFUSED
    assert [result["status"] for result in owner.shorten_all([URL, f"https://{host}/", "no url"])] == [201, 403, 400]
    link = owner.shorten()
    assert owner.patch(link, long_url=f"https://{host}/", title="Changed").problem == REFUSED
    assert owner.get(link).expect(200) == link


def test_a_cached_link_stops_and_resumes_with_its_entry_in_every_process(site):
    server, other = site.serve(), site.serve(flags=("--roles", "redirect"))
    admin, owner = site.account(server, admin=True), site.account(server)
    link = owner.shorten("https://a.bad.example/x")
    assert owner.visit(link).status == other.anonymous.visit(link).status == 302

    entry = add(admin, "bad.example").expect(201)
    assert owner.visit(link).status == 403
    answers(other.anonymous, link, 403, within=2)
    assert owner.get(link).json["status"] == "blocked"
    assert [row["status"] for row in site.rows()] == ["blocked"]
    eventually(lambda: owner.codes(status="blocked") == [code_of(link)])
    assert site.serve("cache.warm=false").anonymous.visit(link).status == 403

    admin.request("DELETE", f"{BLOCKLIST}/{entry['id']}").expect(204)
    assert owner.visit(link).status == 302
    answers(other.anonymous, link, 302, within=2)
    assert owner.get(link).json["status"] == "active"
    eventually(lambda: owner.codes(status="active") == [code_of(link)])
    assert admin.request("DELETE", f"{BLOCKLIST}/{entry['id']}").problem == (404, "not_found")


def test_a_file_is_read_again_when_it_changes_and_a_broken_one_changes_nothing(site):
    file = site.scratch / "hosts"
    publish(file, "127.0.0.1 localhost\n")
    server = site.serve(f"abuse.blocklists={file}")
    admin = site.account(server, admin=True)
    link = admin.shorten("https://bad.example/")
    assert admin.visit(link).status == 302

    publish(file, "0.0.0.0 bad.example\nnot a site\n")
    answers(admin, link, 403)
    (loaded,) = eventually(lambda: [it for it in admin.request("GET", BLOCKLIST).json["files"] if it["entries"]])
    assert (loaded["entries"], loaded["bad_lines"], loaded["error"]) == (1, 1, None)
    assert loaded["first_bad_lines"][0].startswith("Line 2: 'not a site'")

    publish(file, "<html>Too many requests</html>")
    eventually(lambda: server.metric("atajo_list_reloads_total", result="failed") == 1)
    server.process.send_signal(signal.SIGHUP)
    eventually(lambda: server.metric("atajo_list_reloads_total", result="failed") == 2)
    assert admin.visit(link).status == 403
    assert "web page" in admin.request("GET", BLOCKLIST).json["files"][0]["error"]

    publish(file, "")
    answers(admin, link, 302)


def test_a_missing_list_stops_the_start(site):
    done = site.run(
        "serve", "--listen", "127.0.0.1:0", "--set", "server.ops_listen=off", "--set", "abuse.allowlists=gone"
    )
    assert done.returncode == 2
    assert "gone" in done.stderr
    assert "abuse.allowlists" in done.stderr


def test_entries_are_kept_once_listed_by_page_and_checked(admin, owner):
    host = bad_site()
    first = add(admin, f"*.{host.upper()}.", note="<b>Año</b>").expect(201)
    assert (first["kind"], first["value"]) == ("domain", host)
    assert add(admin, host).expect(200) == first
    allowed = add(admin, f"https://{host}/safe", list="allow").expect(201)
    pattern = add(admin, f"{host}\\.exe$", kind="pattern").expect(201)
    assert pages(admin, BLOCKLIST, "entries", q=host, limit=1) == [pattern, allowed, first]
    assert pages(admin, BLOCKLIST, "entries", q=host, list="allow") == [allowed]
    assert owner.post(f"https://{host}/safe/page").status == 201
    assert owner.post(f"https://example.com/{host}.EXE").problem == REFUSED

    for field, value in (("value", "com"), ("value", "/(/"), ("kind", "link"), ("list", "grey"), ("note", "x" * 501)):
        assert admin.request("POST", BLOCKLIST, {"value": bad_site(), field: value}).expect(400)["field"] == field
    assert admin.request("GET", f"{BLOCKLIST}?cursor=x").expect(400)["field"] == "cursor"


def test_a_replay_gives_the_first_answer_though_the_lists_have_changed(admin, owner):
    before, after = bad_site(), bad_site()
    entry = add(admin, before).expect(201)
    links = [{"long_url": f"https://{host}/"} for host in (before, after)]
    first = owner.post_batch(links, "once").expect(200)
    admin.request("DELETE", f"{BLOCKLIST}/{entry['id']}").expect(204)
    add(admin, after).expect(201)
    assert owner.post_batch(links, "once").expect(200) == first
    assert owner.visit(first["results"][1]["link"]).status == 403


def test_only_a_strangers_link_is_held_and_its_owner_learns_no_score(admin, owner, anonymous):
    held, flagged = anonymous.shorten(SUSPICIOUS), owner.shorten(SUSPICIOUS)
    assert (held["status"], flagged["status"]) == ("held", "active")
    assert (anonymous.visit(held).status, anonymous.visit(flagged).status) == (403, 302)
    assert flagged.keys() == owner.shorten().keys()
    eventually(lambda: code_of(flagged) in queued(admin, "flagged"))
    assert code_of(held) in queued(admin, "held")
    seen = review(admin, held)
    assert seen["score"] >= 0.9
    assert seen["reasons"]

    assert act(admin, held, "approve").expect(200)["decision"]["verdict"] == "approved"
    assert anonymous.visit(held).status == 302
    assert code_of(held) not in queued(admin)
    assert anonymous.shorten("http://secure-login-verify-account.example/webscr/login.php")["status"] == "active"
    assert anonymous.shorten(SUSPICIOUS.replace("signin", "x" * 64))["status"] == "active"


@pytest.mark.parametrize(
    ("setting", "verdict"),
    [("abuse.classifier=hold", "hold"), ("abuse.classifier=flag", "flag"), ("abuse.classifier=off", "allow")],
)
def test_the_classifier_does_no_more_than_it_may(site, setting, verdict):
    assert site.run("abuse", "score", "--set", setting, input=SUSPICIOUS.encode()).stdout.split("\t")[0] == verdict


def test_an_owner_cannot_shake_off_a_hold_or_a_block(admin, anonymous):
    held = anonymous.shorten(SUSPICIOUS)
    holder = anonymous.using(held["manage_token"])
    assert holder.patch(held, long_url=URL, expires_at=from_now(3600)).expect(200)["status"] == "held"
    assert act(admin, held, "approve", long_url=SUSPICIOUS).problem == (409, "destination_changed")
    act(admin, held, "approve", long_url=URL).expect(200)
    assert holder.patch(held, long_url=SUSPICIOUS).expect(200)["status"] == "held"

    act(admin, held, "block").expect(200)
    assert holder.patch(held, long_url=OTHER_URL, expires_at=None).expect(200)["status"] == "blocked"
    assert act(admin, held, "unblock").expect(200)["status"] == "held"
    assert holder.visit(held).status == 403

    host = bad_site()
    listed = anonymous.shorten(f"https://{host}/")
    add(admin, host).expect(201)
    assert anonymous.using(listed["manage_token"]).patch(listed, long_url=URL).expect(200)["status"] == "held"
    assert [reason["code"] for reason in review(admin, listed)["reasons"]] == ["was_blocked"]


def test_an_expired_link_is_screened_when_it_is_revived(admin, anonymous):
    link = anonymous.shorten()
    holder = anonymous.using(link["manage_token"])
    expires_at = eventually(lambda: holder.patch(link, expires_at=from_now(0.3)).json.get("expires_at"))
    wait_until(expires_at)
    holder.patch(link, long_url=SUSPICIOUS).expect(200)
    assert holder.patch(link, expires_at=None).expect(200)["status"] == "held"


def test_blocking_a_domain_spares_the_other_users_of_a_shared_host(admin, owner):
    host = bad_site()
    link, sibling = owner.shorten(f"https://a.{host}/"), owner.shorten(f"https://b.{host}/")
    assert act(admin, link, "block_domain", domain="example").expect(400)["field"] == "domain"
    blocked = act(admin, link, "block_domain").expect(200)
    assert (blocked["status"], blocked["blocked_by"], blocked["domain"]) == ("blocked", "admin", host)
    assert owner.visit(sibling).status == 403
    assert review(admin, sibling)["blocked_by"] == "blocklist"

    shared = owner.shorten("https://docs.google.com/document/d/1")
    assert act(admin, shared, "block_domain").problem == (409, "shared_host")
    assert owner.visit(shared).status == 302


def test_suspending_an_owner_ends_their_keys_and_blocks_the_link(admin, owner, anonymous):
    link = owner.shorten()
    assert act(admin, link, "suspend_owner").expect(200)["user_name"]
    assert owner.post().status in (401, 403)
    assert anonymous.visit(link).status == 403
    assert act(admin, anonymous.shorten(), "suspend_owner").problem == (409, "no_owner")
    assert act(admin, admin.shorten(), "suspend_owner").problem == (409, "own_link")


def test_reports_queue_a_link_and_never_disable_it(admin, owner, anonymous):
    link = owner.shorten(custom_alias=unique("año/"))
    assert report(anonymous, link["short_url"] + "+", category="spam", comment="<i>No</i>").expect(202) == {
        "short_code": code_of(link)
    }
    for _ in range(54):
        report(anonymous, code_of(link)).expect(202)
    assert anonymous.visit(link).status == 302
    assert code_of(link) in queued(admin, "reported")
    kept = pages(admin, "/api/v1/admin/reports", "reports", code=code_of(link), limit=20)
    assert len(kept) == 50
    assert (kept[-1]["category"], kept[-1]["comment"]) == ("spam", "<i>No</i>")
    assert act(admin, link, "approve").expect(200)["reports"] == 0

    assert report(anonymous, unique()).problem == (404, "not_found")
    assert report(anonymous, code_of(link), comment="x" * 1001).expect(400)["field"] == "comment"
    assert report(anonymous, code_of(link), category="dull").expect(400)["field"] == "category"


def test_reports_are_limited_for_each_address(site):
    client = site.serve("limits.enabled=true", "limits.reports=2/1h").anonymous
    link = client.shorten()
    assert [report(client, code_of(link)).status for _ in range(3)] == [202, 202, 429]


def test_an_allowlist_overrules_the_reputation_service_even_after_a_block(site):
    with Google() as google:
        google.add("bad.example/")
        assert site.import_file("short_code,long_url\nold,https://bad.example/\n").returncode == 0
        server = site.serve(*google.settings())
        admin = site.account(server, admin=True)
        answers(admin, "old", 403)
        seen = review(admin, "old")
        assert (seen["blocked_by"], seen["reasons"][0]["code"]) == ("safe_browsing", "social_engineering")
        add(admin, "bad.example", list="allow").expect(201)
        assert admin.post("https://bad.example/a").status == 201
        answers(admin, "old", 302)


def test_an_account_that_is_not_trusted_is_held_like_a_stranger(admin, owner):
    link = owner.shorten()
    admin.request("PATCH", f"/api/v1/admin/users/{link['user_id']}", {"trusted": False}).expect(200)
    assert owner.shorten(SUSPICIOUS)["status"] == "held"


def test_an_import_is_screened_without_flooding_the_queue(site):
    site.run("abuse", "block", "bad.example")
    rows = f"a,https://bad.example/,\nb,{SUSPICIOUS},\nc,https://bad.example/,deleted\nd,{URL},held\n"
    done = site.import_file("short_code,long_url,status\n" + rows)
    assert done.returncode == 1
    assert "Row 2: That URL is on this service's blocklist" in done.stderr
    assert set(site.urls()) == {"b", "c", "d"}
    assert site.run("abuse", "queue").stdout == f"d\theld\t0.000\t0\timported_held\t{URL}\n"

    assert site.run("abuse", "review", "b", "block").returncode == 0
    assert site.import_file(site.export()).returncode == 0


def test_score_gives_a_verdict_for_each_url_and_makes_no_data_folder(tmp_path):
    (tmp_path / "block").write_text("bad.example\n")
    (tmp_path / "allow").write_text(SUSPICIOUS + "?known\n")
    lines = [
        URL,
        "",
        "bad.example/a",
        SUSPICIOUS,
        SUSPICIOUS + "?known",
        "javascript:alert(1)",
        "http://localhost/",
        "x" * 99999,
    ]
    flags = ("--set", "abuse.blocklists=block", "--set", "abuse.allowlists=allow")
    done = run("abuse", "score", *flags, input="\r\n".join(lines).encode("utf-16"), cwd=tmp_path)
    verdicts, scores = zip(*(line.split("\t") for line in done.stdout.splitlines()), strict=True)
    assert verdicts == ("allow", "refuse", "hold", "allow", "refuse", "refuse", "refuse")
    assert all(0 <= float(score) <= 1 for score in scores)
    assert not (tmp_path / "data").exists()
    assert "blocklist" in run("abuse", "score", "--explain", *flags, input=b"bad.example", cwd=tmp_path).stdout


@pytest.mark.parametrize("written", ["*.zip", r"/\.exe$/"])
def test_an_entry_is_unlisted_by_the_value_that_is_shown(site, written):
    entry = site.run("abuse", "block", written).stdout
    assert site.run("abuse", "unlist", entry.split("\t")[3]).stdout == entry
    assert site.run("abuse", "lists").stdout == ""


def test_commands_work_the_lists_and_the_queue_beside_a_server(site):
    server = site.serve()
    client = server.anonymous
    link, held = client.shorten("https://bad.example/"), client.shorten(SUSPICIOUS)
    entry = site.run("abuse", "block", "BAD.example", "--note", "a\tb").stdout
    assert entry.split("\t")[1:4] == ["block", "domain", "bad.example"]
    assert site.run("abuse", "lists").stdout == entry
    assert site.run("abuse", "score", input=b"bad.example").stdout.startswith("refuse\t")
    answers(client, link, 403)
    assert site.run("abuse", "unlist", "bad.example").stdout == entry
    answers(client, link, 302)
    assert site.run("abuse", "unlist", "bad.example").returncode == 2

    report(client, code_of(link), comment="two\nlines").expect(202)
    assert len(site.run("abuse", "reports").stdout.splitlines()) == 1
    assert {line.split("\t")[0] for line in site.run("abuse", "queue").stdout.splitlines()} == {
        code_of(link),
        code_of(held),
    }
    site.run("abuse", "review", code_of(link), "approve")
    site.run("abuse", "review", code_of(held), "block-domain")
    assert site.run("abuse", "queue").stdout == ""

    decisions = site.run("abuse", "decisions").stdout
    header, *rows = decisions.splitlines()
    assert header == "label\tsource\turl"
    assert sorted(rows) == ["benign\treviews\thttps://bad.example/", f"phishing\treviews\t{SUSPICIOUS}"]
    assert site.account(server, admin=True).request("GET", "/api/v1/admin/decisions").body.decode() == decisions
