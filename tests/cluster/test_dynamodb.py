"""DynamoDB as the link store, against moto with its check of signatures on."""

import json
import subprocess
import threading
import urllib.error
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cluster.dynamodb import PROGRAMS, REGION, DynamoDB
from cluster.place import ROOT
from support.cases import unique
from support.doctor import examine
from support.engines import run_engine_tests
from support.process import Site
from support.waiting import eventually, from_now

OTHER = "https://example.org/other"
# So that nothing of the developer's own account is found.
NO_KEY = {"AWS_ACCESS_KEY_ID": "", "AWS_PROFILE": "", "AWS_SHARED_CREDENTIALS_FILE": "/nonexistent"}


@pytest.fixture
def table(dynamodb):
    dynamodb.make_table(name := unique("table"))
    return name


@pytest.fixture
def issuer(dynamodb):
    """The endpoints that give keys to an instance, a container and a web identity, as Amazon documents them."""
    key = {"AccessKeyId": dynamodb.key_id, "SecretAccessKey": dynamodb.secret, "Expiration": from_now(3600)}
    fields = "".join(f"<{name}>{value}</{name}>" for name, value in key.items()) + "<SessionToken/>"
    assumed = "<{0}Response><{0}Result><Credentials>{1}</Credentials></{0}Result></{0}Response>"
    roles = "/latest/meta-data/iam/security-credentials/"

    class Handler(BaseHTTPRequestHandler):
        def do_PUT(self):
            self.answer(self.path == "/latest/api/token" and "session")

        def do_GET(self):
            if self.path == "/container":
                self.answer(self.headers["Authorization"] == "token" and json.dumps(key))
            else:
                answers = {roles: "role\n", roles + "role": json.dumps(key)}
                self.answer(self.headers["X-aws-ec2-metadata-token"] == "session" and answers.get(self.path))

        def do_POST(self):
            form = self.rfile.read(int(self.headers["Content-Length"]))
            self.answer(b"WebIdentityToken=token" in form and assumed.format("AssumeRoleWithWebIdentity", fields))

        def answer(self, text):
            self.send_response(200 if text else 401)
            self.end_headers()
            self.wfile.write((text or "").encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def export(site, url, env=None):
    site.data.mkdir(exist_ok=True)
    return site.run("export", "--set", f"store.links={url}", env=NO_KEY | (env or {}))


def test_it_passes_the_contract_while_requests_are_throttled_and_left_unprocessed(dynamodb):
    dynamodb.throttle(every=7)
    try:
        run_engine_tests("dynamodb", DYNAMODB_URL=dynamodb.url())
    finally:
        dynamodb.throttle(every=0)


def test_two_nodes_share_links_and_serve_from_memory_while_it_hangs(dynamodb, table, site, tmp_path_factory):
    store = f"store.links={dynamodb.url(table)}"
    with Site(tmp_path_factory.mktemp("second")) as second:
        one, other = site.serve(store), second.serve(store, flags=["--roles", "redirect"])
        link = one.anonymous.shorten(custom_alias="año/🎉")
        assert one.anonymous.post(custom_alias="año/🎉").status == 409
        assert other.anonymous.destination(link) == link["long_url"]
        one.anonymous.using(link["manage_token"]).patch(link, long_url=OTHER).expect(200)
        eventually(lambda: other.anonymous.destination(link) == OTHER)

        dynamodb.freeze()
        try:
            assert other.anonymous.destination(link) == OTHER
            assert other.anonymous.visit("unknown").status == 503
            with pytest.raises(urllib.error.HTTPError) as failing:
                other.ops("/health")
            assert json.load(failing.value)["checks"]["links"]["status"] != "ok"
            assert other.anonymous.request("GET", "/-/ready").status == 200
        finally:
            dynamodb.thaw()
        eventually(lambda: other.anonymous.visit("unknown").status == 404)
        assert dynamodb.secret not in one.log + other.log


def test_the_doctor_writes_nothing_and_finds_a_missing_table(dynamodb, table, site):
    def said(name):
        return examine(site, f"store.links={dynamodb.url(name)}", env=NO_KEY)["store.links"]

    assert said(table).endswith("The first start sets it up.")
    assert said(table).endswith("The first start sets it up.")
    assert export(site, dynamodb.url(table)).returncode == 0
    assert "has schema" in said(table)
    assert said("unmade").startswith("problem")


def test_a_key_comes_from_any_of_the_usual_sources(dynamodb, table, issuer, site, tmp_path):
    (token := tmp_path / "token").write_text("token\n")
    profiles = (
        f"\ufeff# Keys\r\n[a.b]\r\naws_access_key_id = {dynamodb.key_id}\r\naws_secret_access_key={dynamodb.secret}\r\n"
    )
    (file := tmp_path / "credentials").write_text(profiles)
    # Every endpoint is always named, so that no request can leave for a real one.
    services = {
        "AWS_EC2_METADATA_SERVICE_ENDPOINT": issuer,
        "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "",
        "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{issuer}/container",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": str(token),
        "AWS_ENDPOINT_URL_STS": issuer,
        "AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/atajo",
        "AWS_WEB_IDENTITY_TOKEN_FILE": str(token),
    }
    for options, env in [
        ({}, {"AWS_ACCESS_KEY_ID": dynamodb.key_id, "AWS_SECRET_ACCESS_KEY": dynamodb.secret, "AWS_SESSION_TOKEN": ""}),
        ({"profile": "a.b"}, {"AWS_SHARED_CREDENTIALS_FILE": str(file)}),
        *(({"credentials": source}, {}) for source in ("instance", "container", "web_identity")),
    ]:
        done = export(site, dynamodb.url(table, with_key=False, **options), services | env)
        assert done.returncode == 0, (options, done.stderr)
    assert "credentials=instance" in export(site, dynamodb.url(table, with_key=False), services).stderr


def test_a_wrong_key_a_missing_table_and_a_newer_format_are_each_explained(dynamodb, table, site):
    wrong = {"AWS_ACCESS_KEY_ID": dynamodb.key_id, "AWS_SECRET_ACCESS_KEY": "hunter2"}
    said = export(site, dynamodb.url(table, with_key=False), wrong).stderr
    assert "Check the key" in said
    assert "hunter2" not in said
    assert "links-table.yaml" in export(site, dynamodb.url("missing")).stderr
    item = {"pk": {"S": "format"}, "sk": {"S": "-"}, "ver": {"N": "2"}, "oldest_reader": {"N": "2"}}
    dynamodb.call("PutItem", TableName=table, Item=item)
    assert "newer Atajo" in export(site, dynamodb.url(table)).stderr


def test_tls_checks_the_certificate(new_place, authority, site):
    with DynamoDB(new_place("tls"), tls=authority) as part:
        part.make_table("atajo")
        assert export(site, part.url()).returncode == 0
        assert "certificate" in export(site, part.url(ca_file="")).stderr


def test_the_template_of_the_global_table_passes_cfn_lint(dynamodb):
    template = ROOT / "deploy" / "aws" / "links-table.yaml"
    command = [PROGRAMS / "cfn-lint", "--template", template, "--regions", REGION]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
