"""Stops workflow code that reaches for the network, a process or a file write.

It catches mistakes. It is no sandbox: a C extension can do what it likes.
"""

import os
import socket
import ssl
from collections.abc import Callable
from typing import Any, NoReturn

from upgrade_check.replay.audit import listen
from upgrade_check.replay.import_hook import after_import

WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_TRUNC
EFFECTS = {
    **dict.fromkeys(
        (
            "socket.connect",
            "socket.bind",
            "socket.getaddrinfo",
            "socket.gethostbyname",
            "socket.gethostbyaddr",
            "socket.sendto",
            "socket.sendmsg",
        ),
        "the network",
    ),
    **dict.fromkeys(
        (
            "subprocess.Popen",
            "os.system",
            "os.exec",
            "os.fork",
            "os.forkpty",
            "os.posix_spawn",
            "os.spawn",
            "os.startfile",
            "_winapi.CreateProcess",
            "os.killpg",
        ),
        "a process",
    ),
    **dict.fromkeys(
        (
            "os.remove",
            "os.rename",
            "os.mkdir",
            "os.rmdir",
            "os.truncate",
            "os.link",
            "os.symlink",
            "os.chmod",
            "os.chown",
            "os.utime",
            "shutil.rmtree",
        ),
        "a file write",
    ),
}
WATCHED = {*EFFECTS, "open", "sqlite3.connect", "os.kill"}


class EffectBlocked(BaseException):
    """Not an Exception, so that `except Exception` in user code does not go on as if the call had failed."""


class ImportEffect(RuntimeError):
    """The application did, at import, something that a check must not do. The message is safe to print."""


class Guard:
    def __init__(self) -> None:
        self.on_effect: Callable[[str], None] | None = None  # set while workflow code runs

    def refuse(self, what: str) -> NoReturn:
        if self.on_effect is None:
            raise ImportEffect(
                f"it reaches for {what} at import, which a check never allows. Move that into a function "
                'or under `if __name__ == "__main__":`'
            )
        self.on_effect(what)
        raise EffectBlocked(what)

    def install(self) -> None:
        listen(WATCHED, self._audit)
        for kind in (socket.socket, ssl.SSLSocket):
            for name in ("send", "sendall"):
                setattr(kind, name, self._guarded_send(getattr(kind, name)))
        # These drivers connect from C, which raises no audit event.
        after_import(
            "psycopg",
            lambda module: self._refuse_calls(
                (module, "connect"), (module.Connection, "connect"), (module.AsyncConnection, "connect")
            ),
        )
        after_import("psycopg2", lambda module: self._refuse_calls((module, "connect")))
        after_import("asyncpg", lambda module: self._refuse_calls((module, "connect")))
        after_import("sqlalchemy", self._guard_engines)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self.on_effect is None:
            return
        if event in EFFECTS:
            self.refuse(EFFECTS[event])
        elif event == "open" and arguments[2] & WRITE_FLAGS and arguments[0] != os.devnull:
            self.refuse("a file write")
        elif event == "sqlite3.connect" and not _is_in_memory(arguments[0]):
            self.refuse("a database")
        elif event == "os.kill" and arguments[0] != os.getpid():
            self.refuse("a process")

    def _guarded_send(self, send: Callable[..., Any]) -> Callable[..., Any]:
        """A connection that was opened at import raises no event when it is used."""

        def guarded(connection: socket.socket, data: bytes, *rest: Any) -> Any:
            if self.on_effect and data != b"\0":  # an event loop waking itself
                self.refuse("the network")
            return send(connection, data, *rest)

        return guarded

    def _refuse_calls(self, *places: tuple[object, str]) -> None:
        for owner, name in places:
            setattr(owner, name, staticmethod(lambda *_, **__: self.refuse("a database")))

    def _guard_engines(self, sqlalchemy: Any) -> None:
        @sqlalchemy.event.listens_for(sqlalchemy.Engine, "do_connect")  # type: ignore[untyped-decorator]
        def connect(dialect: Any, _record: object, arguments: list[Any], _keywords: object) -> None:
            if dialect.name != "sqlite" or (self.on_effect and not _is_in_memory(arguments[0])):
                self.refuse("a database")
            if not _is_in_memory(arguments[0]):
                arguments[0] = ":memory:"  # `create_all` at import is common, and harmless here


def _is_in_memory(database: object) -> bool:
    return str(database) == ":memory:" or "mode=memory" in str(database)


GUARD = Guard()
