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
    port = free_port()
    address, deadline = f"127.0.0.1:{port}", time.monotonic() + START_SECONDS
    server = subprocess.Popen(
        [program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port), *options],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        while subprocess.run([program, "workflow", "count", "--address", address], capture_output=True).returncode:
            if server.poll() is not None or time.monotonic() > deadline:
                raise InputError("Temporal's dev server did not start. Try `temporal server start-dev` by hand.")
            time.sleep(0.2)
        yield address, server
    finally:
        server.kill()
        server.wait()
