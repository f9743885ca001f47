"""The parts of a body that hand nothing on to later code (rule 8 of the passed-helper proof)."""

from collections.abc import Callable
from functools import cache

from structure.digests.commands import Commands
from structure.digests.definitions import Definitions
from structure.engines import from_every_table
from structure.names.logging_calls import SIZED
from structure.names.scopes import Class, External, Function, Local, Scope
from structure.syntax.node_types import Node
from structure.syntax.nodes import COMPREHENSIONS, argument, children, last_name, unawaited, walk, without

PURE_CALLS = (
    "datetime.timedelta",
    "decimal.Decimal",
    "json.dumps",
    "math.",
    *from_every_table(lambda table: table.pure_calls),
    "dataclasses.asdict",
    "dataclasses.replace",
    *(
        f"builtins.{name}"
        for name in ("abs", "bool", "divmod", "float", "int", "isinstance", "len", "range", "round", "str")
    ),
)
PURE_ON_CONTAINERS = {
    f"builtins.{name}" for name in ("all", "any", "dict", "list", "max", "min", "set", "sorted", "sum", "tuple")
}
PURE_METHODS = {
    "copy",
    "endswith",
    "format",
    "get",
    "isoformat",
    "items",
    "keys",
    "lower",
    "model_dump",
    "replace",
    "split",
    "startswith",
    "strip",
    "title",
    "total_seconds",
    "upper",
    "values",
}
EFFECTS = (
    "Await",
    "Yield",
    "NamedExpr",
    "Lambda",
    "GeneratorExp",
    "FunctionDef",
    "ClassDef",
    "Del",
    "Global",
    "Nonlocal",
    "With",
    "AugAssign",
    "Import",
)


