"""A third-party package that workflow code calls has another version."""

from collections.abc import Iterator

from structure.comparison.pairing import Comparison
from upgrade_check.rules.case import RawFinding


def dependency_changed(comparison: Comparison) -> Iterator[RawFinding]:
    for package, (old, new) in comparison.upgraded.items():
        user = next(
            (each for each in comparison.new.bodies if package in each.packages),
            comparison.new.by_id[comparison.new.root],
        )
        yield RawFinding(
            "dependency-changed",
            f"{package} went from {old} to {new}, and {user.name} calls it",
            file=user.file,
            line=user.line,
        )
