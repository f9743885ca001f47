"""Has Linux confine a process and all that it starts. Neither mechanism needs a privilege.

Landlock keeps writes inside the scratch folder. A seccomp filter hands each call that names a socket's address to a
thread of the check, which lets it through or refuses it. Both bind only the thread that asks for them, and what that
thread starts, so the application's Python needs none of our packages.
"""

import contextlib
import errno
import ipaddress
import os
import socket
import struct
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from subprocess import Popen
from typing import Any

from upgrade_check.model.confinement import Address, Confinement, Refused, connection_to

SEMAPHORES = "/dev/shm"  # where the C library keeps those of `multiprocessing`
DNS_PORT = 53
MESSAGE_BYTES, MOST_MESSAGES = struct.calcsize("PIPNPNi0PI0P"), 1024  # struct mmsghdr, and UIO_MAXIOV
CARRY_ON = 1  # SECCOMP_USER_NOTIF_FLAG_CONTINUE
NOTIFYING_API = 6  # of libseccomp, at which the kernel has that flag
FAMILIES = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, 16) if sys.platform == "linux" else ()  # 16 is netlink
# Landlock has no rule for these, so they succeed and do nothing.
OF_METADATA = (
    *("chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "fchown", "lchown", "fchownat"),
    *("utime", "utimes", "futimesat", "utimensat"),
    *(f"{form}{verb}xattr" for form in ("", "l", "f") for verb in ("set", "remove")),
)
# The C library tries these at any lookup of a name, and does without them.
NAME_SERVICES = ("/var/run/nscd/", "/run/systemd/")


@cache
def guards_files() -> bool:
    if sys.platform != "linux":
        return False
    import py_landlock

    try:
        return bool(py_landlock.get_abi_version())
    except (py_landlock.LandlockError, OSError):
        return False


def _restrict_this_thread(confinement: Confinement, *, ports_too: bool) -> None:
    from py_landlock import AccessFs, Landlock

    rules = Landlock(strict=False).allow_read(os.sep).allow_execute(os.sep)
    rules.add_path_rule(confinement.scratch, access=~AccessFs(0))
    rules.add_path_rule(os.devnull, access=AccessFs.WRITE_FILE | AccessFs.TRUNCATE | AccessFs.IOCTL_DEV)
    rules.allow_write(*filter(os.path.isdir, [SEMAPHORES]))
    if ports_too:
        rules.allow_network(0, connect=False).allow_network(*(each.port for each in confinement.allowed), bind=False)
    else:
        rules.allow_all_network()
    rules.apply()


class _Supervisor:
    """There is one, since libseccomp keeps a single listener for the whole process."""

    def __init__(self) -> None:
        import pyseccomp as seccomp

        if seccomp.get_api() < NOTIFYING_API:
            raise OSError(errno.ENOSYS, "the kernel cannot hand calls over")
        self._seccomp, self._filter = seccomp, seccomp.SyscallFilter(seccomp.ALLOW)
        self.sessions: dict[int, tuple[Confinement, list[Refused]]] = {}
        self._names = {
            seccomp.resolve_syscall(seccomp.Arch.NATIVE, name): name
            for name in ("connect", "bind", "sendto", "sendmsg", "sendmmsg")
        }
        for name in self._names.values():
            self._filter.add_rule(seccomp.NOTIFY, name, *[seccomp.Arg(4, seccomp.NE, 0)] * (name == "sendto"))
        for name in OF_METADATA:
            with contextlib.suppress(OSError):  # an older libseccomp does not know them all
                self._filter.add_rule(seccomp.ERRNO(0), name)
        self._filter.add_rule(seccomp.ERRNO(errno.ENOSYS), "io_uring_setup")  # it would go round the filter
        self._filter.add_rule(seccomp.ERRNO(errno.EACCES), "truncate")  # which Landlock knows only from Linux 6.2
        others = [seccomp.Arg(0, seccomp.EQ, each) for each in range(max(FAMILIES)) if each not in FAMILIES]
        for family in (*others, seccomp.Arg(0, seccomp.GT, max(FAMILIES))):
            self._filter.add_rule(seccomp.ERRNO(errno.EAFNOSUPPORT), "socket", family)
        self.filtered_thread = ThreadPoolExecutor(1)
        self.filtered_thread.submit(self._filter.load).result()
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        while True:
            with contextlib.suppress(OSError):  # the caller has been killed
                call = self._filter.receive_notify()
                error, flags = self._answer(call)
                self._filter.respond_notify(self._seccomp.NotificationResponse(-error, flags, call.id, 0))

    def _answer(self, call: Any) -> tuple[int, int]:
        name = self._names[call.syscall]
        try:
            targets = _targets(call.pid, name, call.syscall_args)
            confinement, refused = self.sessions.get(os.getsid(call.pid), (Confinement(), []))
        except (OSError, ValueError, OverflowError, struct.error):
            return errno.EACCES, 0
        if name == "bind":  # with no port bound, `listen` picks one that nobody else uses or calls
            return 0, 0 if any(isinstance(each, Address) for each in targets) else CARRY_ON
        target = next((each for each in targets if not _is_allowed(each, confinement)), None)
        if target is None:
            return 0, CARRY_ON
        if isinstance(target, Address):
            refused.append(Refused("the lookup of a host") if target.port == DNS_PORT else connection_to(target))
        elif not target.startswith(NAME_SERVICES):
            refused.append(Refused("a connection to a Unix socket"))
        return errno.EACCES, 0


def _is_allowed(target: Address | str, confinement: Confinement) -> bool:
    if isinstance(target, str):
        return bool(confinement.scratch) and os.path.normpath(target).startswith(confinement.scratch + os.sep)
    has_names = any(each.host not in ips for each, ips in confinement.allowed.items())
    return confinement.allows(*target) or (has_names and target.port == DNS_PORT)


def _targets(thread: int, name: str, arguments: list[int]) -> list[Address | str]:
    """Reads the addresses and the paths of Unix sockets that a call names."""
    with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:
        places = [tuple(arguments[4:] if name == "sendto" else arguments[1:3])]
        if name.endswith("msg"):
            count = min(arguments[2], MOST_MESSAGES) if name == "sendmmsg" else 1
            starts = (arguments[1] + number * MESSAGE_BYTES for number in range(count))
            places = [struct.unpack("PI", os.pread(memory.fileno(), struct.calcsize("PI"), at)) for at in starts]
        raw = [os.pread(memory.fileno(), min(length, 128), at) for at, length in places if at and length]
    return [target for each in raw if (target := _decoded(each, name)) is not None]


def _decoded(raw: bytes, name: str) -> Address | str | None:
    family = struct.unpack_from("H", raw)[0]
    if family == socket.AF_UNSPEC and name != "connect":
        family = socket.AF_INET  # as UDP takes it
    if family == socket.AF_UNIX:
        return os.fsdecode(raw[2:].partition(b"\0")[0])
    if family not in (socket.AF_INET, socket.AF_INET6):
        return None
    packed = raw[4:8] if family == socket.AF_INET else raw[8:24]
    host = ipaddress.ip_address(packed)
    return Address(str(getattr(host, "ipv4_mapped", None) or host), int.from_bytes(raw[2:4]))


_making_the_supervisor = threading.Lock()


@cache
def _supervisor_of(_process: int) -> _Supervisor | None:
    try:
        return _Supervisor() if sys.platform == "linux" else None
    except (OSError, RuntimeError, NotImplementedError):  # no libseccomp, or a container that forbids the call
        return None


def _supervisor() -> _Supervisor | None:
    with _making_the_supervisor:
        return _supervisor_of(os.getpid())


def guards_network() -> bool:
    return _supervisor() is not None


def start_confined(start: Callable[[], Popen[bytes]], confinement: Confinement, refused: list[Refused]) -> Popen[bytes]:
    """`start` must begin a new session. `refused` gains each connection that the kernel stops."""
    supervisor = _supervisor()

    def restricted() -> Popen[bytes]:
        if guards_files():
            _restrict_this_thread(confinement, ports_too=supervisor is None)
        return start()

    def on_a_thread_of_its_own() -> Popen[bytes]:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(restricted).result()

    if supervisor is None:
        return on_a_thread_of_its_own()
    process = supervisor.filtered_thread.submit(on_a_thread_of_its_own).result()
    supervisor.sessions[process.pid] = confinement, refused
    return process


def forget(process: Popen[bytes]) -> None:
    if supervisor := _supervisor():
        supervisor.sessions.pop(process.pid, None)
