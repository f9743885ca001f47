"""Operations on values: variables, attributes, items, displays and operators."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from structure.comparison.flow.cursor import Cursor, Label
from structure.comparison.flow.frames import Arguments, Frame
from structure.comparison.flow.graph import (
    CONTENT,
    ITEMS,
    SHAPE,
    Gives,
    Node,
    Op,
    constant,
    is_literal,
    is_none,
)
from structure.comparison.flow.library import FROM_OUTSIDE, Effect
from structure.outline import Form, Outline

CODE = ("routine", "step", "workflow", "decorated")
PARTIAL_OPERATORS = ("Divide", "FloorDivide", "Modulo")


class Values(ABC):
    frame: Frame

    def __init__(self, outline: Outline, fixed_attributes: dict[str, bool]) -> None:
        """`fixed_attributes` are those of the workflow's instance whose truth no old history can change."""
        self.outline, self.at, self._fixed_attributes = outline, Cursor(), fixed_attributes
        self._shared: dict[str, Node] = {}
        self.instance = self.shared("instance")
        self.constructed: set[str] = set()  # attributes that are sure to be set by now, and so hide a method
        self._assigned = {name for each in outline.routines.values() for name in _attributes_set(each.body)}

    @abstractmethod
    def evaluate(self, form: Form) -> Node: ...

    @abstractmethod
    def as_operand(self, value: Node) -> Node:
        """A function whose code is known becomes a thread once it is handed on."""

    @abstractmethod
    def call(self, function: Node, arguments: Arguments, *, is_awaited: bool = False) -> Node: ...

    @abstractmethod
    def can_try_each(self, members: list[Form]) -> bool:
        """Whether to inline each method that an object of an unknown class may have."""

    def by_class_of(
        self, owner: Node, members: list[Form], tries: Sequence[Callable[[], Node]], last: Callable[[], Node]
    ) -> Node:
        cell, end = self.at.cell(), Label()
        for member, attempt in zip(members, tries, strict=True):
            yes, no = Label(), Label()
            self.at.branch(self.emit(Op.PEEK, f"has {member[1]}", owner), yes, no)
            self.at.go_on_at(yes)
            self.emit(Op.STORE, CONTENT, cell, attempt())
            self.at.jump(end)
            self.at.go_on_at(no)
        self.emit(Op.STORE, CONTENT, cell, last())
        self.at.go_on_at(end)
        return self.at.get(cell)

    def shared(self, name: str) -> Node:
        return self._shared.setdefault(name, Node(Op.SHARED, name, truth=True if name == "instance" else None))

    def emit(self, op: Op, label: object, *operands: Node, **more: Any) -> Node:
        return self.at.emit(op, label, *map(self.as_operand, operands), **more)

    def compute(self, label: str, operands: list[Node], effect: Effect) -> Node:
        package = label.partition(".")[0]
        operands = list(map(self.as_operand, [*operands, *[self.shared(package)] * (effect.changes == "all")]))
        changes = operands if effect.changes == "all" else operands[: len(effect.changes) > 0]
        set_by = "environment" if label.startswith(FROM_OUTSIDE) else "source"
        node = self.emit(Op.COMPUTE, label, *operands, gives=effect.gives, changes=changes, set_by=set_by)
        return self.at.may_be_caught(node, is_partial=not effect.is_total)

    def _variable(self, routine: str, name: str) -> tuple[Frame, Node]:
        frame = self.frame.of(routine) or self.frame
        if name not in frame.cells:
            frame.cells[name] = self.at.cell()
        return frame, frame.cells[name]

    def read(self, routine: str, name: str) -> Node:
        if not self.frame.of(routine) and not name.startswith("#"):  # a variable of whatever made the workflow
            maker = self.outline.routines.get(routine)  # or of a function that defines a class
            return self.emit(Op.GIVEN, (name, maker and maker.body), set_by="start-up")
        frame, cell = self._variable(routine, name)
        if name not in frame.settled:
            frame.read_early.add(name)
        if (
            frame is self.frame
            and name not in (*frame.bound, *frame.routine.shared)
            and name[0] != "#"
            and self.at.is_live
        ):
            self.at.graph.faults.setdefault(f"reads {name} before it is bound", self.at.get(cell))
        return frame.settled.get(name) or self.at.get(cell)

    def write(self, routine: str, name: str, value: Node) -> None:
        frame, cell = self._variable(routine, name)
        frame.bound.add(name)
        if frame.is_bound_once(name):
            frame.settled[name] = value
        if not frame.is_bound_once(name) or name in frame.read_early:
            self.at.put(cell, self.as_operand(value))
            self.at.known[cell] = value
        if name in frame.routine.shared:
            self.at.known.pop(cell, None)

    def assign(self, target: Form, value: Node) -> None:
        match target:
            case ["local", routine, name]:
                self.write(routine, name, value)
            case ["attribute", base, name, members, _]:
                owner = self.evaluate(base)
                self.emit(Op.STORE, name, owner, value)
                for setter in self._properties(members):
                    self.compute("set", [setter, owner, value], Effect(Gives.NOTHING))
            case ["item", base, key]:
                self.set_item(self.evaluate(base), self.evaluate(key), value)
            case ["global", name]:
                self.emit(Op.STORE, name, self.shared("globals"), value)
            case ["unpack", targets] if (parts := _parts_of(value, targets)) is not None:
                for each, part in zip(targets, parts, strict=True):
                    self.assign(each, part)
            case ["unpack", targets]:
                self.emit(Op.PEEK, f"has {len(targets)} parts", value)
                is_plain = all(each[0] != "rest" for each in targets)
                for index, each in enumerate(targets):
                    rest = (
                        None
                        if is_plain
                        else self.compute(f"part {index} of {len(targets)}", [value], Effect(Gives.ANYTHING))
                    )
                    self.assign(each[1] if each[0] == "rest" else each, rest or self.item(value, constant(index)))
            case _:  # a library's or a class's own attribute
                self.compute(f"{target[1]}.set", [value], Effect(Gives.NOTHING, "all"))

    def set_item(self, base: Node, key: Node, value: Node) -> None:
        self.emit(Op.STORE, SHAPE, base, key)
        self.emit(Op.STORE, ITEMS + (key.label if key.known == ("text",) else ""), base, value, key)

    def item(self, base: Node, key: Node, *fallback: Node) -> Node:
        node = self.emit(Op.LOAD, ITEMS + (key.label if is_literal(key) else ""), base, key, *fallback)
        node.known = ("item", bool(fallback))
        return self.at.may_be_caught(node, is_partial=not fallback)

    def _properties(self, members: list[Form]) -> list[Node]:
        routines = self.outline.routines
        return [
            self.evaluate(each) for each in members if each[0] == "routine" and routines[each[1]].binds == "property"
        ]

    def attribute(self, owner: Node, name: str, members: list[Form], is_sure: bool) -> Node:
        if name == "__dict__":
            return self.compute(name, [owner], Effect(Gives.ANYTHING, is_total=True))
        if (properties := self._properties(members)) and is_sure and len(members) == 1:
            return self.call(properties[0], [(None, owner)])
        if len(properties) == len(members) and self.can_try_each(members):
            tries = [partial(self.call, each, [(None, owner)]) for each in properties]
            return self.by_class_of(owner, members, tries, partial(self.emit, Op.LOAD, name, owner))
        is_hidden = owner is self.instance and name in self.constructed and not properties
        code = [self.evaluate(each) for each in members if each[0] in CODE and not is_hidden]
        if code and not properties and is_sure and len(members) == 1:
            return Node(Op.CONSTANT, known=("bound", code[0], self.receiver_for(members[0], owner)))
        defaults = [self.evaluate(each) for each in members if each[0] not in CODE]
        if owner is self.instance and is_sure and len(members) == len(defaults) == 1 and name not in self._assigned:
            return defaults[0]
        is_fixed = owner is self.instance and name in self._fixed_attributes
        if is_fixed and all(each.truth == self._fixed_attributes[name] for each in defaults):
            return Node(Op.CONSTANT, ("fixed", name), truth=self._fixed_attributes[name])
        loaded = self.emit(Op.LOAD, name, owner, *defaults, known=("attribute", bool(members)))
        self.at.may_be_caught(loaded, is_partial=False)
        return (
            self.compute(f"member {name}", [*code, owner, loaded], Effect(Gives.ANYTHING, is_total=True))
            if code
            else loaded
        )

    def is_code(self, kind: str) -> bool:
        """Whether whoever is handed the class may run code of the workflow's by making one."""
        found = self.outline.kinds[kind]
        return bool(found.makers or found.hooks) and found.form == "plain"

    def receiver_for(self, member: Form, owner: Node) -> Arguments:
        binds = self.outline.routines[member[1]].binds if member[0] == "routine" else "self"
        is_class = bool(owner.known) and owner.known[0] == "class"
        if binds == "cls" and not is_class:
            return [(None, self.emit(Op.PEEK, "builtins.type", owner))]
        return [(None, owner)] if binds == "cls" or (binds != "nothing" and not is_class) else []

    def global_value(self, name: str) -> Node:
        entry = self.outline.globals[name]
        label = entry.digest, name if entry.set_by == "start-up" else None
        code = [
            each
            for each in map(self.evaluate, entry.code)
            if not each.known or each.known[0] != "class" or self.is_code(each.known[1])
        ]
        value = self.emit(
            Op.GIVEN, label, *code, known=("global", name), is_unseen=entry.is_unseen, set_by=entry.set_by
        )
        return self.emit(Op.LOAD, name, self.shared("globals"), value) if entry.is_rebound else value

    def display(self, kind: str, elements: list[Form]) -> Node:
        parts = [(key if key in (None, "*") else self.evaluate(key), self.evaluate(value)) for key, value in elements]
        if any(key == "*" for key, _ in parts):
            operands = [
                each for key, value in parts for each in (key if isinstance(key, Node) else constant(key), value)
            ]
            spread = self.compute(f"spread {kind}", operands, Effect(Gives.ANYTHING, is_total=True))
            return self.compute(kind, [spread], Effect(Gives.ITEMS, is_total=True))
        made = self.emit(Op.NEW, kind, truth=bool(parts) if kind == "Tuple" else None)
        made.known = ("parts", [value for _, value in parts]) if kind == "Tuple" else None
        for index, (key, value) in enumerate(parts):
            if key is not None:
                self.set_item(made, key, value)
            else:
                self.emit(Op.STORE, SHAPE, made, value if kind == "Set" else constant(None))
                self.emit(Op.STORE, ITEMS + (constant(index).label if kind == "Tuple" else ""), made, value)
        return made

    def operate(self, name: str, operands: list[Node]) -> Node:
        if name in ("Is", "Equal"):
            first, second = operands
            if all(map(is_literal, operands)) and (
                first.label == second.label or any(map(is_none, operands)) or first.known == second.known == ("text",)
            ):
                return constant(first.label == second.label)
            if any(map(is_none, operands)) and any(each.op is Op.NEW or each.truth for each in operands):
                return constant(False)
            if name == "Is" or any(each.op is Op.CONSTANT for each in operands):
                return self.emit(Op.PEEK, name, *operands)
        is_test = name in ("Is", "Equal", "In") or name.startswith(
            ("Formatted", "Less", "Greater", "Comparison", "match ")
        )
        is_partial = name in PARTIAL_OPERATORS and not operands[1].truth
        effect = Effect(Gives.NOTHING if is_test else Gives.ANYTHING, is_total=not is_partial)
        node = self.compute(name, operands, effect)
        node.truth = (
            True if name == "Multiply" and all(each.truth and each.op is Op.CONSTANT for each in operands) else None
        )
        return node


def _parts_of(value: Node, targets: list[Form]) -> list[Node] | None:
    """Of a tuple that was written out, and that fits."""
    parts = value.known[1] if value.known and value.known[0] == "parts" else None
    return parts if parts and len(parts) == len(targets) and all(each[0] != "rest" for each in targets) else None


def _attributes_set(form: Form) -> Iterator[str]:
    match form:
        case ["set", int(), list(targets), _]:
            yield from _attributes_among(targets)
        case ["update" | "for" | "with", int(), *parts]:
            yield from _attributes_among([each for each in parts[:2] if isinstance(each, list)])
    for each in form:
        if isinstance(each, list):
            yield from _attributes_set(each)


def _attributes_among(targets: list[Form]) -> Iterator[str]:
    for each in targets:
        match each:
            case ["attribute", _, name, _, _]:
                yield name
            case ["unpack", list(inner)]:
                yield from _attributes_among(inner)
