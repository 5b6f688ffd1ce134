"""A client that keeps cookies, as a browser does."""

import re
from http.cookies import SimpleCookie

from support.cases import unique
from support.client import Client

PASSWORD = "four quiet river stones"
SESSION = "/api/v1/session"
ME = "/api/v1/me"
KEYS = "/api/v1/keys"
USERS = "/api/v1/admin/users"


class Browser(Client):
    def __init__(self, url, source=None, cookies=None):
        super().__init__(url, source=source)
        self.cookies = dict(cookies or {})

    def at(self, server):
        return Browser(server.url, cookies=self.cookies)

    def request(self, method, target, body=None, headers=None):
        sent = {"Cookie": "; ".join(map("=".join, self.cookies.items()))} if self.cookies else {}
        reply = super().request(method, target, body, sent | (headers or {}))
        for name, cookie in cookies_of(reply).items():
            self.cookies[name] = cookie.value
            if cookie["max-age"] == "0":
                del self.cookies[name]
        return reply

    def sign_in(self, name, password=PASSWORD, headers=None):
        return self.request("POST", SESSION, {"name": name, "password": password}, headers)


def cookies_of(reply):
    cookies = SimpleCookie()
    for line in reply.headers.get_all("Set-Cookie", []):
        cookies.load(line)
    return cookies


def me(client):
    return client.request("GET", ME)


def new_user(admin, **fields):
    """A member with PASSWORD, unless the fields say otherwise."""
    return admin.request("POST", USERS, {"name": unique("user"), "password": PASSWORD} | fields).expect(201)


def signed_in(server, user):
    browser = Browser(server.url)
    browser.sign_in(user["name"]).expect(201)
    return browser


def setup_token(server):
    """From the link that a server with no admin prints."""
    return re.search(r"/-/app/setup#(\w+)\n", server.output)[1]
