"""Input at each stated limit is taken, and input just past it is refused.

The limits of the OpenAPI file are read from it, so a new one is tested too. The size of a head is in test_http.py, the
depth of JSON in test_create.py, and the lines of a post of clicks in test_clicks.py.
"""

import contextlib
import functools
import itertools
import string
from urllib.parse import urlencode

import pytest

from support import openapi
from support.browser import KEYS, PASSWORD, Browser, new_user, signed_in
from support.cases import URL, unique
from support.clicks import click, days_ago
from support.client import BATCH, CLICKS, Client, code_of
from support.others import shlink, yourls
from support.teams import Person, Team, accept, move
from support.waiting import eventually, from_now
from support.wire import Wire, head

BLOCKLIST = "/api/v1/admin/blocklist"
IMPORT = "/api/v1/import"
DOMAINS = "/api/v1/admin/domains"
WEBHOOKS = "/api/v1/webhooks"
PATIENT = "server.api_timeout=30s"
# No worker runs, so nothing is sent to it.
HOOK = "http://127.0.0.1:9/"
# Setting up works once, a sign-in has no answer but 401 for a bad name, and this form answers in HTML.
LEFT_OUT = ("/api/v1/setup", "/api/v1/session", "/-/report")


def maxima(schema, place):
    """Each (place, keyword, limit) in a schema. A place is a tuple of names, with 0 for an array's item."""
    schema = openapi.resolve(schema)
    yield from ((place, word, schema[word]) for word in ("maximum", "maxLength", "maxItems") if word in schema)
    for name, member in schema.get("properties", {}).items():
        yield from maxima(member, (*place, name))
    if "items" in schema:
        yield from maxima(schema["items"], (*place, 0))
    for choice in itertools.chain(*(schema.get(word, []) for word in ("oneOf", "anyOf", "allOf"))):
        yield from maxima(choice, place)


def limits_of_the_file():
    for (method, route), operation in openapi.OPERATIONS.items():
        parameters = openapi.DOCUMENT["paths"][route].get("parameters", []) + operation.get("parameters", [])
        schemas = [(each["schema"], (each["in"], each["name"])) for each in map(openapi.resolve, parameters)]
        if body := openapi.resolve(operation.get("requestBody", {})).get("content", {}).get("application/json"):
            schemas.append((body["schema"], ("body",)))
        for place, word, limit in itertools.chain(*itertools.starmap(maxima, schemas)):
            if route not in LEFT_OUT:
                yield pytest.param(
                    method, route, place, word, limit, id=f"{method} {route} {'.'.join(map(str, place))}"
                )


def text(length, start=""):
    """One that no other test uses."""
    return (start + unique() + string.ascii_lowercase * length)[:length]


def url(length):
    return text(length, "https://example.com/")


