"""Operations on values: variables, attributes, items, displays and operators."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from structure import effects, ir
from structure.analysis.cfg import (
    BOUND,
    CONTENT,
    GLOBALS,
    INSTANCE,
    ITEMS,
    MAKES_A_CACHE,
    SHAPE,
    Arguments,
    Bound,
    Callee,
    Compute,
    Constant,
    Frame,
    Given,
    Keys,
    Load,
    New,
    Node,
    Operation,
    Parts,
    Peek,
    Shared,
    Store,
    constant,
    is_none,
)
from structure.analysis.cfg_builder.cursor import Cursor, Label
from structure.common.hashing import digest
from structure.effects.effect import DATA, FOREIGN, Calls, Effect, Raises
from structure.effects.libraries import WRITE_ONLY
from structure.effects.python import CONVERSIONS, COPIES, DEFERS, RUNS_CODE, SELECTS
from structure.outline import Outline

CODE = (ir.Function, ir.Step, ir.Wrapped)
OF_NUMBERS = {"Multiply", "Divide", "FloorDivide", "Subtract", "builtins.len", "builtins.round", "builtins.abs"}
OF_NUMBERS |= {"timestamp", "total_seconds"}
GOES_THROUGH = replace(DEFERS, gives=DATA)


class Values(ABC):
    frame: Frame

    def __init__(self, outline: Outline, fixed_attributes: dict[str, bool]) -> None:
        """`fixed_attributes` are those of the workflow's instance whose truth no old history can change."""
        self.outline, self.at, self._fixed_attributes = outline, Cursor(), fixed_attributes
        self._shared: dict[str, Node] = {}
        self.instance = self.shared(INSTANCE.name)
        self.constructed: set[str] = set()  # attributes that are sure to be set by now, and so hide a method
        targets = ir.targets_in(each for routine in outline.routines.values() for each in routine.body)
        self._assigned = {each.name for each in targets if isinstance(each, ir.Attribute)}

    @abstractmethod
    def evaluate(self, form: ir.Expr) -> Node: ...

    @abstractmethod
    def as_operand(self, value: Node) -> Node:
        """A function whose code is known becomes a procedure once it is handed on."""

    @abstractmethod
    def call(self, function: Node, arguments: Arguments, *, is_awaited: bool = False) -> Node: ...

    @abstractmethod
    def can_try_each(self, members: Sequence[ir.Expr]) -> bool:
        """Whether to inline each method that an object of an unknown class may have."""

    def by_class_of(
        self, owner: Node, members: Sequence[ir.Expr], tries: Sequence[Callable[[], Node]], last: Callable[[], Node]
    ) -> Node:
        cell, end = self.at.cell(), Label()
        for member, attempt in zip(members, tries, strict=True):
            yes, no = Label(), Label()
            self.at.branch(self.emit(Peek("has", repr(member)), owner), yes, no)
            self.at.go_on_at(yes)
            self.emit(Store(CONTENT), cell, attempt())
            self.at.jump(end)
            self.at.go_on_at(no)
        self.emit(Store(CONTENT), cell, last())
        self.at.go_on_at(end)
        return self.at.get(cell)

    def shared(self, name: str) -> Node:
        return self._shared.setdefault(name, Node(Shared(name), truth=True if name == INSTANCE.name else None))

    def emit(self, op: Operation, *operands: Node) -> Node:
        return self.at.emit(op, *map(self.as_operand, operands))

    def compute(self, op: Compute, operands: list[Node], effect: Effect) -> Node:
        package = effects.package_of(op.name) if op.of == "function" and effect.uses_module_state else None
        cached = operands[0].constant if op == MAKES_A_CACHE else None
        state = f"the cache of {cached.name}" if isinstance(cached, Callee) else package
        node = self.emit(op, *operands, *([self.shared(state)] if state else []))
        is_total = _raises_on_no_value(op, operands, self.outline.demanding)
        node.effect = replace(effect, raises=min(effect.raises, Raises.ON_TYPE)) if is_total else effect
        node.set_by = "environment" if package and package not in WRITE_ONLY else "source"
        is_given_code = op.of == "own" or any(each.procedure for each in operands)
        runs_code = is_given_code and effect.calls >= Calls.FUNCTIONS  # which may raise anything
        return self.at.may_be_caught(node, is_partial=runs_code or node.effect.raises is Raises.ON_VALUE)

    def own(self, name: str, operands: list[Node], effect: Effect = SELECTS, detail: str = "") -> Node:
        return self.compute(Compute("own", name, detail), operands, effect)

    def _variable(self, routine: str, name: str) -> tuple[Frame, Node]:
        frame = self.frame.of(routine) or self.frame
        if name not in frame.cells:
            frame.cells[name] = self.at.cell()
        return frame, frame.cells[name]

    def read(self, routine: str, name: str) -> Node:
        if not self.frame.of(
            routine
        ):  # a variable of whatever made the workflow, or of a function that defines a class
            maker = self.outline.routines.get(routine)
            return self.from_outside(Given("outside", digest(name, maker and maker.body)))
        frame, cell = self._variable(routine, name)
        if name not in frame.settled:
            frame.read_early.add(name)
        is_unbound = frame is self.frame and name not in (*frame.bound, *frame.routine.shared) and name[0] != "#"
        if is_unbound and self.at.is_live:
            self.at.graph.faults.setdefault(f"reads {name} before it is bound", self.at.get(cell))
        return frame.settled.get(name) or self.at.get(cell)

    def from_outside(self, op: Given, *, is_unseen: bool = False) -> Node:
        node = self.emit(op)
        node.set_by, node.holds, node.is_unseen = "start-up", FOREIGN, is_unseen
        return node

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

    def assign(self, target: ir.Expr, value: Node) -> None:
        match target:
            case ir.Local(routine, name):
                self.write(routine, name, value)
            case ir.Temporary(depth):
                self.write(self.frame.name, f"#{depth}", value)
            case ir.Attribute(base, name, members):
                owner = self.evaluate(base)
                self.emit(Store(name), owner, value)
                for setter in self._properties(members):
                    self.own("set", [setter, owner, value], RUNS_CODE)
            case ir.Item(base, key):
                self.set_item(self.evaluate(base), self.evaluate(key), value)
            case ir.Global(name):
                self.emit(Store(name), self.shared(GLOBALS.name), value)
            case ir.Unpack(targets, None) if isinstance(value.known, Parts) and len(value.known.values) == len(targets):
                for each, part in zip(targets, value.known.values, strict=True):
                    self.assign(each, part)
            case ir.Unpack(targets, starred):
                self.emit(Peek("unpack", f"{len(targets)} {starred}"), value)
                for index, each in enumerate(targets):
                    is_plain = starred is None
                    if is_plain:
                        self.assign(each, self.item(value, constant(index), "other"))
                    else:
                        self.assign(each, self.own("part", [value], GOES_THROUGH, str(index)))
            case _:  # a library's or a class's own attribute
                self.compute(Compute("function", getattr(target, "name", ""), "set"), [value], effects.UNKNOWN)

    def set_item(self, base: Node, key: Node, value: Node) -> None:
        self.emit(Store(SHAPE), base, key)
        self.emit(Store(_item(key) if key.literal_type == "str" else ITEMS), base, value, key)

    def item(
        self, base: Node, key: Node, access: Literal["item", "other"] = "item", fallback: Node | None = None
    ) -> Node:
        load = Load(_item(key), "item or default" if fallback else access)
        return self.at.may_be_caught(self.emit(load, base, key, *filter(None, [fallback])), is_partial=not fallback)

    def _properties(self, members: Sequence[ir.Expr]) -> list[Node]:
        functions = (each for each in members if isinstance(each, ir.Function))
        return [self.evaluate(each) for each in functions if self.outline.routines[each.name].binds == "property"]

    def attribute(self, owner: Node, read: ir.Attribute) -> Node:
        name, members, is_the_one = read.name, read.members, read.is_sure and len(read.members) == 1
        if name == "__dict__":
            return self.own(name, [owner], replace(SELECTS, inspects=True, gives=FOREIGN))
        member = owner.known if name == "value" and isinstance(owner.known, ir.Member) else None
        if member and (literal := self.outline.classes[member.enum].values.get(member.name)):
            return self.evaluate(literal)
        if (properties := self._properties(members)) and is_the_one:
            return self.call(properties[0], [(None, owner)])
        if len(properties) == len(members) and self.can_try_each(members):
            tries = [partial(self.call, each, [(None, owner)]) for each in properties]
            return self.by_class_of(owner, members, tries, partial(self.emit, Load(name), owner))
        is_hidden = owner is self.instance and name in self.constructed and not properties
        code = [self.evaluate(each) for each in members if isinstance(each, CODE) and not is_hidden]
        if code and not properties and is_the_one:
            return Node(Constant(BOUND.name), known=Bound(code[0], self._receiver_for(members[0], owner)))
        defaults = [self.evaluate(each) for each in members if not isinstance(each, CODE)]
        if owner is self.instance and is_the_one and defaults and name not in self._assigned:
            return defaults[0]
        is_fixed = owner is self.instance and name in self._fixed_attributes
        if is_fixed and all(each.truth == self._fixed_attributes[name] for each in defaults):
            return Node(Constant(f"fixed {name}"), truth=self._fixed_attributes[name])
        load = Load(name, "other" if read.may_be_missing else "member" if members else "attribute")
        loaded = self.at.may_be_caught(self.emit(load, owner, *defaults), is_partial=False)
        return self.own("member", [*code, owner, loaded], RUNS_CODE, name) if code else loaded

    def is_code(self, value: Node) -> bool:
        """Whether it is a class, and whoever is handed it may run code of the workflow's by making an instance."""
        found = self.outline.classes[value.known.name] if isinstance(value.known, ir.Class) else None
        return bool(found and (found.makers or found.hooks) and found.form == "plain")

    def _receiver_for(self, member: ir.Expr, owner: Node) -> Arguments:
        binds = self.outline.routines[member.name].binds if isinstance(member, ir.Function) else "self"
        is_class = isinstance(owner.known, ir.Class)
        if binds == "cls" and not is_class:
            return [(None, self.emit(Peek("builtins.type"), owner))]
        return [(None, owner)] if binds == "cls" or (binds != "nothing" and not is_class) else []

    def global_value(self, name: str) -> Node:
        entry = self.outline.globals[name]
        held = map(self.evaluate, entry.code)
        code = [each for each in held if not isinstance(each.known, ir.Class) or self.is_code(each)]
        value = self.emit(Given("global", digest(entry.digest, entry.set_by == "start-up" and name), name), *code)
        value.is_unseen, value.set_by, value.holds = entry.is_unseen, entry.set_by, entry.type
        value.contents = entry.contents
        return self.emit(Load(name), self.shared(GLOBALS.name), value) if entry.is_rebound else value

    def display(self, form: ir.Display) -> Node:
        parts = [(self.evaluate(each.key) if each.key else None, self.evaluate(each.value)) for each in form.elements]
        if any(each.is_spread for each in form.elements):
            shape = digest([each.is_spread for each in form.elements])
            spread = self.own("spread", [each for part in parts for each in part if each], GOES_THROUGH, shape)
            return self.own(form.of, [spread], COPIES)
        made = self.container(form.of, parts)
        if form.of == "dict" and all(isinstance(each.key, ir.Const) for each in form.elements):
            made.known = Keys({each.key.digest for each in form.elements if isinstance(each.key, ir.Const)})
        return made

    def container(self, of: str, parts: Sequence[tuple[Node | None, Node]]) -> Node:
        made = self.emit(New(of))
        if of == "tuple":
            made.truth, made.known = bool(parts), Parts([value for _, value in parts])
        for index, (key, value) in enumerate(parts):
            if key:
                self.set_item(made, key, value)
            else:
                self.emit(Store(SHAPE), made, value if of == "set" else constant(None))
                self.emit(Store(_item(constant(index)) if of == "tuple" else ITEMS), made, value)
        return made

    def operate(self, name: str, operands: list[Node], detail: str = "") -> Node:
        if name in ("Is", "Equal"):
            first, second = operands
            is_decided = first.op == second.op or any(map(is_none, operands))
            if all(each.literal_type for each in operands) and (
                is_decided or first.literal_type == second.literal_type == "str"
            ):
                return constant(first.op == second.op)
            if any(map(is_none, operands)) and any(isinstance(each.op, New) or each.truth for each in operands):
                return constant(False)
            if name == "Is" or any(isinstance(each.op, Constant) for each in operands):
                return self.emit(Peek(name), *operands)
        node = self.compute(Compute("operator", name, detail), operands, effects.of_operator(name))
        node.truth = True if name == "Multiply" and all(each.truth and each.literal_type for each in operands) else None
        return node


def _item(key: Node) -> str:
    return ITEMS + (key.known.digest if isinstance(key.known, ir.Const) else "")


def _raises_on_no_value(op: Compute, operands: list[Node], demanding: list[str]) -> bool:
    """Whether the operands rule out the errors that only some runs would get."""
    if op.of == "operator":
        has_a_divisor = op.name != "FormatAs" and bool(operands[1:] and operands[1].truth)
        return has_a_divisor or (op.name == "Modulo" and operands[0].literal_type == "str")
    if op.name in CONVERSIONS and len(operands) == 1 and getattr(operands[0].op, "name", "") in OF_NUMBERS:
        return True
    has_a_default = {"builtins.min": 2, "builtins.max": 2, "builtins.next": 2, "pop": 3}.get(op.name, 0)
    if (op.of, op.name) == ("method", "format"):
        return isinstance(template := operands[0].known, ir.Const) and template.digest not in demanding
    is_known, literals = op.name in effects.FUNCTIONS, operands[:1] if op.of == "method" else operands
    return 0 < has_a_default <= len(operands) - op.keywords.count("key") or (
        is_known and all(each.literal_type for each in literals)
    )
