"""Recognises the calls that emit engine commands, and what names each."""

from functools import cached_property

from structure.digests.normal_form import Issues
from structure.engines.table import CommandForm, EngineTable
from structure.names.registry import Registry
from structure.names.scopes import Class, External, Function, Local, Scope, Value
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, has_star, last_name, walk

WAIT = Issues(CommandForm("wait"))
Name = Function | Class | str | Local | None


class Commands:
    def __init__(self, registry: Registry, table: EngineTable) -> None:
        self._registry, self._table = registry, table
        self._types = self._registry.types

    @cached_property
    def patches(self) -> list[tuple[Node, Scope, CommandForm]]:
        """Each call in the build that asks for one."""
        names = self._registry.names
        sites = names.calls_in(names.tree.containing("patch", patterns=self._table.patch_patterns))
        return [(*site, form) for site in sites if (form := self.form(*site)) and form.kind == "patch"]

    def api_name(self, call: Node, scope: Scope) -> str | None:
        target = self._types.target(call["func"], scope)
        if isinstance(target, External) and not self._table.role_of(target.name):
            return self._table.api_name(target.name)
        return None

    def form(self, call: Node, scope: Scope) -> CommandForm | None:
        if name := self.api_name(call, scope):
            return self._table.commands.get(name) or (None if name in self._table.silent else self._table.other_call)
        form = self._table.methods.get(call["func"].get("attr", ""))
        if form and isinstance(self._types.target(call["func"], scope), Function):
            return None
        return form

    def referred_to(self, external: str) -> Issues | None:
        """A command function that is passed around, and so may be called with any name."""
        form = self._table.commands.get(self._table.api_name(external) or "")
        return Issues(form, (None,) if form.named_by else ()) if form else None

    def issued_by(self, call: Node, scope: Scope) -> tuple[Issues | None, Node | None]:
        """The command, and the argument that names it."""
        form = self.form(call, scope)
        if form is None:
            return None, None
        if form.topic:
            topic = argument(call, *form.topic)
            is_default = (not topic or topic.get("literal") == "None") and not has_star(call)
            text = self._types.text_of(topic, scope) if topic else None
            return Issues(form, topic="" if is_default else text), None
        if not form.named_by:
            return Issues(form), None
        named = argument(call, *form.named_by)
        if named is None:
            return Issues(form, () if form.kind == "continue_as_new" and not has_star(call) else (None,)), None
        if form.inline:
            return Issues(form, (self._inline_name(argument(call, *form.inline) or {}, named, scope),)), named
        return Issues(form, tuple(self.names(named, scope))), named

    def _inline_name(self, options: Node, code: Node, scope: Scope) -> str | None:
        elements = options.get("elements", [])
        if options.get("kind") == "Call":
            name = argument(options, None, "name")
        elif options.get("kind") == "Dict" and all("key" in each for each in elements):
            name = next((each["value"] for each in elements if each["key"].get("text") == "name"), None)
        elif options.get("literal") == "None":
            name = None
        else:
            return None
        if name:
            return self._types.text_of(name, scope)
        function = self._types.target(code, scope)
        return function.qualname if isinstance(function, Function) else None

    def names(self, node: Node, scope: Scope, depth: int = 0) -> list[Name]:
        if (text := self._types.text_of(node, scope)) is not None:
            return [text]
        found = self._types.target(node, scope)
        if isinstance(found, Function | Class):
            return [found if self._registry.role(found) else None]
        if depth > 4:
            return [None]
        options: list[tuple[Node | None, Scope]] = [(None, scope)]
        if node["kind"] == "IfExp":
            options = [(node["when_true"], scope), (node["when_false"], scope)]
        elif isinstance(found, Local):
            if [each.node["kind"] for each in found.bindings] == ["Param"]:
                return [found]
            options = [(each.plain_value(found.name), found.function) for each in found.bindings]
        return [name for value, where in options for name in (self.names(value, where, depth + 1) if value else [None])]

    def query_handler(self, call: Node, scope: Scope) -> Node | None:
        is_query = self._table.handler_setters.get(self.api_name(call, scope) or "") == "query"
        return call["args"][-1]["value"] if is_query and call.get("args") else None

    def is_step_code(self, function: Function) -> bool:
        """A nested function that only ever runs as a step."""
        if self._registry.role(function) == "step":
            return True
        parent = function.parent
        given = {
            id(argument(node, *form.named_by))
            for node in (parent.calls if self._table.inline_steps else ())
            if last_name(node["func"]) in self._table.inline_steps
            and (form := self.form(node, parent))
            and form.inline
            and form.named_by
        }
        if not given or "name" not in function.node:
            return id(function.node) in given
        names = (node for node in walk(parent.statements) if node["kind"] == "Name")
        mentions = {id(node) for node in names if node["id"] == function.name}
        return bool(mentions) and mentions <= given and len(parent.bindings[function.name]) == 1

    def is_unnamed_wait(self, awaited: Node, scope: Scope) -> bool:
        """Whether awaiting this can block with no named record. An awaited method is judged once it is resolved."""
        if awaited["kind"] != "Call":
            return True
        if self.form(awaited, scope):
            return False
        target = self._types.target(awaited["func"], scope)
        if target == External("asyncio.gather"):
            gathered = (each["value"] for each in awaited.get("args", []) if "keyword" not in each)
            return any(self.is_unnamed_wait(each, scope) for each in gathered)
        if target is None:
            return "attr" not in awaited["func"]
        return isinstance(target, External | Local | Value | Class)
