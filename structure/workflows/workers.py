"""The workers that a build starts, and what its commands need of them and of the server."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

from structure.engines.table import EngineTable, WorkerForm
from structure.manifest import Setting, Worker
from structure.names.origins import Expression, Origins, guards_of
from structure.names.registry import DYNAMIC, Registry
from structure.names.scopes import Class, External, Function, Scope
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, callee, is_main_guard, is_reference, last_name, walk

NEAR = 40  # expressions. Further back, the values of a large application flow in.


class Workers:
    def __init__(self, registry: Registry, origins: Origins, table: EngineTable) -> None:
        self._registry, self._origins, self._table = registry, origins, table

    @cached_property
    def _calls(self) -> list[Expression]:
        files = self._registry.tree.containing(self._table.package, patterns=self._table.worker_patterns)
        return [Expression(*each) for each in self._registry.names.calls_in(files)]

    def given(self, name: str) -> Iterator[tuple[Expression, Expression]]:
        """Each call that surely gives a worker or a client this setting, with the value."""
        for call in self._calls:
            if (taker := self._callee(call)) in self._table.setting_takers:
                holder = self._table.setting_takers[taker]
                inside = self._origins.option(call, None, holder)[0] if holder else None
                if inside:
                    value, is_certain = self._origins.entry(self._origins.settled(inside), name)
                else:
                    value, is_certain = self._origins.option(call, None, name)
                if value and is_certain and value.node.get("literal") != "None" and self._origins.items(value):
                    yield call, value

    def settings(self) -> Iterator[Setting]:
        for name in self._table.replay_settings:
            for call, value in self.given(name):
                items = (self._origins.settled(each).node for each in self._origins.items(value))
                classes = [last_name(each["func"]) for each in items if each["kind"] == "Call"]
                named = [each for each in classes if each[:1].isupper()]
                yield Setting(name=name, classes=named, file=call.scope.file, line=call.node["line"])

    def is_another_program(self, file: str, workflow: str | None) -> bool:
        """Whether it is a script that no other code names, and whose own workers list only other workflows."""
        names, stem = self._registry.names, PurePosixPath(file).stem
        is_a_script = stem != "__init__" and any(map(is_main_guard, names.module(file).statements))
        if not is_a_script or {*names.index.naming(stem)} - {file}:
            return False
        started = [each for each in self.all if each.file in (file, *names.imports(file))]
        return any(each.file == file for each in started) and not any(
            each.workflows is None or each.unlisted or {workflow, DYNAMIC} & {*each.workflows} for each in started
        )

    @cached_property
    def all(self) -> list[Worker]:
        calls = [(call, form) for call in self._calls if (form := self._form_of(call))]
        found = [
            self._worker(origins, call, form)
            for call, form in calls
            if form.queues
            for origins in self._origins.for_each_caller(call.scope)
        ]
        found += self._launches(calls)
        return list({each.model_dump_json(): each for each in found}.values())

    def _callee(self, call: Expression) -> str:
        node, scope = call
        found = self._origins.meaning(Expression(node["func"], scope)) if node["kind"] == "Call" else None
        if isinstance(found, Class):
            return next(iter(self._registry.names.outside_bases(found)), "")
        return found.name if isinstance(found, External) else ""

    def _form_of(self, call: Expression) -> WorkerForm | None:
        return self._table.worker_forms.get(self._callee(call))

    def _worker(self, origins: Origins, call: Expression, form: WorkerForm) -> Worker:
        assert form.queues
        given, is_certain = origins.option(call, *form.queues)
        items = (origins.items(given) if is_certain else [given]) if given else []
        names = [self._queue_named(origins, each) for each in items]
        worker = Worker(
            engine=self._table.name,
            role=form.role,
            file=call.scope.file,
            line=call.node["line"],
            queues=sorted({name for name in names if name is not None}),
            unread=None in names,
        )
        if form.workflows:
            worker.workflows, worker.unlisted = self._listed(origins, call, form.workflows)
            worker.steps, unlisted = self._listed(origins, call, form.steps or "")
            worker.lists_all_steps = not unlisted
        return worker

    def _queue_named(self, origins: Origins, queue: Expression) -> str | None:
        """The name of a queue that is given as a string, or as the object that declares it."""
        form = self._form_of(queue := origins.settled(queue))
        name = origins.option(queue, *form.queues)[0] if form and form.queues else queue
        return origins.text(name) if name else None

    def _listed(self, origins: Origins, call: Expression, keyword: str) -> tuple[list[str], bool]:
        """The workflows or steps that a list mentions, and whether it may hold others."""

        def name_of(each: Expression) -> str | None:
            found = origins.meaning(Expression(callee(each.node), each.scope))
            if isinstance(found, Class | Function) and self._registry.role(found) in ("workflow", "step"):
                return self._registry.recorded_name(found)
            return None

        given = origins.option(call, None, keyword)[0]
        items = origins.items(given) if given else []
        behind = origins.behind(*items, most=len(items) + NEAR)
        mentioned = (Expression(node, scope) for each, scope in behind for node in filter(is_reference, walk(each)))
        is_extended = any(origins.option(call, None, each)[0] for each in self._table.worker_extensions)
        return sorted(set(filter(None, map(name_of, mentioned)))), is_extended or not all(map(name_of, items))

    def _launches(self, calls: list[tuple[Expression, WorkerForm]]) -> Iterator[Worker]:
        """Where a launched process takes every queue unless it is told otherwise."""
        if all(each.queues for each in self._table.worker_forms.values()):
            return
        launches = [call for call, form in calls if not form.queues]
        limits = [call for call, form in calls if form.queues and form.role == "worker"]
        untold = {each.scope.file for each in launches} - {each.scope.file for each in limits}
        is_told_elsewhere = bool({each.scope.file for each in limits} - {each.scope.file for each in launches})
        for each in launches:
            yield Worker(engine=self._table.name, role="launch", file=each.scope.file, line=each.node["line"])
        if not limits or (untold and not is_told_elsewhere):
            yield Worker(engine=self._table.name, role="worker", file="", line=0, takes_any=True)
        elif any(any(guards_of(each)) for each in limits):
            yield Worker(engine=self._table.name, role="worker", file="", line=0, unread=True)

    def upgrades_runs(self) -> bool:
        """Whether some file turns on the engine's own moving of runs, for every workflow."""
        if not (setting := self._table.upgrade_setting):
            return False
        modules = self._registry.names.modules_at(self._registry.tree.containing(setting))
        nodes = [node for module in modules for node in walk(module.node)]
        of_one = {id(each) for node in nodes if node["kind"] == "Decorator" for each in walk(node)}
        return any(
            node["value"].get("literal") not in ("False", "None")
            for node in nodes
            if id(node) not in of_one and setting in _keys_set_by(node)
        )

    def queue_of(self, call: Node, scope: Scope) -> str | None:
        """The queue that a command goes to: "" for the run's own, and None if it is not known."""
        if last_name(call["func"]).startswith(self._table.enqueuers):
            queues = [call["func"].get("value"), argument(call, 0, self._table.queue_option)]
            named = (self._queue_named(self._origins, Expression(each, scope)) for each in queues if each)
            return next(filter(None, named), None)
        given, is_certain = self._origins.option(Expression(call, scope), None, self._table.queue_option)
        return "" if given is None else self._origins.text(given) if is_certain else None

    def attributes_set_by(self, call: Node, scope: Scope) -> list[str]:
        """The search attributes that a command may set."""
        table, origins = self._table, self._origins
        if not table.attribute_option:
            return []
        position = 0 if last_name(call["func"]).endswith(table.attribute_option) else None
        given = argument(call, position, table.attribute_option if position is None else "attributes")
        names = []
        for expression, where in origins.behind(Expression(given, scope), most=NEAR) if given else ():
            names += [Expression(each["key"], where) for each in expression.get("elements", []) if "key" in each]
            for node in (each for each in walk(expression) if each["kind"] == "Call"):
                maker, name = origins.meaning(Expression(node["func"], where)), argument(node, 0, "name")
                if name and isinstance(maker, External) and maker.name.rpartition(".")[0] in table.attribute_makers:
                    names.append(Expression(name, where))
        return sorted(set(filter(None, map(origins.text, names))))


def _keys_set_by(node: Node) -> list[str | None]:
    """The keys that a node sets: as a keyword, in a dict, or by `config["name"] = ...`."""
    indexes = [each for target in node.get("targets", []) for each in walk(target.get("slice", []))]
    return [node.get("keyword"), *(each.get("text") for each in (node.get("key", {}), *indexes))]
