"""What a process of the application may reach, and what it was refused."""

from dataclasses import dataclass, field
from typing import NamedTuple

WITHHELD_HOST = "upgrade-check.invalid"  # stands in for the engine's, in the variables that hold its credentials


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Confinement:
    allowed: dict[Address, list[str]] = field(default_factory=dict)  # by --allow-connect, each with its host's IPs
    scratch: str = ""  # the one folder that it can write to
    kernel_guards_files: bool = False
    kernel_guards_network: bool = False

    def allows(self, host: str, port: int) -> bool:
        host = host.lower().removeprefix("::ffff:")
        return any(port == each.port and host in (each.host, *ips) for each, ips in self.allowed.items())


class Refused(NamedTuple):
    """Something that the application tried, in words that are safe to print."""

    what: str
    address: Address | None = None
    place: str | None = None

    def advice(self) -> str:
        told = f"It was refused {self.what}{f' at {self.place}' if self.place else ''}"
        if self.address and self.address.host != WITHHELD_HOST:
            return f"{told}. If it needs that, add --allow-connect {self.address}"
        return f"{told}, which a check never allows. Skip that when the variable UPGRADE_CHECK is set"


def connection_to(address: Address) -> Refused:
    return Refused(f"a connection to {'the engine' if address.host == WITHHELD_HOST else address}", address)
