"""Serves a watch's report, its health and its metrics. It only answers GET."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from urllib.parse import urlsplit

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from structure.common.console import inert
from structure.common.errors import InputError
from upgrade_check.reports import render
from upgrade_check.watch.metrics import Metrics
from upgrade_check.watch.status import Status

LOOPBACK, TEXT = ("127.0.0.1", "localhost", "::1"), "text/plain; charset=utf-8"
PAGES = {"/": ("html", "text/html; charset=utf-8"), "/report.json": ("json", "application/json")}


def _address(given: str) -> tuple[str, int]:
    host, _, port = given.rpartition(":")
    if not (port.isdecimal() and int(port) < 2**16):
        raise InputError("--listen takes a port, or HOST:PORT. With no host it listens on loopback only.")
    return host.strip("[]") or LOOPBACK[0], int(port)


class _Server(ThreadingHTTPServer):
    def __init__(self, address: tuple[str, int], status: Status) -> None:
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        super().__init__(address, _Handler)
        self.status, self.registry = status, CollectorRegistry()
        self.registry.register(Metrics(status))

    def answer(self, path: str, host: str) -> tuple[HTTPStatus, str, str]:
        own = str(self.server_address[0])
        if ip_address(own).is_loopback and host.rpartition(":")[0].strip("[]") not in (*LOOPBACK, own, ""):
            return (
                HTTPStatus.FORBIDDEN,
                TEXT,
                "Ask for it as localhost.\n",
            )  # or any web page could, by a name of its own
        if path in PAGES:
            return HTTPStatus.OK, PAGES[path][1], render(self.status.report, PAGES[path][0])
        if path == "/metrics":
            return HTTPStatus.OK, CONTENT_TYPE_LATEST, generate_latest(self.registry).decode()
        if path in ("/healthz", "/health"):
            why = self.status.why_stale
            return (
                (HTTPStatus.SERVICE_UNAVAILABLE, TEXT, f"stale: {inert(why)}\n")
                if why
                else (HTTPStatus.OK, TEXT, "ok\n")
            )
        return HTTPStatus.NOT_FOUND, TEXT, "There are /, /report.json, /healthz and /metrics.\n"

    def handle_error(self, *_: object) -> None:
        """A client that hangs up is no news."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 30

    def do_GET(self) -> None:
        code, kind, text = self.server.answer(urlsplit(self.path).path, self.headers.get("Host", ""))
        body = text.encode(errors="backslashreplace")
        self.send_response(code)
        for name, value in {
            "Content-Type": kind,
            "Content-Length": str(len(body)),
            "Cache-Control": "no-store",
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        """Each scrape would be a line."""


@contextmanager
def serving(given: str, status: Status) -> Iterator[int]:
    """Yields its port."""
    try:
        server = _Server(_address(given), status)
    except OSError as error:
        raise InputError(f"Cannot listen there: {error.strerror}. Choose another --listen.") from None
    with server:
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
