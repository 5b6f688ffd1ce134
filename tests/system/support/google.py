"""Stands in for Google's Safe Browsing v5 (`hashes:search`) and Web Risk v1 (`uris:search`), as its documents describe
them."""

import base64
import contextlib
import hashlib
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from support.waiting import from_now

KEY = "fake-key+of/the=tests"
THREAT_TYPES = {"MALWARE": 1, "SOCIAL_ENGINEERING": 2, "UNWANTED_SOFTWARE": 3, "POTENTIALLY_HARMFUL_APPLICATION": 4}
ATTRIBUTES = {"CANARY": 1, "FRAME_ONLY": 2}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def field(tag, value):
    """A protobuf field that holds a number or bytes."""
    if isinstance(value, int):
        return varint(tag << 3) + varint(value)
    return varint(tag << 3 | 2) + varint(len(value)) + value


def error(status, name):
    return status, "application/json", json.dumps({"error": {"code": status, "status": name}}).encode()


@dataclass
class Listing:
    expression: str
    threat: str
    attributes: tuple

    @property
    def hash(self):
        return hashlib.sha256(self.expression.encode()).digest()

    def as_json(self):
        detail = {"threatType": self.threat} | ({"attributes": self.attributes} if self.attributes else {})
        return {"fullHash": base64.b64encode(self.hash).decode(), "fullHashDetails": [detail]}

    def as_protobuf(self):
        packed = bytes(ATTRIBUTES[name] for name in self.attributes)
        detail = field(1, THREAT_TYPES[self.threat]) + (field(2, packed) if packed else b"")
        return field(1, field(1, self.hash) + field(2, detail))


class Google:
    """Set `fault` to "hang", "drop", "garbage", "flood", "redirect" or an HTTP status to have every request fail so."""

    def __init__(self):
        self.fault = None
        self.protobuf = False
        self.cache_seconds = 300
        self.requests = []
        self.connections = 0
        self._listings = []
        self._closing = threading.Event()
        self._server = Server(("127.0.0.1", 0), Handler)
        self._server.google = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def settings(self, service="safe_browsing", key=KEY):
        return f"abuse.{service}_url={self.url}", f"abuse.{service}_key={key}"

    def add(self, expression, threat="SOCIAL_ENGINEERING", attributes=()):
        """An expression is a host and the start of a path, such as "bad.example/"."""
        self._listings.append(Listing(expression, threat, attributes))

    def answer(self, target):
        """The status, media type and body, or None to close the connection instead."""
        fault = self.fault
        self.requests.append(target)
        if fault == "hang":
            self._closing.wait()
        if fault in ("hang", "drop"):
            return None
        faults = {
            "garbage": (200, "text/html", b"<html>Sign in to this network</html>"),
            "flood": (200, "application/json", b"{" + b" " * (1 << 20) + b"}"),
            "redirect": (302, "text/plain", b""),
        }
        if fault:
            return faults.get(fault) or error(fault, "UNAVAILABLE")

        url = urlsplit(target)
        query = parse_qs(url.query)
        method = {"/v5/hashes:search": self._search_hashes, "/v1/uris:search": self._search_uris}.get(url.path)
        if method is None:
            return error(404, "NOT_FOUND")
        return method(query) if query.pop("key", None) == [KEY] else error(400, "INVALID_ARGUMENT")

    def _search_hashes(self, query):
        prefixes = [base64.b64decode(text, validate=True) for text in query.pop("hashPrefixes", [])]
        if query or not 1 <= len(prefixes) <= 1000 or any(len(prefix) != 4 for prefix in prefixes):
            return error(400, "INVALID_ARGUMENT")
        found = [listing for listing in self._listings if listing.hash[:4] in prefixes]
        if self.protobuf:
            body = b"".join(listing.as_protobuf() for listing in found) + field(2, field(1, self.cache_seconds))
            return 200, "application/x-protobuf", body
        hashes = {"fullHashes": [listing.as_json() for listing in found]} if found else {}
        return 200, "application/json", json.dumps(hashes | {"cacheDuration": f"{self.cache_seconds}s"}).encode()

    def _search_uris(self, query):
        if set(query) != {"uri", "threatTypes"} or len(query["uri"]) != 1:
            return error(400, "INVALID_ARGUMENT")
        address = query["uri"][0].partition("://")[2]
        threats = [it.threat for it in self._listings if address.startswith(it.expression)]
        threats = [threat for threat in threats if threat in query["threatTypes"]]
        body = {"threat": {"threatTypes": threats, "expireTime": from_now(self.cache_seconds)}} if threats else {}
        return 200, "application/json", json.dumps(body).encode()


class Server(ThreadingHTTPServer):
    request_queue_size = 128


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.google.connections += 1
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        answer = self.server.google.answer(self.path)
        if answer is None:
            self.close_connection = True
            return
        status, media_type, body = answer
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(body)))
        if status == 302:
            self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        """Keeps the tests' output clean."""
