"""The command line and settings."""

import os
import re
import socket
from urllib.parse import urlsplit

import pytest

from support.cases import ROOT, URL
from support.process import FREE_PORTS, run


def refusal(done):
    """The message of a command that failed, which must be one line."""
    assert done.returncode != 0
    assert done.stdout == ""
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("", "serve key import export --version"),
        ("serve", "--listen --threads --roles --data --config --set"),
        ("key create", "--user --admin --data --config --set"),
        ("import", "--user --dry-run --encoding --data --config --set"),
        ("export", "--format --data --config --set"),
    ],
)
def test_help_names_every_flag_and_touches_nothing(tmp_path, command, words):
    done = run(*command.split(), "--help", cwd=tmp_path)
    assert done.returncode == 0
    assert [word for word in words.split() if word not in done.stdout] == []
    assert list(tmp_path.iterdir()) == []


def test_the_version_is_printed():
    done = run("--version")
    assert done.returncode == 0
    assert re.search(r"\d+\.\d+\.\d+", done.stdout)


@pytest.mark.parametrize(
    ("command", "culprit"),
    [
        ("sevre", "sevre"),
        ("key create", "--user"),
        ("export --format xml", "xml"),
        ("serve --lisen 127.0.0.1:0", "--lisen"),
        ("serve --listen 127.0.0.1:99999", "99999"),
        ("serve --listen 127.0.0.1:0 --roles redirect,wroker", "wroker"),
        ("serve --listen 127.0.0.1:0 --threads many", "many"),
    ],
)
def test_a_mistaken_command_line_names_the_mistake(site, command, culprit):
    done = site.run(*command.split())
    assert done.returncode != 0
    assert culprit in done.stderr


def test_key_create_prints_a_new_key_alone_and_keeps_the_user(shared_site, anonymous):
    outputs = [shared_site.run("key", "create", "--user", "twice").stdout for _ in range(2)]
    assert all(re.fullmatch(r"\S{22,}\n", output) for output in outputs)
    assert outputs[0] != outputs[1]
    first, second = (anonymous.using(output.strip()) for output in outputs)
    link = first.shorten()
    assert second.get(link).expect(200) == link


def test_keys_and_tokens_are_neither_stored_nor_logged(site):
    server = site.serve()
    owner, link = site.account(server), server.anonymous.shorten(idempotency_key="once")
    owner.shorten()
    owner.using(link["manage_token"]).get(link).expect(200)
    server.stop()
    written = b"".join(path.read_bytes() for path in site.scratch.rglob("*") if path.is_file())
    assert URL.encode() in written
    assert owner.key[-20:].encode() not in written
    assert link["manage_token"][-20:].encode() not in written


def test_the_data_folder_is_in_the_working_directory_by_default(tmp_path):
    assert run("key", "create", "--user", "a", cwd=tmp_path).returncode == 0
    assert (tmp_path / "data" / "accounts.db").exists()


def test_at_start_it_says_where_the_data_is_and_what_to_try(shared_site, server):
    assert str(shared_site.data) in server.output
    assert re.search(rf"curl .*{server.url}/api/v1/links", server.output)


def test_flags_beat_variables_which_beat_the_file(site):
    file = site.scratch / "atajo.toml"
    file.write_text('[server]\npublic_url = "https://file.example"\n[links]\nschemes = ["mailto", "tel"]\n')
    variable = {"ATAJO_SERVER_PUBLIC_URL": "https://variable.example"}
    for settings, env, host in [
        ([], None, "file.example"),
        ([], variable, "variable.example"),
        (["server.public_url=https://flag.example/"], variable, "flag.example"),
    ]:
        link = site.serve(*settings, flags=["--config", file], env=env).anonymous.shorten("tel:+1555")
        assert link["short_url"] == f"https://{host}/{link['short_code']}"


def test_a_variable_without_its_section_stops_the_start_and_one_from_kubernetes_does_not(site):
    assert "ATAJO_LINKS_ANONYMOUS" in refusal(site.run("settings", env={"ATAJO_ANONYMOUS": "false"}))
    assert site.run("settings", env={"ATAJO_SERVICE_HOST": "10.0.0.1"}).returncode == 0


@pytest.mark.parametrize("source", ["flag", "variable", "file"])
def test_a_misspelt_setting_stops_the_start_and_names_the_nearest(site, source):
    file = site.scratch / "atajo.toml"
    file.write_text('links.edit_windw = "1m"')
    flags = {"flag": ["--set", "links.edit_windw=1m"], "file": ["--config", file]}.get(source, [])
    env = {"ATAJO_LINKS_EDIT_WINDW": "1m"} if source == "variable" else None
    message = refusal(site.run("serve", *FREE_PORTS, *flags, env=env)).lower()
    assert re.search("links.edit_windw", message)
    assert re.search("links.edit_window", message)


@pytest.mark.parametrize(
    "setting",
    [
        "links.edit_window=soon",
        "links.edit_window=-1m",
        "links.anonymous=perhaps",
        "links.anonymous",
        "cache.memory=lots",
        "server.public_url=not a url",
        "store.links=mysql://db.example/",
        *(f"links.schemes=mailto,{scheme}" for scheme in ("javascript", "data", "file", "VBScript")),
    ],
)
def test_a_malformed_setting_stops_the_start_and_is_named(site, setting):
    message = refusal(site.run("serve", *FREE_PORTS, "--set", setting))
    assert setting.partition("=")[0] in message
    assert "is not a setting" not in message


@pytest.mark.parametrize("content", [None, "[links\n"])
def test_a_missing_or_broken_settings_file_is_named(site, content):
    file = site.scratch / "atajo.toml"
    if content:
        file.write_text(content)
    assert str(file) in refusal(site.run("export", "--config", file))


def test_the_manual_names_every_setting():
    names = []
    for section, name in re.findall(r"^(?:\[(\w+)\]$|# (\w+) = )", run("settings").stdout, re.MULTILINE):
        if section:
            prefix = section
        else:
            names.append(f"{prefix}.{name}")
    assert {"server.listen", "clicks.spool_size"} <= set(names)
    manual = (ROOT / "docs" / "settings.md").read_text()
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_the_operators_listener_can_be_turned_off(site):
    server = site.serve("server.ops_listen=off")
    assert server.anonymous.destination(server.anonymous.shorten()) == URL
    assert "/metrics" not in server.output


def test_a_port_that_another_program_has_gets_one_line(site):
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = f"127.0.0.1:{other.getsockname()[1]}"
        assert taken in refusal(site.run("serve", "--listen", taken, "--set", "server.ops_listen=off"))
        assert taken in refusal(site.run("serve", "--listen", "127.0.0.1:0", "--set", f"server.ops_listen={taken}"))


def test_a_second_server_does_not_share_the_first_ones_port(site, server):
    taken = urlsplit(server.url).netloc
    assert taken in refusal(site.run("serve", "--listen", taken, "--set", "server.ops_listen=off"))


def test_a_data_folder_that_cannot_be_made_gets_one_line(site):
    site.data.write_text("a file in the way")
    assert str(site.data) in refusal(site.run("serve", *FREE_PORTS))


def test_an_unwritable_data_folder_gets_one_line(site):
    site.data.mkdir(mode=0o555)
    # Root may write anywhere until it gives up that capability.
    launcher = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
    assert str(site.data) in refusal(site.run("serve", *FREE_PORTS, launcher=launcher))
