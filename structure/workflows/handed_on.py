"""The parts of a body that hand nothing on to later code (rule 8 of the passed-helper proof)."""

from collections import defaultdict
from functools import cache, lru_cache

from structure import effects, ir
from structure.digests.definitions import Definitions
from structure.digests.normal_form import Method
from structure.effects.effect import DATA, ITERATOR, Calls, Effect, Writes
from structure.lowering.expressions import Source
from structure.lowering.logs import SIZED
from structure.names.scopes import Class, External, Function, Local
from structure.syntax.node_types import Node
from structure.syntax.nodes import SCOPES, argument
from structure.workflows.receivers import Receivers

ACTING = (ir.Await, ir.Yield, ir.Generator, ir.With, ir.Update, ir.Delete, ir.Unknown, ir.Fault)


class HandedOn:
    def __init__(self, definitions: Definitions, receivers: Receivers, *, holds_only_data: bool) -> None:
        """`holds_only_data` says that the workflow can come by no object of a class that nothing is known of."""
        self._definitions, self._registry, self._receivers = definitions, definitions.registry, receivers
        self._lowering, self._types, self._holds_only_data = definitions.lowering, self._registry.types, holds_only_data
        self._commands = definitions.commands
        self._payloads, self._readers = cache(self._payloads_in), lru_cache(1)(self._find_readers)
        self._pure: dict[Function, bool] = {}

    def dead_nodes(self, function: Function, *, can_be_caught: bool) -> set[int]:
        found, body = set(self._payloads(function)), self._lowering.body(function)
        if self._definitions.body(function).sees_all_variables:
            return found
        # What raises before a later command shows in the replay as that command missing.
        shows_in_replay = not can_be_caught
        for statement in reversed(body):
            if shows_in_replay and (self._only_raises(statement) or self._is_dead(statement, function, found)):
                found.add(id(statement))
            value = getattr(statement, "value", statement)
            shows_in_replay |= self._naming(value.value if isinstance(value, ir.Await) else value) is not None
        return found

    def _naming(self, call: ir.Node) -> list[Node | None] | None:
        """For a step, activity or child: the arguments that name it. Else None."""
        if not (isinstance(call, ir.Call) and (source := self._lowering.source(call))):
            return None
        target = self._types.target(source.node["func"], source.scope)
        if self._registry.role(target) in ("step", "workflow") and self._definitions.table.steps_are_calls:
            return []
        form = self._commands.form(source.node, source.scope)
        if not (form and form.payload_only and form.named_by):
            return None
        return [argument(source.node, position, form.named_by[1]) for position in range(form.named_by[0] + 1)]

    def _payloads_in(self, function: Function) -> list[int]:
        kept = ("*", "**", *self._definitions.table.feeding_options)
        return [
            id(each)
            for call in self._lowering.calls(function)
            if (naming := self._naming(call)) is not None
            for each in call.arguments
            if each.keyword not in kept and not any(self._source(each.value).node is one for one in naming)
            if self._is_effect_free(each)
        ]

    def _source(self, node: ir.Node) -> Source:
        found = self._lowering.source(node)
        assert found
        return found

    def _only_raises(self, statement: ir.Stmt) -> bool:
        if not isinstance(statement, ir.If) or statement.orelse:
            return False
        sources = filter(None, map(self._lowering.source, ir.walk([statement])))
        return (
            all([type(one) for one in each.body] == [ir.Raise] for each in statement.branches)
            and not any(isinstance(self._types.target(each.node, each.scope), Function) for each in sources)
            and self._is_effect_free(statement)
        )

    def _is_dead(self, statement: ir.Stmt, function: Function, dead_nodes: set[int]) -> bool:
        """An assignment to a local that only dead code reads."""
        if not (isinstance(statement, ir.Assign) and isinstance(target := statement.targets[0], ir.Local)):
            return False
        if not dead_nodes.issuperset(self._readers(function).get(target, ())):
            return False
        inner = (self._definitions.body(each) for each in function.descendants() if isinstance(each, Function))
        is_captured = any(Local(function, target.name) in each.variables for each in inner)
        return len(statement.targets) == 1 and not is_captured and self._is_effect_free(statement)

    def _find_readers(self, function: Function) -> dict[ir.Local, set[int]]:
        """For each variable, the ids of the outermost statements that read it, outside of payloads."""
        found, payloads = defaultdict[ir.Local, set[int]](set), set(self._payloads(function))
        for statement in self._lowering.body(function):
            alive, stored = list[ir.Node]([statement]), set[int]()
            for node in alive:
                if isinstance(node, ir.Local):
                    found[node].update([id(statement)] * (id(node) not in stored))
                elif id(node) not in payloads:
                    stored.update(map(id, () if isinstance(node, ir.Update) else ir.targets(node)))
                    alive += ir.children(node)
        return found

    def _is_effect_free(self, node: ir.Node) -> bool:
        source, parts = self._lowering.source(node), list(ir.children(node))
        if isinstance(node, ACTING) or getattr(node, "is_async", False) or not all(map(self._is_own, ir.targets(node))):
            return False
        match node:
            case ir.Global() if source and isinstance(source.meaning, Function):
                return source.node["kind"] not in SCOPES and self._is_pure(source.meaning)
            case ir.Compound(_, ir.Local()):
                return False
            case ir.Item(owner) if not (self._is_container(owner) or self._holds_only_data):
                return False  # a defaultdict gains the key that is looked up
            case ir.Attribute(_, name) if not all(map(self._is_pure, self._receivers.methods(Method(name)))):
                return False
            case (
                ir.For(_, _, consumed)
                | ir.Element(consumed, _, True)
                | ir.Argument("*", consumed)
                | ir.Operation("In" | "NotIn", (_, consumed))
                | ir.Assign(_, (ir.Unpack(), *_), consumed)
            ) if not self._is_container(consumed):
                return False
            case ir.Call():
                if not self._is_pure_call(node):
                    return False
                # It goes through a generator at once, so what that yields is all that is left of it.
                parts = [node.callee, *(part for each in node.arguments for part in _unrolled(each))]
        return all(map(self._is_effect_free, parts))

    def _is_own(self, target: ir.Expr) -> bool:
        if isinstance(target, ir.Local):
            source = self._source(target)
            return isinstance(source.meaning, Local) and source.meaning.function is source.scope
        return isinstance(target.owner if isinstance(target, ir.Item) else target, ir.Temporary)

    def _is_container(self, node: ir.Expr) -> bool:
        """Going through it uses nothing up."""
        if isinstance(node, ir.Display | ir.Compound | ir.Temporary | ir.Const):
            return True
        if isinstance(node, ir.Call) and (effect := self._effect(node)).writes < Writes.ALL:
            return effect.gives != ITERATOR and getattr(node.callee, "name", "") not in ("get", "builtins.getattr")
        source = self._lowering.source(node)
        found = source and self._types.type_of(source.node, source.scope)
        return bool(found and found.of.name in SIZED)

    def _effect(self, call: ir.Call) -> Effect:
        if isinstance(call.callee, ir.Library):
            return effects.of_function(call.callee.name)
        if not isinstance(call.callee, ir.Attribute):
            return effects.UNKNOWN
        source = self._lowering.source(call.callee.owner)
        found = source and self._types.type_of(source.node, source.scope)
        named = found.of.name if found and isinstance(found.of, External) else ""
        is_data = self._holds_only_data or named in effects.OF_DATA or effects.of_function(named).gives == DATA
        return effects.of_method(DATA, call.callee.name) if is_data else effects.UNKNOWN

    def _is_pure_call(self, call: ir.Call) -> bool:
        source, effect = self._lowering.source(call.callee), self._effect(call)
        takes_a_generator = any(isinstance(each.value, ir.Generator) for each in call.arguments)
        if not source or isinstance(source.meaning, Function):  # a comprehension's own, or one that is judged as a name
            return not takes_a_generator
        if isinstance(source.meaning, Class):
            return all(map(self._is_plain, self._registry.names.ancestors(source.meaning))) and not takes_a_generator
        given = [each.value for each in call.arguments if not each.keyword]
        options = [each.value for each in call.arguments if each.keyword]
        are_compared = call.callee in (ir.Library("builtins.min"), ir.Library("builtins.max")) and len(given) > 1
        uses_nothing_up = (
            effect.writes is Writes.NOTHING
            or are_compared
            or all(self._is_container(each) or isinstance(each, ir.Generator) for each in given)
        )
        is_lazy = effect.gives == ITERATOR or effect.writes is Writes.NOTHING
        return (
            effect.writes <= Writes.ITERATORS
            and uses_nothing_up
            and not (is_lazy and any(isinstance(each, ir.Generator) for each in given))
            and (effect.calls is Calls.SPECIAL_METHODS or (not effect.is_lazy and all(map(_is_a_constant, options))))
            and effect.calls is not Calls.TASKS
        )

    def _is_plain(self, of: Class) -> bool:
        """Making an instance runs none of the application's code."""
        factories = [node["value"].get("id") for node in of.nodes if node.get("keyword") == "default_factory"]
        return not self._definitions.implicit_methods(of) and {*factories} <= {"list", "dict", "set"}

    def _is_pure(self, function: Function) -> bool:
        if function not in self._pure:
            self._pure[function] = False
            self._pure[function] = function.decorator_names <= {"property", "staticmethod"} and all(
                map(self._is_effect_free, self._lowering.body(function))
            )
        return self._pure[function]


def _is_a_constant(node: ir.Expr) -> bool:
    return isinstance(node, ir.Const) or (
        isinstance(node, ir.Library) and effects.of_function(node.name).writes is Writes.NOTHING
    )


def _unrolled(given: ir.Argument) -> ir.Block | list[ir.Node]:
    def unyielded(node: ir.Node) -> ir.Node | None:
        return node.value if isinstance(node, ir.Yield) else None

    return ir.rewritten(given.value, unyielded).body if isinstance(given.value, ir.Generator) else [given]