class HandedOn:
    def __init__(
        self, definitions: Definitions, methods_named: Callable[[str], list[Function]], *, lookups_can_write: bool
    ) -> None:
        self._definitions, self._registry, self._methods_named = definitions, definitions.registry, methods_named
        self._names, self._types = self._registry.names, self._registry.types
        self._commands = Commands(definitions.registry, definitions.table)
        self._lookups_can_write = lookups_can_write  # a defaultdict gains the key that is looked up
        self._payloads = cache(self._payloads_in)
        self._pure: dict[Function, bool] = {}

    def dead_nodes(self, function: Function, *, can_be_caught: bool) -> set[int]:
        found = set(self._payloads(function))
        if self._definitions.body(function).sees_all_variables:
            return found
        found |= self._definitions.harmless_log_lines(function)
        # What raises before a later command shows in the replay as that command missing.
        shows_in_replay = not can_be_caught
        for statement in reversed(function.statements):
            if shows_in_replay and (
                self._only_raises(statement, function) or self._is_dead(statement, function, found)
            ):
                found.add(id(statement))
            value = unawaited(statement.get("value") or statement)
            shows_in_replay |= value["kind"] == "Call" and self._emits(value, function) is not None
        return found

    def _emits(self, call: Node, scope: Scope) -> list[Node | None] | None:
        """For a step, activity or child: the arguments that name it. Else None."""
        target = self._types.target(call["func"], scope)
        if self._registry.role(target) in ("step", "workflow") and self._definitions.table.steps_are_calls:
            return []
        form = self._commands.form(call, scope)
        if not (form and form.payload_only and form.named_by):
            return None
        return [argument(call, position, form.named_by[1]) for position in range(form.named_by[0] + 1)]

    def _payloads_in(self, function: Function) -> list[int]:
        return [id(each) for node in function.nodes if node["kind"] == "Call" for each in self._payload(node, function)]

    def _payload(self, call: Node, scope: Scope) -> list[Node]:
        naming = self._emits(call, scope)
        return (
            []
            if naming is None
            else [
                each
                for each in call.get("args", [])
                if not any(each["value"] is kept for kept in naming)
                and "star" not in each
                and each.get("keyword") not in self._definitions.table.feeding_options
                and self._is_effect_free(each["value"], scope)
            ]
        )

    def _only_raises(self, statement: Node, scope: Scope) -> bool:
        is_guard = (
            statement["kind"] == "If"
            and not statement["orelse"]
            and all([each["kind"] for each in branch["body"]] == ["Raise"] for branch in statement["branches"])
        )
        if not is_guard and statement["kind"] != "Assert":
            return False
        calls_helper = any(
            isinstance(self._types.target(node["func"], scope), Function)
            for node in walk(statement)
            if node["kind"] == "Call"
        )
        return not calls_helper and self._is_effect_free(statement, scope)

    def _is_dead(self, statement: Node, function: Function, dead_nodes: set[int]) -> bool:
        """An assignment to a local that only dead code reads."""
        targets = statement.get("targets") or [statement.get("target", {})]
        if statement["kind"] not in ("Assign", "AnnAssign") or len(targets) > 1 or targets[0]["kind"] != "Store":
            return False
        name, pending = targets[0]["id"], list(function.statements)
        while pending:
            node = pending.pop()
            if id(node) not in dead_nodes:
                if (node if node["kind"] == "Name" else node["target"] if node["kind"] == "AugAssign" else {}).get(
                    "id"
                ) == name:
                    return False
                pending += children(node)
        return (
            self._names.name(name, function) == Local(function, name)
            and "value" in statement
            and self._is_effect_free(statement["value"], function)
        )

    def _is_effect_free(self, node: Node, scope: Scope) -> bool:
        kind = node["kind"]
        if (
            kind in EFFECTS
            or node.get("store")
            or node.get("asynchronous")
            or (kind == "Subscript" and self._lookups_can_write)
        ):
            return False
        consumed = node.get("iter") or (
            node["value"] if kind == "StarredElement" or (node.get("star") == "*" and kind == "Arg") else None
        )
        if kind == "ComparisonTarget" and node["operator"]["kind"] in ("In", "NotIn"):
            consumed = node["comparator"]
        if kind == "Assign" and any(each["kind"] != "Store" for each in node["targets"]):
            consumed = node["value"]
        if consumed and not self._is_container(consumed, scope):
            return False
        if kind == "Attribute" and not all(map(self._is_pure, self._methods_named(node["attr"]))):
            return False
        if kind == "Call":
            arguments = [
                each["value"] | {"kind": "ListComp"}
                if each["value"]["kind"] == "GeneratorExp" and self._consumes(node, scope)
                else each
                for each in node.get("args", [])
            ]
            return self._is_pure_call(node, scope) and all(
                self._is_effect_free(each, scope) for each in (node["func"], *arguments)
            )
        return all(self._is_effect_free(each, scope) for each in children(without(node, "annotation")))

    def _is_container(self, node: Node, scope: Scope) -> bool:
        """Going through it uses nothing up."""
        found = self._types.type_of(node, scope)
        is_view = node["kind"] == "Call" and last_name(node["func"]) in (
            "items",
            "keys",
            "values",
            "range",
            "sorted",
            "split",
        )
        return is_view or node["kind"] in COMPREHENSIONS or bool(found and found.of.name in SIZED)

    def _consumes(self, call: Node, scope: Scope) -> bool:
        target = self._names.meaning(call["func"], scope)
        return call["func"].get("attr") == "join" or (
            isinstance(target, External) and target.name in PURE_ON_CONTAINERS
        )

    def _is_pure_call(self, call: Node, scope: Scope) -> bool:
        target = self._names.meaning(call["func"], scope)
        if self._consumes(call, scope):
            positional = [each["value"] for each in call.get("args", []) if "keyword" not in each]
            has_callback = argument(call, None, "key")
            return not has_callback and (
                (last_name(call["func"]) in ("min", "max") and len(positional) > 1)
                or all(self._is_container(each, scope) for each in positional)
            )
        if isinstance(target, External):
            return target.name.startswith(PURE_CALLS) or (
                target.name.startswith("builtins.") and target.name.endswith("Error")
            )
        if isinstance(target, Function):
            return self._is_pure(target)
        if isinstance(target, Class):
            return all(
                not self._definitions.implicit_methods(each)
                and all(
                    node["value"].get("id") in ("list", "dict", "set")
                    for node in each.nodes
                    if node.get("keyword") == "default_factory"
                )
                for each in self._names.ancestors(target)
            )
        name = call["func"].get("attr", "")
        return target is None and name in PURE_METHODS

    def _is_pure(self, function: Function) -> bool:
        if function not in self._pure:
            self._pure[function] = False
            self._pure[function] = function.decorator_names <= {"property", "staticmethod"} and all(
                self._is_effect_free(each, function) for each in function.statements
            )
        return self._pure[function]
