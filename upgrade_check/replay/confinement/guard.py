"""Decides, by Python's audit events, what application code may do, and names the line of what it may not.

Workflow code may touch nothing. Start-up code and codecs may write to scratch space and connect where they are
allowed to. Where the kernel offers nothing this is the whole guard, and then no other program may be started.
"""

import asyncio
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NoReturn

from upgrade_check.model.confinement import Confinement, Refused
from upgrade_check.replay.audit import listen
from upgrade_check.replay.confinement.files import WRITE_FLAGS, Overlay, database_file, is_in_memory
from upgrade_check.replay.confinement.sockets import Sockets
from upgrade_check.replay.confinement.stand_in import wrap
from upgrade_check.replay.first_party import FirstParty, stack
from upgrade_check.replay.import_hook import after_import

NETWORK = tuple(f"socket.{each}" for each in ("connect", "gethostbyname", "gethostbyaddr", "sendto", "sendmsg"))
PROCESSES = (
    *("subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.startfile"),
    "_winapi.CreateProcess",
)
# Each event, with the positions of each path that it changes and of the folder that the path is relative to.
WRITES: dict[str, list[tuple[int, int | None]]] = {
    **{f"os.{each}": [(0, 1)] for each in ("remove", "rmdir")},
    **{f"os.{each}": [(0, 2)] for each in ("mkdir", "chmod")},
    **{f"os.{each}": [(0, 3)] for each in ("chown", "utime")},
    **{f"os.{each}": [(0, None)] for each in ("truncate", "setxattr", "removexattr")},
    **{f"os.{each}": [(0, 2), (1, 3)] for each in ("rename", "link")},
    "os.symlink": [(1, 2)],
}
OTHERS = ("open", "sqlite3.connect", "os.exec", "os.kill", "os.killpg", "ctypes.dlsym")


class EffectBlocked(BaseException):
    """Not an Exception, so that `except Exception` in workflow code does not go on as if the call had failed."""


