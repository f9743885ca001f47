"""Which of an outline's classes some objects of its graph may be instances of."""

from collections.abc import Iterable
from functools import cache
from itertools import chain

from structure import ir
from structure.analysis.cfg import ITEMS, MAKES_A_CACHE, SHAPE, Compute, Given, Load, Made, New, Node, Peek, Store
from structure.analysis.points_to import Objects, PointsTo
from structure.common.graphs import closure
from structure.effects import UNKNOWN, is_only_of_atoms, of_function
from structure.effects.effect import DATA, FOREIGN, Calls
from structure.manifest import Workflow
from structure.outline import Outline

TESTS = (Peek("builtins.isinstance"), Peek("builtins.issubclass"), Peek("is caught"))
ONLY_COMPARE = (Compute("operator", "Equal"), Compute("operator", "In"))


class ClassesMet:
    def __init__(self, workflow: Workflow, outline: Outline, points_to: PointsTo) -> None:
        self._workflow, self._outline, self._points_to = workflow, outline, points_to
        self._among, self.classes_of = cache(self._find_among), cache(self._find_classes_of)
        self._refusing = {name for name, each in outline.classes.items() if each.may_refuse_to_show}

    def within(self, values: Iterable[Node]) -> set[str]:
        """Of the values, and of all that they hold."""
        return self._among(self._points_to.within(self._points_to.of(*values)))

    def stored_within(self, values: Iterable[Node]) -> set[str]:
        """Likewise, of only the objects that come in payloads."""
        return self._among(self._points_to.within(self._points_to.of(*values)) & self._points_to.payloads)

    def _find_among(self, objects: Objects) -> set[str]:
        return self.with_their_fields(
            name for each in self._points_to.described(objects) for name in self.classes_of(*each)
        )

    def inspected_by(self, nodes: Iterable[Node]) -> set[str]:
        """Those whose fields the nodes may all see, as by showing, comparing or hashing an instance."""
        return self.within(each for node in nodes for each in self._seen_by(node))

    def _seen_by(self, node: Node) -> list[Node]:
        if node.op == MAKES_A_CACHE or (node.is_own("call") and node.operands[0].op == MAKES_A_CACHE):
            return node.operands[1:] if node.is_own("call") else []  # a cache hashes only the arguments
        if isinstance(node.op, Compute):
            effect = self._points_to.effect(node)
            handed = (each.known.name for each in node.operands if isinstance(each.known, ir.Library))
            has_one_that_does = effect.calls >= Calls.FUNCTIONS and any(of_function(each).inspects for each in handed)
            is_of_an_atom = node.op.of == "method" and effect != UNKNOWN and is_only_of_atoms(node.op.name)
            does = effect.inspects or (has_one_that_does and not node.leaves_the_run)
            return node.operands[is_of_an_atom:] if does else []
        return node.operands[1:2] if node.op in (Store(SHAPE), Load(ITEMS)) else []

    def may_fail_to_show(self, node: Node) -> bool:
        """Whether it may show an object whose own code for that may raise."""
        seen = self._seen_by(node) if self._refusing and node.op not in ONLY_COMPARE else []
        objects = self._points_to.within(self._points_to.of(*seen))
        is_logged = getattr(node.op, "name", "") == "Shown"
        is_untold = is_logged and any(map(_may_be_of_any_class, self._points_to.nodes(objects)))
        return is_untold or not self._refusing.isdisjoint(self._among(objects))

    def _find_classes_of(self, node: Node, attribute: str | None) -> list[str]:
        if isinstance(node.op, New):
            return [node.op.class_name] if node.op.class_name else []
        if node.payload is None:
            return classes_named_by(node)
        declared = [each.fields[attribute].type for each in self._outline.classes.values() if attribute in each.fields]
        if self._outline.arriving and not declared:
            return [*self._unpickled(node, node.payload, is_a_part=bool(attribute))]
        return [name for each in (declared if attribute else [node.payload]) for name in named_in(each)]

    def _unpickled(self, node: Node, of: ir.Type, *, is_a_part: bool) -> Iterable[str]:
        """An annotation is taken at its word, and allows for subclasses."""
        classes, arriving = self._outline.classes, self._outline.arriving
        if node.command:
            return arriving_with(node.command.key, self._workflow, self._outline)
        named = self.with_their_fields(named_in(of))
        types = (each.type for name in named for each in classes[name].fields.values() if classes[name].form != "enum")
        if any(map(_is_open, ir.walk(chain(of, *types)))) or any(classes[each].form == "plain" for each in named):
            return [*arriving, *named]
        inner = (
            name for each in named_in(of) for field in classes[each].fields.values() for name in named_in(field.type)
        )
        found = self.with_their_fields(inner) if is_a_part else named
        return [*found, *(each for each in arriving if {classes[one].name for one in named} & {*classes[each].bases})]

    def with_their_fields(self, names: Iterable[str]) -> set[str]:
        def inside(name: str) -> list[str]:
            return [inner for each in self._outline.classes[name].fields.values() for inner in named_in(each.type)]

        return closure(names, inside)


def arriving_with(command: str | None, workflow: Workflow, outline: Outline) -> list[str]:
    """The outline's classes that can come with its result, where no annotation decodes that."""
    names = {workflow.by_id[each].name for each in workflow.brought_by([command])}
    return [each for each in outline.arriving if each.rstrip("'") in names]


def _may_be_of_any_class(made: Node) -> bool:
    if isinstance(made.op, Given):
        return made.holds == FOREIGN or (made.holds == DATA and made.op.role == "global")
    return isinstance(made.op, Compute) and made.effect == UNKNOWN


def asks_for_a_class(node: Node) -> bool:
    return node.op in (Peek("builtins.type"), Load("__class__"))


def classes_named_by(node: Node) -> list[str]:
    """Other than to test what something is."""
    known = (each.known for each in node.operands if node.op not in TESTS)
    return [each.name for each in known if isinstance(each, Made | ir.Class)]


def _is_open(of: ir.Node) -> bool:
    is_bare = isinstance(of, ir.LibraryType) and of.name in ("list", "dict", "set", "tuple") and not of.arguments
    return is_bare or isinstance(of, ir.AnyType)


def named_in(of: ir.Type) -> list[str]:
    return [each.name for each in ir.walk(of) if isinstance(each, ir.ClassType)]
