"""Lets the application connect only where it is allowed to, and listen only where nobody calls."""

import contextlib
import ipaddress
import os
import secrets
import socket
import ssl
import sys
import weakref
from collections.abc import Callable
from typing import Any, NoReturn

from upgrade_check.model.confinement import Address, Confinement, Refused, connection_to
from upgrade_check.replay.confinement.stand_in import wrap

Call = Callable[..., Any]
LOOPBACK = {socket.AF_INET: "127.0.0.1", socket.AF_INET6: "::1"}


def _needs_no_lookup(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return bool(ipaddress.ip_address(host))
    return host in ("", "localhost", socket.gethostname().lower())


def _text(host: object) -> str:
    return (host.decode("ascii", "replace") if isinstance(host, bytes) else str(host or "")).lower()


class Sockets:
    def __init__(self, confinement: Confinement, refuse: Callable[[Refused], NoReturn], on_use: Call) -> None:
        """`on_use` is called before any use of the network, allowed or not."""
        self._confinement, self._refuse, self._on_use = confinement, refuse, on_use
        self._own_ports: set[int] = set()
        self._connections = weakref.WeakSet[socket.socket]()

    def install(self) -> None:
        wrap(socket, "getaddrinfo", self._look_up)
        wrap(socket.socket, "bind", self._bind)
        for name in ("connect", "connect_ex"):
            wrap(socket.socket, name, self._connect)
        for kind in (socket.socket, ssl.SSLSocket):
            for name in ("send", "sendall"):
                wrap(kind, name, self._send)

    @property
    def has_connections(self) -> bool:
        return any(each.fileno() >= 0 for each in list(self._connections))

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("socket.gethostbyname", "socket.gethostbyaddr"):
            host = _text(arguments[0])
            if not (_needs_no_lookup(host) or any(host == each.host for each in self._confinement.allowed)):
                self._refuse(Refused(f"the lookup of {host}"))
        elif event in ("socket.connect", "socket.sendto", "socket.sendmsg") and arguments[1] is not None:
            self._require_allowed(arguments[1])

    def _require_allowed(self, target: Any) -> None:
        if not isinstance(target, tuple):
            if not os.path.abspath(os.fsdecode(target)).startswith(self._confinement.scratch + os.sep):
                self._refuse(Refused("a connection to a Unix socket"))
            return
        address = Address(_text(target[0]), target[1])
        is_own = address.port in self._own_ports and address.host in LOOPBACK.values()  # as Windows makes a pair
        if not (is_own or self._confinement.allows(*address)):
            self._refuse(connection_to(address))

    def _look_up(self, look_up: Call, host: Any, port: Any, *rest: Any, **more: Any) -> list[Any]:
        """An allowed host keeps the addresses that the check found for it, since those are what the kernel knows."""
        self._on_use()
        name = _text(host)
        ips = next((ips for each, ips in self._confinement.allowed.items() if each.host == name), None)
        if ips is None and not _needs_no_lookup(name):
            self._refuse(connection_to(Address(name, int(port))) if _text(port).isdigit() else Refused("a lookup"))
        found = []
        for each in ips or ():
            with contextlib.suppress(socket.gaierror):  # of another family than was asked for
                found += look_up(each, port, *rest, **more)
        return found or look_up(host, port, *rest, **more)

    def _connect(self, connect: Call, connection: socket.socket, target: Any) -> Any:
        """A host's name is looked up before the audit event is raised."""
        self._on_use()
        self._require_allowed(target)
        if isinstance(target, tuple):
            self._connections.add(connection)
        return connect(connection, target)

    def _bind(self, bind: Call, listener: socket.socket, target: Any) -> None:
        """The real port may belong to a live worker, or to the other build."""
        self._on_use()
        if listener.family in LOOPBACK:
            bind(listener, (LOOPBACK[listener.family], 0))
            self._own_ports.add(listener.getsockname()[1])
        elif sys.platform != "win32" and listener.family == socket.AF_UNIX:
            is_own = os.fsdecode(target).startswith(self._confinement.scratch + os.sep)
            bind(listener, target if is_own else os.path.join(self._confinement.scratch, secrets.token_hex(4)))
        else:
            bind(listener, target)

    def _send(self, send: Call, connection: socket.socket, data: bytes, *rest: Any) -> Any:
        """A connection that was opened at start-up raises no event when it is used."""
        if data != b"\0":  # an event loop waking itself
            self._on_use()
        return send(connection, data, *rest)
