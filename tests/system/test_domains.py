"""Several domains: each has codes, users and redirects of its own, and one host may have the API to itself."""

import contextlib
import http.client
import json
import re
from urllib.parse import quote, urlencode, urlsplit

import pytest

from support.backups import back_up, refusal, restore, worked
from support.browser import new_user, signed_in
from support.cases import OTHER_URL, URL, unique
from support.clicks import click, counted
from support.client import LINKS, code_of
from support.ledger import audited
from support.process import Site
from support.waiting import eventually

DOMAINS = "/api/v1/admin/domains"
SETTINGS = "/api/v1/admin/settings"


def new_host():
    return f"{unique('go').lower()}.example"


def add(admin, host=None, **fields):
    return admin.request("POST", DOMAINS, {"domain": host or new_host(), **fields}).expect(201)["domain"]


def at(client, host, path, headers=None):
    """The status and the Location that a visitor of that host gets."""
    reply = client.request("GET", path, headers={"Host": host} | (headers or {}))
    return reply.status, reply.headers["Location"]


def status_at(server, host, method, path):
    """Past the OpenAPI file, which describes the routes where they are served."""
    with contextlib.closing(http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=60)) as connection:
        connection.request(method, path, headers={"Host": host})
        return connection.getresponse().status


def fault(reply):
    return (*reply.problem, reply.json.get("field"))


def usable(client):
    return [row["domain"] for row in client.request("GET", "/api/v1/domains").expect(200)["domains"]]


@pytest.fixture(scope="module")
def shared_site(site_of_module):
    """Domains belong to the whole service, so other tests don't get these."""
    return site_of_module


@pytest.fixture(scope="module")
def server(shared_site):
    return shared_site.serve("server.public_url=https://s.example")


@pytest.fixture(scope="module")
def admin(shared_site, server):
    return shared_site.account(server, admin=True)


def test_a_code_differs_by_domain_and_answers_on_no_other(admin, owner, anonymous):
    host, empty, code = add(admin), add(admin), unique()
    owner.shorten(URL, custom_alias=code, domain="S.example")
    link = owner.shorten(OTHER_URL, custom_alias=code, domain=host.upper())
    only = owner.shorten(domain=host)
    assert (link["domain"], link["short_url"]) == (host, f"https://{host}/{code}")
    assert owner.post(custom_alias=code, domain=host).problem == (409, "alias_taken")

    for spelling in (host, host.upper(), f"{host}.", f"{host}.:8443"):
        assert at(anonymous, spelling, f"/{code}") == (302, OTHER_URL)
    for other in ("s.example", "unknown.example", f"www.{host}", "[::1]:80"):
        assert at(anonymous, other, f"/{code}") == (302, URL)
        assert at(anonymous, other, f"/{code_of(only)}") == (404, None)
    assert at(anonymous, empty, f"/{code}") == (404, None)

    # An international name is one domain however it is written.
    assert add(admin, "Bücher.example") == "xn--bcher-kva.example"
    assert admin.request("GET", f"{DOMAINS}/{quote('BÜCHER.example')}").expect(200)["host"] == "bücher.example"
    books = owner.shorten(domain="bücher.example")
    assert at(anonymous, "xn--bcher-kva.example", f"/{code_of(books)}") == (302, URL)

    for own in (link["short_url"], f"http://{empty}./any"):
        assert owner.post(own).problem == (400, "invalid_url")
    owner.shorten(f"https://{host}/")


def test_every_call_about_a_link_takes_its_domain(admin, owner, anonymous):
    host, code = add(admin), unique()
    usual, _ = (owner.shorten(custom_alias=code, domain=domain) for domain in (None, host))
    path, query = f"{LINKS}/{code}", f"?domain={host}"

    owner.request("PATCH", path + query, {"title": "there"}).expect(200)
    titles = [owner.request("GET", path + end).expect(200)["title"] for end in ("", "?domain=s.example", query)]
    assert titles == [None, None, "there"]
    assert owner.request("GET", f"{path}?domain=unknown.example").problem == (404, "not_found")
    assert fault(owner.request("GET", f"{path}?domain=a/b")) == (400, "invalid_domain", "domain")
    assert fault(owner.request("GET", f"{path}{query}&domain={host}")) == (400, "invalid_parameter", "domain")

    images = [owner.request("GET", f"{path}/qr{end}") for end in ("?size=128", f"{query}&size=128")]
    assert [image.status for image in images] == [200, 200]
    assert images[0].body != images[1].body
    free = [
        owner.request("GET", f"/api/v1/aliases/{code}?domain={one}").json["available"] for one in (host, add(admin))
    ]
    assert free == [False, True]

    posted = [click(code, domain=f"{host.upper()}:443"), click(code, domain=host), click(code, domain="cdn.example")]
    assert admin.post_clicks(posted).expect(202)["accepted"] == 3
    counted(owner, usual, 1)
    eventually(lambda: owner.analytics(code, domain=host).expect(200)["total_clicks"] == 2)

    change = {"action": "add_tags", "tags": ["t"], "codes": [{"short_code": code, "domain": host}]}
    assert owner.request("POST", f"{LINKS}/bulk", change).expect(200)["results"][0]["domain"] == host
    assert owner.get(usual).json["tags"] == []
    for action, status in (("pause", 404), ("resume", 302)):
        owner.request("POST", f"{LINKS}/bulk", {"action": action, "codes": [code], "domain": host}).expect(200)
        assert at(anonymous, host, f"/{code}")[0] == status

    owner.request("DELETE", path + query).expect(204)
    assert [at(anonymous, one, f"/{code}")[0] for one in (host, "s.example")] == [404, 302]


