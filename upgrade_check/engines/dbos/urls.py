"""Where a system database listens."""

import os

import sqlalchemy as sa

from upgrade_check.model.confinement import Address


def addresses_in(url: str) -> list[Address]:
    """libpq also takes hosts and ports from the query, several of each, and from the environment."""
    try:
        parsed = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        return []
    if not parsed.drivername.startswith("postgres"):
        return []

    def given(name: str, own: object, default: str) -> list[str]:
        values = parsed.normalized_query.get(name) or [str(own or os.environ.get(f"PG{name.upper()}") or default)]
        return ",".join(values).split(",")

    hosts = [
        each.partition(":")[::2] if each.count(":") == 1 else (each, "")
        for each in given("host", parsed.host, "localhost")
    ]
    ports = given("port", parsed.port, "5432")
    return [Address(host, int(port)) for host, own in hosts for port in ([own] if own else ports) if port.isdigit()]
