"""The code that can run for a run where its graph does not show it: a validator, `__str__`, or what `getattr` finds."""

from collections.abc import Iterable
from functools import cached_property

from structure.analysis.cfg import LOOKUPS, ControlFlowGraph
from structure.common.graphs import closure, reachable
from structure.comparison.equivalence.observed import Code
from structure.digests.boundaries import COMPUTED_ATTRIBUTE, DATA_FILE
from structure.manifest import Body


def class_of(body: Body) -> str:
    """For a class, a method, or a function inside one."""
    return body.name.partition(".")[0]


def may_use_anything(code: Code, graph: ControlFlowGraph) -> bool:
    """A lookup by a computed name leads no further than to the object that it is given, and to module values."""
    return (
        any(each.kind not in (DATA_FILE, COMPUTED_ATTRIBUTE) for each in code.workflow.boundaries)
        or "instance" in code.workflow.exposed.binds
        or any(each.is_unseen and each.op not in LOOKUPS for each in graph.nodes)
    )


class Beside:
    def __init__(self, code: Code, graph: ControlFlowGraph, unseen_classes: Iterable[str]) -> None:
        """The graph hands no instance of the `unseen_classes` to any call, so no lookup can find their methods."""
        self._code, self._graph, self._workflow = code, graph, code.workflow
        self.lookups = {each.body for each in self._workflow.boundaries if each.kind == COMPUTED_ATTRIBUTE}
        self.out_of_reach = {*unseen_classes}
        while named := self.out_of_reach & self._named_elsewhere():
            self.out_of_reach -= named

    def _named_elsewhere(self) -> set[str]:
        """Other code can make instances of its own, and a subclass has the same methods."""
        by_id, bodies = self._workflow.by_id, self._workflow.bodies
        others = (each for each in bodies if each.role == "type" and each.name not in self.out_of_reach)
        named = [by_id[call.body] for each in others for call in each.calls if by_id[call.body].role == "type"]
        starts = (each for each in self.not_inlined if class_of(by_id[each]) not in self.out_of_reach)
        return {*map(class_of, [*named, *self.below([*starts, *self.run_from_outside])])}

    def below(self, ids: Iterable[str]) -> list[Body]:
        def called(caller: str) -> list[str]:
            found = (by_id[each.body] for each in by_id[caller].calls)
            return [each.id for each in found if not (caller in self.lookups and class_of(each) in self.out_of_reach)]

        by_id = self._workflow.by_id
        return [by_id[each] for each in reachable(ids, called)]

    @cached_property
    def not_inlined(self) -> list[str]:
        routines = self._code.outline.routines
        names = self._graph.inlined | self._code.left_out
        followed = {(routines[name].file, routines[name].first_line, name.rstrip("'")) for name in names}
        functions = (each for each in self._workflow.bodies if each.role not in ("type", "child"))
        found = [each.id for each in functions if (each.file, each.line, each.name) not in followed]
        called = self._workflow.below(each for each in found if each not in self._in_rows)
        return [each for each in found if each in called]

    @cached_property
    def _tables(self) -> dict[str, dict[str, str]]:
        """Those of which the graph only takes single rows."""
        whole = {each.module_value for each in self._graph.nodes}
        return {name: rows for name, rows in self._code.tables.items() if name not in whole}

    @cached_property
    def _in_rows(self) -> set[str]:
        """Their functions, and all that those call, run only where some other code calls them."""
        routines, by_id = self._code.outline.routines, self._workflow.by_id
        held = [each for rows in self._tables.values() for each in rows.values()]
        held += (
            name
            for key, each in routines.items()
            for name in (key, *(one for _, one in each.dispatch))
            if each.dispatch
        )
        names = frozenset((routines[each].file, each.rstrip("'")) for each in held)
        return closure(
            self._code.ids_of(names),
            lambda name: (each.body for each in by_id[name].calls if by_id[each.body].role == "helper"),
        )

    @cached_property
    def tables_in_sight(self) -> set[tuple[str, str]]:
        """By file and name, those that nothing but the graph reads. A generic function is one too."""
        outline, read = (
            self._code.outline,
            {name for body in self.bodies for name in (body.name, *(each.name for each in body.reads))},
        )
        generic = {(each.file, name) for name, each in outline.routines.items() if each.dispatch and name not in read}
        return generic | {(outline.globals[name].file, name) for name in self._tables if name not in read}

    @cached_property
    def run_from_outside(self) -> list[str]:
        """By the worker, by what lies behind a boundary, or by code that the manifest lacks."""
        own = [each.id for each in self._workflow.bodies if each.role in ("worker", "boundary")]
        return own + self._code.ids_of(self._code.observed.used_by_unseen)

    @cached_property
    def bodies(self) -> list[Body]:
        starts = [each for each in self.not_inlined if each not in self._code.only_for_start_up]
        return self.below([*starts, *self.run_from_outside])
