"""A bare connection, for what an HTTP library won't send."""

import http.client
import socket
from urllib.parse import urlsplit

from support.client import Reply


def head(method, target, *headers):
    return "\r\n".join([f"{method} {target} HTTP/1.1", "Host: s.example", *headers, "", ""]).encode()


def narrow_connection(address):
    connection = socket.socket()
    connection.settimeout(30)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    # The sender's buffer is sized in segments, which are of 64 KiB on the loopback.
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
    connection.connect(address)
    return connection


class Wire:
    def __init__(self, url, tls=None, session=None, narrow=False):
        """With `narrow`, the kernel's buffers take little of a reply that isn't read, so the server has to wait."""
        parts = urlsplit(url)
        address = (parts.hostname, parts.port)
        self.socket = narrow_connection(address) if narrow else socket.create_connection(address, timeout=30)
        if tls:
            # A close without TLS's own notice is then an error.
            options = {"server_hostname": parts.hostname, "session": session, "suppress_ragged_eofs": False}
            self.socket = tls.wrap_socket(self.socket, **options)
        self._stream = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stream.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)

    def reply(self, with_body=True):
        line = self._stream.readline()
        if not line:
            raise ConnectionError("closed without a reply")
        assert line.startswith(b"HTTP/1."), line
        headers = http.client.parse_headers(self._stream)
        body = self._stream.read(int(headers.get("Content-Length", 0))) if with_body else b""
        return Reply(int(line.split()[1]), headers, body)

    def ask(self, data):
        self.send(data)
        return self.reply()

    def rest(self):
        """All that arrives until the server closes."""
        return self._stream.read()


def destinations(url, codes):
    """Where each code leads, or None for a 404. Pipelining makes this several times quicker than Client."""
    found = []
    with Wire(url) as wire:
        for start in range(0, len(codes), 100):
            some = codes[start : start + 100]
            wire.send(b"".join(head("GET", f"/{code}") for code in some))
            for reply in [wire.reply() for _ in some]:
                assert reply.status in (302, 404), reply
                found.append(reply.headers["Location"])
    return found
