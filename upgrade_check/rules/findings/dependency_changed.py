"""A third-party package that the workflow uses has another identity."""

from collections.abc import Iterator

from structure.comparison.pairing import Comparison
from upgrade_check.rules.case import RawFinding


def upgrade_of(package: str, old: str, new: str) -> str:
    return f"{package} went from {old} to {new}"


def dependency_changed(comparison: Comparison, held: dict[str, tuple[str, str]]) -> Iterator[RawFinding]:
    """`held` are the changed packages that the started application leads the workflow to."""
    told = comparison.upgraded
    for package, (old, new) in (
        told | {name: each for name, each in held.items() if each not in told.values()}
    ).items():
        users = [each for each in comparison.new.bodies if package.partition(".")[0] in each.packages]
        user = next(iter(users), comparison.new.root_body)
        upgrade = upgrade_of(package, old, new)
        summary = f"{upgrade}, and {user.name} {'calls' if users else 'depends on'} it"
        yield RawFinding("dependency-changed", summary, file=user.file, line=user.line, upgrade=upgrade)
