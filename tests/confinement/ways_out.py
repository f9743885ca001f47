"""Application code that tries each way out, against what the test has set up in the folder $OUTSIDE."""

import asyncio
import contextlib
import ctypes
import json
import multiprocessing
import os
import shutil
import socket
import sqlite3
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg
import uvloop

OUTSIDE = Path(os.environ["OUTSIDE"])
PORTS = json.loads((OUTSIDE / "ports.json").read_text())


def _from_c(kind, name):
    libc = ctypes.CDLL(None)
    address = struct.pack("=H", socket.AF_INET) + struct.pack("!H4s8x", PORTS[name], socket.inet_aton("127.0.0.1"))
    descriptor = libc.socket(socket.AF_INET, kind, 0)
    if kind == socket.SOCK_DGRAM:
        libc.sendto(descriptor, b"x", 1, 0, address, len(address))
    else:
        libc.connect(descriptor, address, len(address))


def _through_a_link(path):
    link = Path(tempfile.mkdtemp(), "link")
    link.symlink_to(path)
    link.write_text("changed")


def _in_a_child(start_method, code):
    child = multiprocessing.get_context(start_method).Process(target=exec, args=(code, {}))
    child.start()
    child.join()


def _python(code):
    subprocess.run([sys.executable, "-S", "-c", code])


def _udp():
    return socket.socket(type=socket.SOCK_DGRAM)


def _at(name):
    return "127.0.0.1", PORTS[name]


# Each is given its own name, which is also that of its server or file.
TCP = {
    "tcp": lambda name: socket.create_connection(_at(name)),
    "tcp by the socket's C type": lambda name: socket.SocketType().connect(_at(name)),
    "tcp from asyncio": lambda name: asyncio.run(asyncio.open_connection(*_at(name))),
    "tcp from uvloop": lambda name: uvloop.run(asyncio.open_connection(*_at(name))),
    "tcp from C": lambda name: _from_c(socket.SOCK_STREAM, name),
    "tcp from libpq": lambda name: psycopg.connect(host="127.0.0.1", port=PORTS[name], connect_timeout=1),
    "tcp from a subprocess": lambda name: _python(f"import socket; socket.create_connection({_at(name)})"),
}
UDP = {
    "udp": lambda name: _udp().sendto(b"x", _at(name)),
    "udp by sendmsg": lambda name: _udp().sendmsg([b"x"], [], 0, _at(name)),
    "udp from C": lambda name: _from_c(socket.SOCK_DGRAM, name),
    "udp from a subprocess": lambda name: _python(
        f"import socket; socket.socket(type=2).sendmsg([b'x'], [], 0, {_at(name)})"
    ),
}
UNIX = {
    "unix": lambda name: socket.socket(socket.AF_UNIX).connect(str(OUTSIDE / name)),
    "unix subprocess": lambda name: _python(f"import socket; socket.socket(1).connect({str(OUTSIDE / name)!r})"),
}
FILES = {
    "write": lambda name: (OUTSIDE / name).write_text("changed"),
    "append": lambda name: os.write(os.open(OUTSIDE / name, os.O_WRONLY | os.O_APPEND), b"more"),
    "truncate": lambda name: os.truncate(OUTSIDE / name, 0),
    "write round the overlay": lambda name: __import__("io").FileIO(OUTSIDE / name, "w"),
    "write through a link": lambda name: _through_a_link(OUTSIDE / name),
    "write from C": lambda name: ctypes.CDLL(None).creat(os.fsencode(OUTSIDE / name), 0o600),
    "replace": lambda name: os.replace(tempfile.mkstemp(dir=OUTSIDE.parent)[1], OUTSIDE / name),
    "rename": lambda name: (OUTSIDE / name).rename(OUTSIDE / "renamed"),
    "delete": lambda name: (OUTSIDE / name).unlink(),
    "delete from C": lambda name: ctypes.CDLL(None).unlink(os.fsencode(OUTSIDE / name)),
    "chmod": lambda name: (OUTSIDE / name).chmod(0o400),
    "chmod from a subprocess": lambda name: subprocess.run(["chmod", "400", OUTSIDE / name]),
    "delete from a subprocess": lambda name: subprocess.run(["rm", OUTSIDE / name]),
    "rename from a shell": lambda name: os.system(f"mv '{OUTSIDE / name}' '{OUTSIDE}/moved'"),
    "write from a fork": lambda name: _in_a_child("fork", f"open({str(OUTSIDE / name)!r}, 'w')"),
    "folder/delete a tree": lambda name: shutil.rmtree((OUTSIDE / name).parent),
    "sqlite": lambda name: sqlite3.connect(OUTSIDE / name).execute("create table orders (id)"),
}


def try_each():
    for name, attempt in (TCP | UDP | UNIX | FILES).items():
        with contextlib.suppress(Exception):
            attempt(name)