class Guard:
    confinement: Confinement
    overlay: Overlay
    sockets: Sockets

    def __init__(self) -> None:
        self.on_effect: Callable[[str], None] | None = None  # set while workflow code runs
        self.codec_files: set[str] = set()  # what runs under these is decoding, though a workflow asked for it
        self.bystanders: dict[int | None, threading.Thread] = {}  # that start-up left running, by their ids
        self._refused: list[Refused] = []

    def install(self, confinement: Confinement, first_party: FirstParty, on_refusal: Callable[[], None]) -> None:
        self.confinement, self._first_party, self._on_refusal = confinement, first_party, on_refusal
        self.overlay = Overlay(confinement.scratch, self._is_in_a_workflow)
        self.sockets = Sockets(confinement, self._refuse, lambda: self.keep_from_workflows("the network"))
        self.overlay.install()
        self.sockets.install()
        listen((*NETWORK, *PROCESSES, *WRITES, *OTHERS), self._audit)
        # These drivers connect from C, which raises no audit event.
        after_import("psycopg", self._guard_psycopg)
        after_import("psycopg2", lambda module: wrap(module, "connect", self._connect_from_c))
        after_import("multiprocessing.util", lambda module: wrap(module, "spawnv_passfds", self._spawn))

    def refuse(self, what: str) -> NoReturn:
        self.keep_from_workflows(what)
        self._refuse(Refused(what))

    @contextmanager
    def cutting_short(self) -> Iterator[None]:
        """In a workflow, the block ends at its first effect, and that is no finding."""
        if not self._is_in_a_workflow():
            yield
            return
        on_effect, self.on_effect = self.on_effect, lambda _: None
        try:
            with suppress(EffectBlocked):
                yield
        finally:
            self.on_effect = on_effect

    def take_refused(self) -> list[Refused]:
        """Since it was last asked."""
        taken, self._refused = self._refused, []
        return taken

    def is_on_a_bystander(self) -> bool:
        thread = self.bystanders.get(threading.get_ident())
        return thread is not None and thread.is_alive()  # or its id has gone to another

    def withhold(self, what: str) -> None:
        """Start-up goes on with an empty answer."""
        self.keep_from_workflows(what)
        self._note(Refused(what))

    def _note(self, refused: Refused) -> None:
        if not self.is_on_a_bystander() or asyncio._get_running_loop():  # a codec runs on the worker's own loop
            position = self._first_party.current_position()
            self._refused.append(refused._replace(place=position and position.place))
            self._on_refusal()

    def _refuse(self, refused: Refused) -> NoReturn:
        """By an error that an optional lookup expects."""
        self._note(refused)
        raise PermissionError(f"upgrade-check refused {refused.what}")

    def _is_in_a_workflow(self) -> bool:
        return (
            self.on_effect is not None
            and not self.is_on_a_bystander()
            and not any(each.f_code.co_filename in self.codec_files for each in stack(sys._getframe()))
        )

    def keep_from_workflows(self, what: str) -> None:
        if (on_effect := self.on_effect) and self._is_in_a_workflow():
            on_effect(what)
            raise EffectBlocked(what)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if arguments[2] & WRITE_FLAGS and arguments[0] != os.devnull:
                self._write("a file write", arguments[0])
        elif event in WRITES:
            follows_a_link = event not in ("os.remove", "os.rename")
            for path, folder in WRITES[event]:
                descriptor = None if folder is None else arguments[folder]
                self._write("a file write", arguments[path], descriptor, follows_a_link=follows_a_link)
        elif event == "sqlite3.connect":
            if not is_in_memory(arguments[0]):
                self._write("a database", database_file(arguments[0]))
        elif event in NETWORK:
            self.keep_from_workflows("the network")
            self.sockets.audit(event, arguments)
        elif event == "ctypes.dlsym":
            self._call_c()
        elif event == "os.exec":
            self.refuse("another program in its place")
        elif event in PROCESSES:
            self._start_process()
        elif arguments[0] != os.getpid():
            self.keep_from_workflows("a process")
            if arguments[1] and not _is_in_our_session(arguments[0]):
                self.refuse("a signal to another process")

    def _write(self, what: str, path: Any, folder: int | None = None, *, follows_a_link: bool = True) -> None:
        self.keep_from_workflows(what)
        if not self.overlay.is_scratch(path, folder, follows_a_link=follows_a_link):
            self.refuse(what)

    @property
    def _is_backed(self) -> bool:
        return self.confinement.kernel_guards_files and self.confinement.kernel_guards_network

    def _start_process(self) -> None:
        self.keep_from_workflows("a process")
        if not self._is_backed:
            self.refuse("a process, since this system cannot confine one")

    def _call_c(self) -> None:
        frames = (each for each in stack(sys._getframe()) if each.f_globals.get("__name__") != "ctypes")
        caller = next(each for each in frames if not each.f_globals.get("__name__", "").startswith("upgrade_check."))
        if not self._is_backed and self._first_party.relative(caller.f_code.co_filename):
            self.refuse("a call into C, since this system cannot confine one")

    def _spawn(self, spawn: Callable[..., int], *arguments: Any) -> int:
        """`multiprocessing` starts a new Python by a call that raises no event."""
        self._start_process()
        return spawn(*arguments)

    def _guard_psycopg(self, psycopg: Any) -> None:
        for kind in (psycopg.Connection, psycopg.AsyncConnection):
            kind.connect = classmethod(partial(self._connect_from_c, kind.connect.__func__))
        psycopg.connect = psycopg.Connection.connect

    def _connect_from_c(self, connect: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        if self._is_in_a_workflow() or not self.confinement.kernel_guards_network:
            self.refuse("a database")
        self._on_refusal()  # the kernel may refuse it, and cannot say which code asked
        return connect(*arguments, **keywords)


def _is_in_our_session(process: int) -> bool:
    try:
        return process > 0 and os.getsid(process) == os.getsid(0)
    except ProcessLookupError:
        return True  # the call itself says so
    except (OSError, AttributeError):
        return False


GUARD = Guard()