def test_a_misspelt_domain_never_deletes_the_default_domains_link(admin, owner):
    host, link = add(admin), owner.shorten()
    path = f"/api/v1/links/{code_of(link)}"
    for name in ("domian", "Domain", "domains"):
        for target in (path, f"{path}/clicks"):
            assert fault(owner.request("DELETE", f"{target}?{name}={host}")) == (400, "invalid_parameter", name)
    assert owner.destination(link) == link["long_url"]
    owner.request("DELETE", f"{path}?_=1").expect(204)


def test_a_guarded_link_is_reported_by_its_own_short_url(site):
    server = site.serve("server.public_url=http://s.example:8000")
    admin, anonymous = site.account(server, admin=True), server.anonymous
    host = add(admin)
    link = admin.shorten(custom_alias=unique(), domain=host, password="open sesame")
    page = anonymous.request("GET", f"/{code_of(link)}", headers={"Host": host}).body.decode()
    form = anonymous.request("GET", re.search(r'/-/report\?[^"]+', page)[0], headers={"Host": host}).body.decode()
    assert f'value="{link["short_url"]}"' in form


def test_a_report_and_a_block_reach_only_the_link_of_their_domain(shared_site, admin, owner, anonymous):
    host, code = add(admin), unique()
    for domain in (None, host):
        owner.shorten(custom_alias=code, domain=domain)
    assert (
        f"https://{host}/{code}".encode()
        in anonymous.request("GET", f"/-/report?link={code}", headers={"Host": host}).body
    )
    form = urlencode({"link": code, "category": "spam"}).encode()
    anonymous.request("POST", "/-/report", form, {"Host": host}).expect(303)
    reports = admin.request("GET", f"/api/v1/admin/reports?code={code}&domain={host}").expect(200)["reports"]
    assert [report["link_domain"] for report in reports] == [host]
    assert admin.request("GET", f"/api/v1/admin/reports?code={code}").expect(200)["reports"] == []

    admin.request("POST", f"/api/v1/admin/reviews/{code}?domain={host}", {"action": "block"}).expect(200)
    assert [at(anonymous, one, f"/{code}")[0] for one in (host, "s.example")] == [403, 302]
    assert worked(shared_site.run("abuse", "review", f"{host}/{code}", "unblock")).startswith(f"{host}/{code}\t")
    eventually(lambda: at(anonymous, host, f"/{code}")[0] == 302)


def test_only_those_whom_a_domain_admits_make_links_on_it(server, admin, owner, anonymous):
    user = new_user(admin)
    member = signed_in(server, user)
    workspace = owner.shorten()["workspace_id"]
    open_to_all, of_accounts = add(admin, access="everyone"), add(admin)
    of_user, of_workspace = add(admin, users=[user["name"].upper()]), add(admin, workspaces=[workspace])
    hosts = {open_to_all, of_accounts, of_user, of_workspace}

    for caller, allowed in (
        (anonymous, {open_to_all}),
        (member, hosts - {of_workspace}),
        (owner, hosts - {of_user}),
        (admin, hosts),
    ):
        assert usable(caller)[0] is None
        assert hosts & set(usable(caller)) == allowed
        for host in allowed:
            assert caller.shorten(domain=host)["domain"] == host
        for host in hosts - allowed:
            assert fault(caller.post(domain=host)) == (403, "domain_not_allowed", "domain")
            assert caller.request("GET", f"/api/v1/aliases/any?domain={host}").status == 403
    assert fault(admin.post(domain="unknown.example")) == (400, "unknown_domain", "domain")

    made = member.shorten(domain=of_user)
    assert admin.request("GET", f"{DOMAINS}/{of_user}").json["users"] == [{"id": user["id"], "name": user["name"]}]
    assert admin.request("PATCH", f"{DOMAINS}/{of_user}", {"users": None}).expect(200)["access"] == "listed"
    assert member.post(domain=of_user).status == 403
    assert at(anonymous, of_user, f"/{code_of(made)}") == (302, URL)