class Service:
    """An admin, and whatever a valid request must name."""

    def __init__(self, site):
        self.server = site.serve(
            "server.roles=api,redirect,analytics",
            PATIENT,
            "accounts.signup=true",
            "webhooks.allow_private=127.0.0.1",
        )
        key = site.account(self.server, admin=True)
        self.key = key.key
        self.admin = signed_in(self.server, new_user(key, role="admin"))
        self.user = new_user(key)
        self.team = Team(self.admin)
        self.ids = {
            "/admin/users/": self.user["id"],
            "/workspaces/": self.team.id,
            "/admin/domains/": self.make(DOMAINS, domain="listed.example", access="listed")["domain"],
            "/admin/plans/": self.make("/api/v1/admin/plans", id="bounded")["id"],
            "/webhooks/": self.make(WEBHOOKS, url=HOOK)["id"],
        }

    def make(self, path, **fields):
        return self.admin.request("POST", path, fields).expect(201)

    def valid_call(self, route):
        """Its path, and a body."""
        code = code_of(self.admin.shorten())
        path = route.replace("{code}", code)
        for start, its_id in self.ids.items():
            path = path.replace(start + "{id}", start + its_id)
        bodies = {
            "links": {"long_url": URL},
            "links/{code}": {"long_url": URL},
            "links/batch": {"links": [{"long_url": URL}]},
            "links/bulk": {"action": "add_tags", "codes": [code], "tags": ["a"]},
            "links/move": {"workspace_id": self.team.id, "codes": [code]},
            "clicks": click(code),
            "reports": {"link": code},
            "signup": {"name": unique(), "password": PASSWORD},
            "me/password": {"current_password": PASSWORD},
            "webhooks": {"url": HOOK},
            "workspaces/{id}/invitations": {"role": "editor"},
            "admin/blocklist": {"value": f"{unique()}.example"},
            "admin/reviews/{code}": {"action": "block"},
            "admin/users": {"name": unique()},
            "admin/domains": {"domain": f"{unique()}.example", "access": "listed"},
            "admin/plans": {"id": unique()},
        }
        return path, bodies.get(route.removeprefix("/api/v1/"), {})

    def value(self, name, word, size):
        if word == "maximum":
            return size
        if word == "maxLength":
            return text(size, {"url": HOOK, "value": "bad.example/"}.get(name, ""))
        if name in ("tags", "codes"):
            return [unique() for _ in range(size)]
        items = {"country": "ES", "device": "tv", "os": "iOS", "language": "es"}
        items |= {"users": self.user["id"], "workspaces": self.team.id}
        return [items.get(name, {"long_url": URL})] * size


@pytest.fixture(scope="module")
def service(site_of_module):
    return Service(site_of_module)


def with_value(node, place, value):
    if not place:
        return value
    if place[0] == 0:
        return [with_value(None, place[1:], value)]
    # The items that are objects, links and rules, both need this.
    node = {"long_url": URL} if node is None else node
    return node | {place[0]: with_value(node.get(place[0]), place[1:], value)}


@pytest.mark.parametrize(("method", "route", "place", "word", "limit"), list(limits_of_the_file()))
def test_every_maximum_in_the_openapi_file_holds(service, method, route, place, word, limit):
    def answer(size):
        path, body = service.valid_call(route)
        query = {"group_by": "referrer"} if route.endswith("/analytics") else {}
        # Shlink's API takes no cookie.
        header = {"X-Api-Key": service.key} if route.startswith("/rest/") else {}
        parts = with_value(
            {"query": query, "header": header, "body": body}, place, service.value(place[-1], word, size)
        )
        client = Browser(service.server.url) if route == "/api/v1/signup" else service.admin
        target = f"{path}?{urlencode(parts['query'])}".rstrip("?")
        reply = client.request(method, target, None if method == "GET" else parts["body"], parts["header"])
        return reply.json["results"][0]["status"] if route == BATCH and reply.status == 200 else reply.status, reply

    status, reply = answer(limit + 1)
    assert status == 400, reply
    status, reply = answer(limit)
    assert status // 100 == 2, reply


