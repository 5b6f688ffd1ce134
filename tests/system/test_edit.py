"""Changing, expiring and deleting links."""

import pytest

from support.cases import OTHER_URL, URL, unique
from support.client import link_path
from support.waiting import at_once, eventually, from_now, wait_until

OPTIONS = {"title": "Sale", "tags": ["print"], "expires_at": "2040-01-01T00:00:00Z", "redirect_status": 307}


@pytest.mark.parametrize("method", ["PATCH", "PUT"])
def test_an_edit_changes_only_the_fields_sent(owner, method):
    link = owner.shorten(**OPTIONS)
    titled = owner.request(method, link_path(link), {"title": "Autumn"}).expect(200)
    assert titled == link | {"title": "Autumn", "updated_at": titled["updated_at"]}

    moved = owner.request(method, link_path(link), {"long_url": OTHER_URL}).expect(200)
    times = dict.fromkeys(["updated_at", "destination_updated_at"], moved["updated_at"])
    assert moved == titled | {"long_url": OTHER_URL} | times
    assert owner.get(link).json == moved


@pytest.mark.parametrize("method", ["PATCH", "PUT"])
def test_null_clears_a_field(owner, method):
    cleared = owner.request(method, link_path(owner.shorten(**OPTIONS)), dict.fromkeys(OPTIONS)).expect(200)
    assert [cleared[name] for name in OPTIONS] == [None, [], None, 302]


@pytest.mark.parametrize("fields", [{"titel": "x"}, {"custom_alias": "other"}, {"expires_at": "2001-01-01"}])
def test_an_edit_with_one_bad_field_changes_nothing(owner, fields):
    link = owner.shorten()
    assert owner.patch(link, long_url=OTHER_URL, **fields).expect(400)["field"] in fields
    assert owner.get(link).json == link


def test_simultaneous_edits_of_different_fields_all_land(owner):
    changes = OPTIONS | {"long_url": OTHER_URL}
    for _ in range(10):
        link = owner.shorten()
        at_once(lambda name, link=link: owner.patch(link, **{name: changes[name]}).expect(200), changes)
        assert owner.get(link).json.items() >= changes.items()


def test_after_the_window_only_the_destination_is_fixed(site):
    server = site.serve("links.edit_window=1s")
    owner, admin = site.account(server), site.account(server, admin=True)
    link, printed = owner.shorten(), admin.shorten(editable=True)
    wait_until(from_now(1))

    for caller, method in [(owner, "PATCH"), (owner, "PUT"), (admin, "PATCH")]:
        reply = caller.request(method, link_path(link), {"long_url": OTHER_URL, "title": "Lost"})
        assert reply.problem == (403, "edit_window_closed")
        assert "editable" in reply.json["detail"]
    assert owner.get(link).json == link

    changed = owner.patch(link, long_url=URL, **OPTIONS).expect(200)
    assert changed["updated_at"] > link["updated_at"]
    assert changed == link | OPTIONS | {"updated_at": changed["updated_at"]}

    admin.patch(printed, long_url=OTHER_URL).expect(200)
    assert admin.patch(link, editable=True).expect(200)["editable_until"] is None
    owner.patch(link, long_url=OTHER_URL).expect(200)
    admin.patch(link, editable=False).expect(200)
    assert owner.patch(link, long_url=URL).problem == (403, "edit_window_closed")
    assert owner.destination(link) == owner.destination(printed) == OTHER_URL


def test_an_unlimited_window_never_closes(site):
    owner = site.account(site.serve("links.edit_window=unlimited"))
    link = owner.shorten()
    assert link["editable_until"] is None
    owner.patch(link, long_url=OTHER_URL).expect(200)


def test_only_an_admin_makes_a_link_editable(owner, anonymous):
    assert anonymous.post(editable=True).problem == (403, "admin_only")
    assert owner.post(editable=True).problem == (403, "admin_only")
    assert owner.patch(owner.shorten(editable=False), editable=True).problem == (403, "admin_only")


def test_a_later_expiry_or_none_revives_an_expired_link(owner):
    links = [owner.shorten(expires_at=from_now(1)) for _ in range(2)]
    eventually(lambda: len(owner.codes(status="expired")) == 2)
    for link, expiry in zip(links, ["2040-01-01", None], strict=True):
        assert owner.patch(link, title="Still over").expect(200)["status"] == "expired"
        assert owner.destination(link) is None
        assert owner.patch(link, expires_at=expiry).expect(200)["status"] == "active"
        assert owner.destination(link) == URL
    assert (len(owner.codes(status="active")), owner.codes(status="expired")) == (2, [])


def test_deletion_is_final(owner):
    link = owner.shorten()
    for _ in range(2):
        owner.delete(link).expect(204)
    assert owner.get(link).expect(200)["status"] == "deleted"
    assert owner.patch(link, expires_at="2040-01-01").problem == (404, "link_deleted")
    assert owner.destination(link) is None


@pytest.mark.parametrize("code", [unique(), "not a code", "x" * 500], ids=["unused", "malformed", "long"])
def test_an_unknown_code_is_a_404(owner, code):
    for reply in (owner.get(code), owner.patch(code, title="x"), owner.delete(code)):
        assert reply.problem == (404, "not_found")
