"""Plans, usage and the audit log, as an admin's client sees them."""

from urllib.parse import urlencode

from support.cases import unique
from support.waiting import eventually

ADMIN = "/api/v1/admin"


def usage(client):
    return client.request("GET", "/api/v1/me/usage").expect(200)


def user_id(client):
    return usage(client)["user_id"]


def put_on_plan(admin, client, **fields):
    """Makes a plan, and returns its id once it applies on the admin's node."""
    plan = admin.request("POST", f"{ADMIN}/plans", {"id": unique("plan"), **fields}).expect(201)["id"]
    admin.request("PATCH", f"{ADMIN}/users/{user_id(client)}", {"plan": plan}).expect(200)
    return plan


def audit(admin, **parameters):
    """The entries on every page, oldest first."""
    found = []
    while True:
        page = admin.request("GET", f"{ADMIN}/audit?{urlencode(parameters)}").expect(200)
        found += page["entries"]
        if page["next_cursor"] is None:
            return found[::-1]
        parameters["cursor"] = page["next_cursor"]


def audited(admin, count, **parameters):
    """Waits for exactly so many entries."""
    eventually(lambda: len(audit(admin, **parameters)) >= count)
    entries = audit(admin, **parameters)
    assert len(entries) == count, entries
    return entries


def delete_user(admin, user, **parameters):
    return admin.request("DELETE", f"{ADMIN}/users/{user}?{urlencode(parameters)}".rstrip("?"))


def finished(admin, user):
    """Waits for the end of a deletion, and returns it."""

    def read():
        deletion = admin.request("GET", f"{ADMIN}/deletions/{user}").expect(200)
        return deletion["finished_at"] and deletion

    return eventually(read, within=120)
