"""The classes that the application hands to a workflow whose annotations do not say what it takes."""

from collections.abc import Iterator

from structure.digests.definitions import Definitions
from structure.names.scopes import Class, Function, Scope
from structure.syntax.nodes import Node, argument, callee, last_name, walk

UNTYPED = ("Any", "object", "dict", "list")


def started_with(definitions: Definitions, workflow: Function) -> Iterator[Class]:
    parameters = workflow.parameters[bool(workflow.receiver) :]
    if any("annotation" not in each or each["annotation"].get("id") in UNTYPED for each in parameters):
        for call, scope in _calls(definitions, definitions.registry.tree.containing(workflow.name)):
            parts = [call["func"], *(each["value"] for each in call.get("args", []))]
            if any(
                last_name(each) == workflow.name and definitions.registry.target(each, scope) is workflow
                for each in parts
            ):
                yield from _built_for(definitions, call, scope)


def sent_on(definitions: Definitions, topic: str | None) -> Iterator[Class]:
    """`topic` is None if it may be any."""
    for call, scope in _calls(
        definitions, definitions.registry.tree.containing(".send(", ".send_async(", patterns=("DBOS", "dbos"))
    ):
        if last_name(call["func"]) in ("send", "send_async"):
            given = argument(call, 2, "topic")
            sent = definitions.registry.text_of(given, scope) if given else ""
            if None in (topic, sent) or topic == sent:
                yield from _built_for(definitions, argument(call, 1, "message") or call["func"], scope)


def _calls(definitions: Definitions, paths: list[str]) -> Iterator[tuple[Node, Scope]]:
    for module in definitions.registry.modules_at(paths):
        for scope in (module, *module.descendants()):
            yield from ((node, scope) for node in scope.nodes if node["kind"] == "Call")


def _built_for(definitions: Definitions, expression: Node, scope: Scope) -> Iterator[Class]:
    for source, where in definitions.with_local_sources(expression, scope):
        for node in walk(source, into_scopes=False):
            if node["kind"] in ("Call", "Name"):
                typed = definitions.registry.type_of(node, where)
                named = definitions.registry.meaning(callee(node), where)
                yield from (each for each in (typed and typed.of, named) if isinstance(each, Class))
