"""GET /api/v1/links/{code}/qr, read back with zbar."""

import struct
import subprocess
from urllib.parse import quote, urlencode

import pytest

from support.cases import unique
from support.clicks import counted
from support.client import link_path


def draw(client, link, **parameters):
    return client.request("GET", f"{link_path(link)}/qr?{urlencode(parameters)}")


def as_png(reply):
    assert reply.status == 200, reply
    if reply.headers["Content-Type"] == "image/png":
        return reply.body
    return subprocess.run(["rsvg-convert"], input=reply.body, capture_output=True, check=True).stdout


@pytest.fixture
def scan(tmp_path):
    def read(reply):
        image = tmp_path / "code.png"
        image.write_bytes(as_png(reply))
        command = ["zbarimg", "--quiet", "--raw", "--nodbus", image]
        return subprocess.run(command, capture_output=True, check=True, text=True).stdout.strip()

    return read


@pytest.mark.parametrize("image_format", ["svg", "png"])
@pytest.mark.parametrize(
    "style",
    [
        {},
        {"size": 150, "error_level": "L"},
        {"size": 701, "error_level": "H", "margin": 16},
        {"color": "#1a237e", "background": "ffd", "margin": 1},
        {"color": "949494"},
    ],
)
def test_a_code_scans_as_the_short_url_with_its_marker(owner, scan, image_format, style):
    link = owner.shorten(custom_alias=unique("menú/"))
    reply = draw(owner, link, format=image_format, **style)
    assert scan(reply) == link["short_url"] + "?qr"
    assert struct.unpack(">II", as_png(reply)[16:24]) == (style.get("size", 512),) * 2


def test_following_a_scanned_code_counts_as_a_scan(server, owner, scan):
    link = owner.shorten()
    assert server.anonymous.request("GET", scan(draw(owner, link)).removeprefix(server.url)).status == 302
    assert counted(owner, link, 1)["qr_clicks"] == 1


def test_the_style_shows_in_the_image(owner):
    link = owner.shorten()
    assert b'fill="#112233"' in draw(owner, link, color="123").body
    assert bytes.fromhex("ffffee112233") in draw(owner, link, format="png", color="123", background="ffe").body
    widths = [
        int(draw(owner, link, **style).body.split(b'viewBox="0 0 ')[1].split()[0])
        for style in ({"margin": 0}, {}, {"error_level": "H"})
    ]
    assert widths[0] + 8 == widths[1] < widths[2]


def test_the_longest_alias_needs_a_larger_image_and_says_so(owner, scan):
    link = owner.shorten(custom_alias=unique()[:8] + "😀" * 56)
    refusal = draw(owner, link, format="png", size=64, error_level="H").expect(400)
    assert (refusal["code"], refusal["field"]) == ("unscannable", "size")
    assert scan(draw(owner, link, format="png", size=1024, error_level="H")) == link["short_url"] + "?qr"


@pytest.mark.parametrize(
    ("style", "code"),
    [
        ({"color": "fff", "background": "000"}, "unscannable"),
        ({"color": "ffeb3b"}, "unscannable"),
        ({"color": "959595"}, "unscannable"),
        ({"color": '"/><b'}, "invalid_parameter"),
        ({"background": "-12345"}, "invalid_parameter"),
        ({"size": 63}, "invalid_parameter"),
        ({"size": 2049}, "invalid_parameter"),
        ({"margin": -1}, "invalid_parameter"),
        ({"format": "gif"}, "invalid_parameter"),
        ({"error_level": "X"}, "invalid_parameter"),
        ({"colour": "000"}, "invalid_parameter"),
    ],
)
def test_a_style_that_is_wrong_or_would_not_scan_is_refused(owner, style, code):
    refusal = draw(owner, owner.shorten(), **style).expect(400)
    assert (refusal["code"], refusal["field"]) == (code, next(iter(style)))


def test_a_download_is_named_after_the_code(owner):
    name = unique()
    link = owner.shorten(custom_alias=f"{name}/ñ")
    assert "Content-Disposition" not in draw(owner, link).headers
    assert draw(owner, link, format="png", download="true").headers["Content-Disposition"] == (
        f"attachment; filename=\"{name}-__-qr.png\"; filename*=UTF-8''{quote(f'{name}-ñ-qr.png')}"
    )


def test_only_those_who_may_read_a_living_link_get_its_code(anonymous, owner, scan):
    link = anonymous.shorten()
    creator = anonymous.using(link["manage_token"])
    assert scan(draw(creator, link)) == link["short_url"] + "?qr"
    assert draw(anonymous, link).problem == (401, "key_required")
    assert draw(owner, link).problem == (403, "not_owner")
    assert draw(creator, owner.shorten()).problem == (403, "not_owner")
    creator.delete(link).expect(204)
    assert draw(creator, link).problem == (404, "link_deleted")
