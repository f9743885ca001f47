import socket

import pytest

from structure.common.errors import InputError
from upgrade_check.engines.temporal import dev_server


def test_a_port_that_was_taken_meanwhile_is_given_up_for_another(monkeypatch):
    with socket.socket() as other:
        other.bind(("127.0.0.1", 0))
        ports = [dev_server.free_port(), other.getsockname()[1]]
        free = ports[0]
        monkeypatch.setattr(dev_server, "free_port", ports.pop)
        with dev_server.dev_server() as (address, server):
            assert address == f"127.0.0.1:{free}" and server.poll() is None
    assert server.poll() is not None


def test_a_server_that_cannot_start_is_an_error():
    with pytest.raises(InputError, match="did not start"), dev_server.dev_server("--no-such-flag"):
        pass
