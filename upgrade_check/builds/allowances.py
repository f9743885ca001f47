"""The addresses that --allow-connect opens to the application, which never include the engine's."""

import ipaddress
import socket

import psutil

from structure.common.errors import InputError
from upgrade_check.engines import ENGINES
from upgrade_check.engines.options import StoreOptions
from upgrade_check.model.confinement import Address, Confinement

THIS_MACHINE = "this machine"


def _address(text: str) -> Address:
    host, _, port = text.rpartition(":")
    if not host or any(each in host for each in "/@ ") or not (port.isdecimal() and 0 < int(port) < 2**16):
        raise InputError("Write --allow-connect as HOST:PORT, such as vault.internal:8200.")
    return Address(host.strip("[]").lower(), int(port))


def _ips(host: str) -> list[str]:
    try:
        return list(dict.fromkeys(str(each[4][0]) for each in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)))
    except (OSError, UnicodeError):
        return []


def _machines(host: str, ips: list[str]) -> set[str]:
    """A server may answer at any address of its machine, and all of this one's are known."""
    own = {each.address for addresses in psutil.net_if_addrs().values() for each in addresses}
    parsed = (getattr(each, "ipv4_mapped", None) or each for each in map(ipaddress.ip_address, ips))
    is_here = (each.is_loopback or each.is_unspecified or str(each) in own for each in parsed)
    return {host.lower(), *(THIS_MACHINE if here else ip for ip, here in zip(ips, is_here, strict=True))}


def confinement_of(allow_connect: list[str], stores: StoreOptions) -> Confinement:
    allowed = {each: _ips(each.host) for each in map(_address, allow_connect)}
    engines = [each for engine in ENGINES.values() for each in engine.addresses(stores)] if allowed else []
    for address, ips in allowed.items():
        if not ips:
            raise InputError(f"--allow-connect names {address.host}, which has no address. Check its spelling.")
        theirs = (_machines(each.host, _ips(each.host)) for each in engines if each.port == address.port)
        if any(each & _machines(address.host, ips) for each in theirs):
            raise InputError(
                f"--allow-connect {address} is the engine's own address, and a check never lets the application "
                "reach that. Leave it out, and skip that connection when the variable UPGRADE_CHECK is set."
            )
    return Confinement(allowed)