def rules_of(size):
    """Their URLs together have that many bytes."""
    return [{"long_url": url(size // 16 + (number < size % 16))} for number in range(16)]


def add_domain(admin, **fields):
    return admin.request("POST", DOMAINS, {"domain": f"{unique()}.example", **fields})


def minutes(admin, count):
    start, end = days_ago(6), days_ago(6, minutes=count)
    return admin.analytics(granularity="minute", start=start.isoformat(), end=end.isoformat())


# What only the manual states: the limit, and a call of a given size.
STATED = {
    "bytes of a URL": (8192, lambda admin, size: admin.post(url(size))),
    "bytes of a URL once escaped": (8192, lambda admin, size: admin.post(url(size - 6) + "é")),
    "bytes of a rule's URL": (8192, lambda admin, size: admin.post(rules=[{"long_url": url(size)}])),
    "bytes of a fallback": (8192, lambda admin, size: admin.post(fallback_url=url(size))),
    "bytes of all rules": (64 << 10, lambda admin, size: admin.post(rules=rules_of(size))),
    "characters of an alias": (64, lambda admin, size: admin.post(custom_alias=text(size - 20) + "ñ" * 20)),
    "characters of a title": (1024, lambda admin, size: admin.post(title="😀" * size)),
    "characters of a tag": (256, lambda admin, size: admin.post(tags=["😀" * size])),
    "words of a search": (16, lambda admin, size: admin.page(q=" ".join(unique() for _ in range(size)))),
    "tags of a list": (16, lambda admin, size: admin.page(tag=[unique() for _ in range(size)])),
    "links of a report": (
        16,
        lambda admin, size: admin.request("GET", "/api/v1/analytics?" + "&".join(f"link=c{n}" for n in range(size))),
    ),
    "buckets of a report": (10_000, minutes),
    "bytes of a home URL": (2048, lambda admin, size: add_domain(admin, home_url=url(size))),
    "bytes of a not-found URL": (2048, lambda admin, size: add_domain(admin, not_found_url=url(size))),
    "days of an invitation": (90, lambda admin, size: Team(admin).invite(expires_at=from_now(size * 86_400 - 3600))),
}


@pytest.mark.parametrize(("limit", "call"), STATED.values(), ids=STATED)
def test_every_limit_in_the_manual_holds(service, limit, call):
    assert (reply := call(service.admin, limit + 1)).status == 400, reply
    assert (reply := call(service.admin, limit)).status // 100 == 2, reply


@pytest.mark.parametrize(("count", "status"), [(128, 200), (129, 431)])
def test_a_head_may_have_128_headers(server, count, status):
    with Wire(server.url) as wire:
        assert wire.ask(head("GET", "/-/healthy", *["Accept: */*"] * (count - 1))).status == status


@pytest.mark.parametrize(("path", "limit"), [(CLICKS, 16 << 20), (IMPORT, 256 << 20), ("/yourls-api.php", 64 << 10)])
def test_a_body_is_refused_by_its_announced_length(server, admin, path, limit):
    for size, status in ((limit, 100), (limit + 1, 413)):
        with Wire(server.url) as wire:
            headers = (f"X-API-Key: {admin.key}", f"Content-Length: {size}", "Expect: 100-continue")
            assert wire.ask(head("POST", path, *headers)).status == status


def numbers(count):
    """The table `numbers`, for filling a store in one commit. By the API each row would wait for the disk."""
    return f"WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count}) "


@pytest.mark.embedded
def test_a_user_may_have_1000_keys(site):
    key = site.key(admin=True)
    site.sql(
        "accounts.db",
        numbers(998) + "INSERT INTO api_keys (id, hash, user_id, workspace, name, hint, scopes, created_at) "
        "SELECT id || n, randomblob(32), user_id, workspace, name, hint, scopes, created_at FROM api_keys, numbers",
    )
    admin = Client(site.serve(PATIENT).url, key)
    add = functools.partial(admin.request, "POST", KEYS, {"name": "tests"})
    last = add().expect(201)
    refused = add()
    assert refused.problem == (409, "too_many_keys")
    assert "1000 keys" in refused.json["detail"]
    admin.request("DELETE", f"{KEYS}/{last['id']}").expect(204)
    add().expect(201)


@pytest.mark.embedded
def test_a_team_may_have_500_members(site):
    server = site.serve(PATIENT)
    admin = site.account(server, admin=True)
    last, late = Person(server, admin), Person(server, admin)
    team = Team(admin)
    server.stop()
    for statement in (
        "INSERT INTO workspaces SELECT n, 0 FROM numbers",
        "INSERT INTO users SELECT 'u_' || n, 'member' || n, n, 0, 0, 0, 0, plan_id, '', created_at, NULL "
        "FROM users, numbers WHERE admin",
        "INSERT INTO members SELECT workspace, 'u_' || n, 0, joined_at FROM members, numbers",
    ):
        site.sql("accounts.db", numbers(498) + statement)

    server = site.serve(PATIENT)
    team.owner = admin.at(server)
    token = team.token(max_uses=2)
    accept(last.browser.at(server), token).expect(200)
    refused = accept(late.browser.at(server), token)
    assert refused.problem == (409, "too_many_members")
    assert "500 members" in refused.json["detail"]
    assert len(team.roles()) == 500
    team.remove(last).expect(204)
    accept(late.browser.at(server), token).expect(200)


def test_a_link_may_pass_through_20_workspaces_and_then_only_go_back(service):
    link = service.admin.shorten()
    # The first is the one that it was made in.
    *teams, one_more = [Team(service.admin) for _ in range(20)]
    for team in teams:
        move(service.admin, link, team.id).expect(200)
    refused = move(service.admin, link, one_more.id)
    assert refused.problem == (409, "too_many_moves")
    assert "20 workspaces" in refused.json["detail"]
    move(service.admin, link, teams[0].id).expect(200)
    assert move(service.admin, link, one_more.id).problem == (409, "too_many_moves")


@pytest.mark.embedded
def test_a_service_may_have_500_domains(site):
    assert site.run("domain", "add", "d000.example").returncode == 0
    # One record holds them all, one after another behind a byte for the format.
    ((body,),) = site.sql("links.db", "SELECT body FROM records WHERE name = 'domains'")
    body += b"".join(body[1:].replace(b"d000", b"d%03d" % number) for number in range(1, 499))
    site.sql("links.db", f"UPDATE records SET body = x'{body.hex()}' WHERE name = 'domains'")

    admin = site.account(site.serve(PATIENT), admin=True)
    add_domain(admin).expect(201)
    refused = add_domain(admin)
    assert refused.problem == (409, "too_many_domains")
    assert "500 domains" in refused.json["detail"]
    admin.request("DELETE", f"{DOMAINS}/d000.example").expect(204)
    add_domain(admin).expect(201)


def test_a_process_runs_4_imports_at_once(site):
    server = site.serve(PATIENT)
    *busy, late = [site.account(server) for _ in range(3)]
    file = f"url\n{URL}\n".encode()
    with contextlib.ExitStack() as stack:
        for client in busy * 2:
            headers = (f"X-API-Key: {client.key}", "Content-Length: 100", "Expect: 100-continue")
            assert stack.enter_context(Wire(server.url)).ask(head("POST", IMPORT, *headers)).status == 100
        refused = late.request("POST", IMPORT, file)
        assert refused.problem == (503, "unavailable")
        assert "Retry-After" in refused.headers
    eventually(lambda: server.metric("atajo_transfers_running") == 0)
    assert late.request("POST", IMPORT, file).expect(200)["created"] == 1


def import_links(site, count, long_url=URL, *flags):
    rows = "".join(f"code{number},{long_url}\n" for number in range(count))
    done = site.import_file("short_code,long_url\n" + rows, "--set", "abuse.classifier=off", *flags)
    assert done.returncode == 0, done.stderr


@pytest.mark.embedded
def test_a_workspace_runs_4_exports_at_once_and_a_process_16(site):
    # Each export is several times what a narrow connection takes unread, so none ends.
    import_links(site, 3000, url(500))
    server = site.serve(PATIENT)
    *busy, late = [site.account(server, admin=True) for _ in range(5)]
    with contextlib.ExitStack() as stack:
        for client in busy:
            for _ in range(4):
                wire = stack.enter_context(Wire(server.url, narrow=True))
                wire.send(head("GET", "/api/v1/admin/export", f"X-API-Key: {client.key}"))
                assert wire.reply(with_body=False).status == 200
            refused = client.request("GET", "/api/v1/export")
            assert refused.problem == (409, "too_many_transfers")
            assert "4 exports" in refused.json["detail"]
        refused = late.request("GET", "/api/v1/export")
        assert refused.problem == (503, "unavailable")
        assert "Retry-After" in refused.headers
    eventually(lambda: server.metric("atajo_transfers_running") == 0)
    assert late.request("GET", "/api/v1/export").status == 200


def test_a_list_file_may_have_1000_patterns(site):
    file = site.scratch / "patterns"
    file.write_text("".join(f"/bad{number}x/\n" for number in range(1, 1002)) + "bad.example\n")
    admin = site.account(site.serve(PATIENT, f"abuse.blocklists={file}"), admin=True)
    (loaded,) = admin.request("GET", BLOCKLIST).expect(200)["files"]
    assert (loaded["entries"], loaded["bad_lines"]) == (1001, 1)
    assert loaded["first_bad_lines"] == ["Line 1001: '/bad1001x/' is a pattern, and a file may have only 1000."]
    assert admin.post(f"{URL}/bad1000x").problem == admin.post("https://bad.example/").problem == (403, "unsafe_url")
    admin.shorten(f"{URL}/bad1001x")


@pytest.mark.embedded
def test_admins_may_add_1000_patterns_to_a_list(site):
    assert site.run("abuse", "block", "/bad000/").returncode == 0
    # Each one that is added compiles them all, so the first is copied with other digits.
    ((name, body),) = site.sql("links.db", "SELECT name, body FROM records WHERE kind = 2")
    before, after = (f"x'{part.hex()}'" for part in body.split(b"bad000"))
    site.sql(
        "links.db",
        numbers(998) + "INSERT INTO records SELECT NULL, kind, domain, name || n, version, first_token, token, NULL, "
        f"CAST({before} || printf('bad%03d', n) || {after} AS BLOB) FROM records, numbers WHERE name = '{name}'",
    )
    admin = site.account(site.serve(PATIENT), admin=True)

    def add(value, **fields):
        return admin.request("POST", BLOCKLIST, {"value": value, **fields})

    last = add("/last/").expect(201)
    refused = add("/more/")
    assert refused.problem == (409, "blocklist_full")
    assert "1000 patterns" in refused.json["detail"]
    add("/last/").expect(200)
    add("bad.example").expect(201)
    add("/more/", list="allow").expect(201)
    admin.request("DELETE", f"{BLOCKLIST}/{last['id']}").expect(204)
    add("/more/").expect(201)


@pytest.mark.embedded
def test_a_page_of_the_compatible_apis_may_have_5000_links(site):
    server = site.serve(PATIENT)
    owner = site.account(server, "owner")
    import_links(site, 5000, URL, "--user", "owner")

    def page(**parameters):
        return shlink(owner, "GET", "/short-urls", **parameters)

    def wait_for(count):
        eventually(lambda: page(itemsPerPage=1).expect(200)["shortUrls"]["pagination"]["totalItems"] == count)

    wait_for(5000)
    assert len(yourls(owner, "stats", limit=5001).expect(200)["links"]) == 5000
    page(orderBy="title-ASC", itemsPerPage=1).expect(200)

    owner.shorten()
    wait_for(5001)
    assert len(page(itemsPerPage=5000).expect(200)["shortUrls"]["data"]) == 5000
    assert "at most 5000" in yourls(owner, "stats", limit=5001).expect(400)["message"]
    for parameters in ({"itemsPerPage": 5001}, {"itemsPerPage": -1}, {"orderBy": "title-ASC", "itemsPerPage": 1}):
        assert "at most 5000" in page(**parameters).expect(400)["detail"]


def test_a_file_of_examples_may_have_32_mib(site):
    def train(size):
        rows = "label\turl\nphishing\thttps://quiet-meadow.org/draw\nbenign\thttps://harbourbakery.net/\n"
        comments = ("#" * 65_535 + "\n") * 513
        return site.run("abuse", "train", "-", "--out", model, input=(rows + comments)[:size].encode())

    model = site.scratch / "model"
    done = train((32 << 20) + 1)
    assert (done.returncode, "over 32 MiB" in done.stderr, model.exists()) == (2, True, False), done.stderr
    done = train(32 << 20)
    assert (done.returncode, model.exists()) == (0, True), done.stderr


def test_a_row_of_an_import_may_have_16384_cells(owner):
    rows = [f"{unique()},{URL}" + "," * (cells - 2) for cells in (16_384, 16_385, 2)]
    report = owner.request("POST", IMPORT, "\n".join(["code,url", *rows, ""]).encode()).expect(200)
    assert (report["created"], report["refused"]) == (2, 1)
    (note,) = [note for note in report["notes"] if note["refused"]]
    assert (note["row"], "more than 16,384 cells" in note["detail"]) == (3, True)
