"""A throwaway Temporal server on loopback, for the demo, the tests and the benchmark."""

import contextlib
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator

from structure.common.errors import InputError

START_SECONDS = 60
ATTEMPTS = 3  # another process may take a port between the probe and the server's own bind


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def dev_server(*options: str) -> Iterator[tuple[str, "subprocess.Popen[bytes]"]]:
    program = os.environ.get("TEMPORAL_CLI") or shutil.which("temporal")
    if not program:
        raise InputError(
            "There is no `temporal` on PATH. Install Temporal's CLI, or give a dev server's --temporal-address."
        )
    deadline, quiet = time.monotonic() + START_SECONDS, subprocess.DEVNULL
    for _ in range(ATTEMPTS):
        port = free_port()
        command = [program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port), *options]
        address, server = f"127.0.0.1:{port}", subprocess.Popen(command, stdout=quiet, stderr=quiet)
        try:
            while server.poll() is None and time.monotonic() < deadline:
                asked = subprocess.run([program, "workflow", "count", "--address", address], capture_output=True)
                if not asked.returncode:
                    yield address, server
                    return
                time.sleep(0.2)
        finally:
            server.kill()
            server.wait()
    raise InputError("Temporal's dev server did not start. Try `temporal server start-dev` by hand.")
