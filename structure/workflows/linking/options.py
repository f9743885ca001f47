"""The options, such as a retry policy, that a command may refuse on any run's replay."""

from collections.abc import Iterator

from structure.effects import RAISES_BY
from structure.names.scopes import Function
from structure.workflows.linking.expressions import UNREADABLE, Linker


def refused_options(linker: Linker) -> Iterator[tuple[str, tuple[str, str, int]]]:
    """One that a function makes from a run's values is left to the graph."""
    for maker, is_valid in linker.table.option_checks.items():
        sites = (each for normal in linker.reach.forms_read.values() for each in normal.externals.get(maker, ()))
        for scope, call, line in (each for each in sites if each[1]["kind"] == "Call"):
            arguments = enumerate(call.get("args", []))
            deciding = [each for at, each in arguments if "star" in each or each.get("keyword", at) in RAISES_BY[maker]]
            try:
                how = None if linker.called_with(is_valid, deciding, scope) else "refuses"
            except UNREADABLE:
                how = None if isinstance(scope, Function) else "may refuse"
            if how:
                reason = f"makes a {maker.rpartition('.')[2]} that the engine {how}"
                yield "".join(linker.classes.digest(each, scope) for each in deciding), (reason, scope.file, line)