def test_a_domain_redirects_its_home_and_its_unknown_codes_but_never_in_a_circle(server, admin, anonymous):
    host = add(admin, home_url="example.com/home", not_found_url="https://example.com/lost")
    other = add(admin, home_url=f"https://{host}/")
    assert at(anonymous, host, "/") == (302, "https://example.com/home")
    assert at(anonymous, host, "/nothing") == (302, "https://example.com/lost")
    assert [at(anonymous, other, "/nothing")[0], at(anonymous, "s.example", "/")[0]] == [404, 200]
    assert at(signed_in(server, new_user(admin)), host, "/")[0] == at(anonymous, host, "/-/app/signin")[0] == 200

    later = new_host()
    admin.request("PATCH", f"{DOMAINS}/{host}", {"not_found_url": f"https://{later}/"}).expect(200)
    for field, url in (
        ("home_url", f"https://{host}"),
        ("home_url", f"http://{other}/?from=here"),
        ("not_found_url", f"https://{host}/help"),
        ("not_found_url", "https://s.example/help"),
    ):
        assert fault(admin.request("PATCH", f"{DOMAINS}/{host}", {field: url})) == (400, "redirect_loop", field)
    # The way back goes through a URL that was another site's when it was set.
    admin.request("PATCH", f"{DOMAINS}/{host}", {"home_url": f"https://{later}/page"}).expect(200)
    closing = {"domain": later, "not_found_url": f"https://{host}/"}
    assert admin.request("POST", DOMAINS, closing).problem == (400, "redirect_loop")

    admin.request("PATCH", f"{DOMAINS}/default", {"home_url": URL, "not_found_url": OTHER_URL}).expect(200)
    assert [at(anonymous, "unknown.example", path) for path in ("/", "/nothing")] == [(302, URL), (302, OTHER_URL)]
    assert at(anonymous, other, "/nothing")[0] == 404
    admin.request("PATCH", f"{DOMAINS}/s.example", {"home_url": None, "not_found_url": None}).expect(200)
    assert [at(anonymous, "s.example", path)[0] for path in ("/", "/nothing")] == [200, 404]


def test_a_removed_domain_answers_nothing_until_it_is_added_again_or_forgotten(admin, owner, anonymous):
    host, code = add(admin), unique()
    owner.shorten(URL, custom_alias=code)
    owner.shorten(OTHER_URL, custom_alias=code, domain=host)
    admin.request("PATCH", f"{DOMAINS}/{host}", {"not_found_url": URL}).expect(200)

    def certified():
        return anonymous.request("GET", f"/-/domain?domain={host}").status == 200

    assert certified()
    admin.request("DELETE", f"{DOMAINS}/{host}").expect(204)
    assert at(anonymous, host, f"/{code}") == (404, None)
    assert not certified()
    assert host not in usable(admin)
    assert owner.post(domain=host).problem == (400, "unknown_domain")
    assert owner.request("GET", f"{LINKS}/{code}?domain={host}").expect(200)["long_url"] == OTHER_URL
    assert admin.request("PATCH", f"{DOMAINS}/{host}", {"access": "everyone"}).status == 404

    add(admin, host)
    assert at(anonymous, host, f"/{code}") == (302, OTHER_URL)
    admin.request("DELETE", f"{DOMAINS}/{host}?forget=true").expect(204)
    assert at(anonymous, host, f"/{code}") == (302, URL)
    assert not certified()

    entries = audited(admin, 5, subject=host, action="domain")
    assert sorted(entry["action"].partition(".")[2] for entry in entries) == [
        "add",
        "add",
        "forget",
        "remove",
        "update",
    ]
    assert URL in [entry["after"].get("not_found_url") for entry in entries if entry["after"]]


def test_a_wrong_domain_names_its_field_and_changes_nothing(admin):
    host = add(admin)
    before = admin.request("GET", DOMAINS).expect(200)
    names = ["https://a.example", "a.example/b", "a b", "a..example", "*.example", "10.0.0.1", "[::1]", "default"]
    for field, value in [
        *(("domain", name) for name in (*names, "a" * 64 + ".example", "", 1)),
        *(("home_url", url) for url in ("javascript:alert(1)", "https://a:b@example.com/", URL + "a" * 2048, 1)),
        ("access", "some"),
        ("users", ["nobody-at-all"]),
        ("users", "ana"),
        ("workspaces", ["w_00000000000000ff"]),
        ("colour", "red"),
    ]:
        assert admin.request("POST", DOMAINS, {"domain": "new.example", field: value}).expect(400)["field"] == field
    for taken in (host.upper(), "s.example"):
        assert fault(admin.request("POST", DOMAINS, {"domain": taken})) == (409, "domain_exists", "domain")
    assert admin.request("PATCH", f"{DOMAINS}/default", {"access": "listed"}).expect(400)["field"] == "access"
    assert admin.request("DELETE", f"{DOMAINS}/default").problem == (409, "default_domain")
    assert admin.request("DELETE", f"{DOMAINS}/unknown.example").status == 404
    assert admin.request("GET", DOMAINS).expect(200) == before


