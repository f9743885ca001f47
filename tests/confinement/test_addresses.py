"""The supervisor reads every address that a call names."""

import ctypes
import os
import socket
import struct

from upgrade_check.model.confinement import Address
from upgrade_check.pool.kernel import _targets


def test_each_message_of_a_batch_is_read():
    addresses = [
        ctypes.create_string_buffer(struct.pack("=H", family) + struct.pack("!H4B8x", port, 127, 0, 0, 1), 16)
        for family, port in ((socket.AF_INET, 1), (socket.AF_UNSPEC, 2))
    ]
    batch = ctypes.create_string_buffer(
        b"".join(struct.pack("PI52x", ctypes.addressof(each), 16) for each in addresses)
    )
    found = _targets(os.getpid(), "sendmmsg", [0, ctypes.addressof(batch), 2, 0, 0, 0])
    assert found == [Address("127.0.0.1", 1), Address("127.0.0.1", 2)]