def test_commands_manage_the_domains_of_every_node(site):
    server, redirector = site.serve(), site.serve(flags=("--roles", "redirect"))
    admin = site.account(server, "ana", admin=True)
    added = worked(site.run("domain", "add", "Go.example", "--users", "ana", "--home", "example.com"))
    assert added.splitlines()[1] == "go.example\tlisted\tana\t-\thttps://example.com/\t-"
    assert "already" in refusal(site.run("domain", "add", "go.example"))
    eventually(lambda: "go.example" in usable(admin))
    link = admin.shorten(domain="go.example")
    assert link["short_url"] == f"http://go.example:{urlsplit(server.url).port}/{code_of(link)}"
    eventually(lambda: at(redirector.anonymous, "go.example", f"/{code_of(link)}") == (302, URL))

    # Its printed links would change their meaning, so the default domain can't take its host.
    moved = admin.request("PATCH", SETTINGS, {"public_url": "https://go.example"})
    assert fault(moved) == (409, "domain_exists", "public_url")
    forced = site.serve("server.public_url=https://go.example")
    assert "is also an added domain" in forced.log
    assert at(forced.anonymous, "go.example", f"/{code_of(link)}") == (302, URL)

    worked(site.run("domain", "set", "go.example", "--access", "everyone", "--home", "none"))
    assert worked(site.run("domain", "list")).splitlines()[1:] == [
        "default\teveryone\t-\t-\t-\t-",
        "go.example\teveryone\t-\t-\t-\t-",
    ]
    worked(site.run("domain", "remove", "go.example"))
    eventually(lambda: at(redirector.anonymous, "go.example", f"/{code_of(link)}") == (404, None))


def test_the_dashboard_and_the_apis_can_be_kept_to_one_host(site):
    server = site.serve()
    admin = site.account(server, admin=True)
    code = code_of(admin.shorten())
    admin.request("PATCH", f"{DOMAINS}/default", {"home_url": URL}).expect(200)
    change, there = {"dashboard_host": "Admin.example"}, {"Host": "admin.example:8080"}
    assert fault(admin.request("PATCH", SETTINGS, change)) == (400, "would_lock_out", "dashboard_host")
    assert admin.request("PATCH", SETTINGS, change, there).expect(200)["dashboard_host"] == "admin.example"

    confined = [
        "/-/app/links",
        "/-/assets/logo.svg",
        "/api/v1/service",
        LINKS,
        "/rest/v3/short-urls",
        "/yourls-api.php",
    ]
    for path in confined:
        assert status_at(server, "ADMIN.example.", "GET", path) != 404, path
        for method in ("GET", "POST", "OPTIONS"):
            assert status_at(server, "s.example", method, path) == 404, (method, path)
    for path in (
        "/-/healthy",
        "/-/ready",
        "/-/report",
        "/robots.txt",
        "/favicon.ico",
        "/-/domain?domain=admin.example",
    ):
        assert status_at(server, "s.example", "GET", path) == 200, path
    assert [status_at(server, "s.example", "GET", path) for path in (f"/{code}", f"/{code}+", "/")] == [302, 200, 302]
    assert status_at(server, "admin.example", "GET", "/") == 200
    admin.request("PATCH", f"{DOMAINS}/default", {"home_url": None}, there).expect(200)
    assert at(server.anonymous, "s.example", "/") == (404, None)
    assert json.loads(server.ops("/health"))["status"] == "ok"

    worked(site.run("domain", "confine", "none"))
    eventually(lambda: status_at(server, "s.example", "GET", "/api/v1/service") == 200)


@pytest.mark.embedded
def test_domains_are_bounded_and_a_backup_keeps_them(site, tmp_path):
    admin = site.account(site.serve(), admin=True)
    link = admin.shorten(domain=add(admin))
    long = dict.fromkeys(("home_url", "not_found_url"), "https://example.com/" + "a" * 2020)
    answers = [admin.request("POST", DOMAINS, {"domain": new_host(), **long}).problem for _ in range(32)]
    assert answers == [(201, None)] * 31 + [(409, "too_many_domains")]

    back_up(site, tmp_path / "backup")
    with Site(tmp_path, tmp_path / "restored") as restored:
        worked(restore(restored, tmp_path / "backup"))
        assert at(restored.serve().anonymous, link["domain"], f"/{code_of(link)}") == (302, URL)
