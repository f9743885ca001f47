"""The type of each value of a graph, by what makes it and what is stored there. Annotations are taken at their word."""

from collections.abc import Iterable, Mapping

from structure import effects, ir
from structure.analysis import samples
from structure.analysis.cfg import (
    CONTENT,
    DELETED,
    EACH_ITEM,
    ITEMS,
    MAKES_A_CACHE,
    RESULT,
    SHAPE,
    Compute,
    Constant,
    Given,
    Load,
    New,
    Node,
    Parts,
    Peek,
    Store,
    Wait,
    is_none,
)
from structure.analysis.classes_met import arriving_with
from structure.analysis.declared import ATOMS, declared_type, is_atomic, type_of_part, without_limits
from structure.analysis.points_to import PointsTo
from structure.common.graphs import closure
from structure.comparison.equivalence.immutable_fields import ImmutableFields
from structure.comparison.equivalence.observed import Code
from structure.comparison.equivalence.private_objects import PrivateObjects
from structure.effects.effect import Raises, Writes
from structure.effects.libraries import ONLY_LIMITED
from structure.effects.python import CONTAINER_MADE_BY
from structure.outline import ClassInfo

MOST_STEPS = 2000  # for the type of one value
NUMBERS = {"int", "float", "bool"}
ANY_NUMBER: ir.Type = tuple(map(ir.LibraryType, ("int", "float", "Decimal")))
EXTREMES, ADDS_TO_A_SET = ("builtins.min", "builtins.max"), Compute("method", "add", keywords=("",))
WITH_ITEMS = ("list", "set", "frozenset", "deque", "dict", "Sequence", samples.VIEW, samples.ITERATOR)
# Beside the classes that an unpickled payload may be of, since it may also be None or plain data.
UNDECLARED = ir.LibraryType("undeclared")
MAY_BE_NONE = {ir.NONE_TYPE, UNDECLARED, *ir.ANY}


def _named(name: str) -> ir.Type:
    return (ir.LibraryType(name),)


def _holding(name: str, *parts: ir.Type) -> ir.Type:
    return (ir.LibraryType(name, tuple(tuple(dict.fromkeys(each)) for each in parts)),)


def _meant_by(of: ir.TypeOption) -> ir.Type:
    """A whole number may stand where a float is declared."""
    if isinstance(of, ir.LibraryType) and not of.arguments:
        name = ONLY_LIMITED.get(of.name, of.name)
        return _named(name) + _named("int") * (name == "float")
    return (of,)


def _items_in(of: ir.TypeOption) -> ir.Type:
    """What a loop over it gives. None has no items, so it adds nothing."""
    match of:
        case ir.LibraryType("tuple", [_, *_] as parts):
            return tuple(one for each in parts if each != ir.AND_SO_ON for one in each)
        case ir.LibraryType(name, [items, *_]) if name in WITH_ITEMS:
            return items
        case ir.LibraryType("str"):
            return (of,)
    return () if of == ir.NONE_TYPE else ir.ANY


def has_only_fields(of: ClassInfo) -> bool:
    has_code = of.has_validators or of.makers or of.hooks or of.declared.keys() - of.fields.keys()
    return of.form != "plain" and not has_code


def _is_data(of: ir.Node) -> bool:
    if isinstance(of, ir.LibraryType):
        return of.name in ATOMS or (of.name == "list" and bool(of.arguments))
    return isinstance(of, ir.ClassType | ir.LiteralType)


def _gathered_by(node: Node) -> dict[str, Node]:
    """If it waits for `gather`: the tasks, by the items that their results become. A keyword leaves those unknown."""
    call = node.operands[0] if node.op == Wait("await") else node
    if call is node or not (isinstance(call.op, Compute) and call.op.name == "asyncio.gather"):
        return {}
    places = (ITEMS + ir.literal(index).digest for index in range(len(call.operands)))
    return {SHAPE: call} if any(call.op.keywords) else dict(zip(places, call.operands, strict=True))


class ValueTypes:
    def __init__(
        self,
        code: Code,
        points_to: PointsTo,
        fields: ImmutableFields,
        private: PrivateObjects,
        declared: Mapping[Node, ir.Type],
    ) -> None:
        self._points_to, self._fields, self._private = points_to, fields, private
        self._workflow, self._outline = code.workflow, code.outline
        self._asked, self._known, self._steps = set[Node](), dict(declared), 0

    def is_among(self, node: Node, names: Iterable[str]) -> bool:
        found = self.of(node)
        return bool(found) and all(isinstance(each, ir.LibraryType) and each.name in names for each in found)

    def is_atomic(self, node: Node) -> bool:
        return bool(found := self.of(node)) and is_atomic(found, self._outline)

    def classes_of(self, of: ir.Type) -> list[ClassInfo]:
        """There are none if it allows anything else."""
        found = [self._outline.classes[each.name] for each in of if isinstance(each, ir.ClassType)]
        return found if len(found) == len(of) else []

    def is_all_data(self, record: ClassInfo) -> bool:
        """Whether a copy of it runs no code, and meets no dict: before Python 3.12, `asdict` refuses a defaultdict."""
        classes = self._outline.classes

        def parts_of(of: ClassInfo) -> list[ir.Node]:
            return [one for each in of.fields.values() for one in ir.walk(each.type)] if of.form != "enum" else []

        def inner(of: ClassInfo) -> list[str]:
            return [each.name for each in parts_of(of) if isinstance(each, ir.ClassType)]

        family = [record, *(classes[each] for each in closure(inner(record), lambda name: inner(classes[name])))]
        return all(has_only_fields(each) and all(map(_is_data, parts_of(each))) for each in family)

    def result_of(self, call: Node, op: Compute, receiver: ir.Type | None = None) -> ir.Type | None:
        """None unless it is sure to give one, and to do nothing else. More may be known of its `receiver` there."""

        def sampled(node: Node) -> ir.Type:
            if node.literal_type and not node.truth and not is_none(node):
                return _holding(samples.ZERO.name, _named(node.literal_type))
            return receiver if receiver and node is call.operands[0] else self.with_items(node)

        receiver = receiver if receiver and receiver != self.of(call.operands[0]) else None
        found = list(map(sampled, call.operands))
        operands = tuple(each or max(found, key=len) for each in found)  # a sum may be made from itself
        if op.of == "operator" and call.effect.writes >= Writes.ITEMS and not is_atomic(operands[0], self._outline):
            return None  # it works in place
        divisor = call.operands[-1] if call.operands and (op.of == "operator" or op.name == "builtins.divmod") else None
        has_a_choice = op.name in EXTREMES and call.effect.raises <= Raises.ON_TYPE and "key" not in op.keywords
        is_total = has_a_choice or bool(divisor and divisor.literal_type and divisor.truth)
        return samples.result_of(op, operands, is_total=is_total)

    def of(self, node: Node) -> ir.Type:
        """A value that is made from itself adds nothing to its own type."""
        if node in self._asked or node in self._known:
            return self._known.get(node, ())
        self._steps = self._steps + 1 if self._asked else 0
        if self._steps > MOST_STEPS:
            return ir.ANY
        self._asked.add(node)
        try:
            found = tuple(
                dict.fromkeys(one for each in without_limits(self._worked_out(node)) for one in _meant_by(each))
            )
        finally:
            self._asked.remove(node)
        return found if self._asked else self._known.setdefault(node, found)

    def _of_all(self, nodes: Iterable[Node]) -> ir.Type:
        return tuple(each for node in nodes for each in self.of(node))

    def _worked_out(self, node: Node) -> ir.Type:
        if node.payload == ir.ANY and node.command and self._outline.arriving:
            arriving = arriving_with(node.command.key, self._workflow, self._outline)
            return UNDECLARED, *(ir.ClassType(each) for each in arriving if each not in self._private.classes)
        if node.payload is not None:
            return node.payload + self._of_all(node.operands if isinstance(node.op, Given) else ())
        match node.op:
            case Constant() if isinstance(node.known, ir.Member):
                return (ir.ClassType(node.known.enum),)
            case Constant() | Given("global") | Compute("own", "make"):
                return declared_type(node, self._outline)
            case Given("default", identity):
                fields = (one for each in self._outline.classes.values() for one in each.fields.values())
                return tuple(one for each in fields if each.default == identity for one in each.type)
            case New("tuple") if isinstance(node.known, Parts) and node.known.values:
                return (ir.LibraryType("tuple", tuple(self.with_items(each) or ir.ANY for each in node.known.values)),)
            case New(of, name):
                return (ir.ClassType(name),) if name else _named(of)
            case Compute("operator", "Join" | "Filled" | "Format" | "FormatAs" | "FormatOne" | "FormatWhole"):
                return _named("str")
            case Peek("builtins.len"):
                return _named("int")
            case Compute("function", name) if name in effects.RESULT_TYPES:
                return _named(effects.RESULT_TYPES[name])
            case Compute() as op if passed_on := self._passed_on(node, op):
                return passed_on
            case Compute("own", "call") if (cache := node.operands[0]).op == MAKES_A_CACHE:
                return self._returned_by(cache.operands[0])
            case Compute("operator", "Add") if node.effect.writes >= Writes.ITEMS and self._is_a_list(node.operands[0]):
                return self.of(node.operands[0])
            case Compute("operator" | "function" | "method") as op if not self._points_to.run_by(node):
                return self.result_of(node, op) or self._since_it_succeeds(node, op)
            case Load(part) if (name := f"{getattr(node.operands[0].op, 'name', '')}.{part}") in effects.RESULT_TYPES:
                return _named(effects.RESULT_TYPES[name])
            case Wait() if _gathered_by(node):
                return _named("list")
            case Load(part) if task := _gathered_by(node.operands[0]).get(part):
                return self._returned_by(task.operands[0] if task.is_own("begin") else task) + self._stored_in(node)
            case Load() as load if len(self._asked) < 12:
                return self._loaded(node, load)
        return ir.ANY

    def _passed_on(self, call: Node, op: Compute) -> ir.Type:
        """If it only hands on its operands' items, whether or not it can raise."""
        given, keywords = call.operands, {*op.keywords} - {""}
        made = CONTAINER_MADE_BY.get(op.name) if op.of == "function" else None
        if made in ("list", "set", "frozenset") and given and not op.keywords[0]:
            known, is_all = self._stored(call, ITEMS)
            return _holding(made, self._gone_through(given[0]) + known if is_all else ir.ANY)
        if made or not given or {"*", "**"} & keywords:
            return _named(made) if made else ()
        match op.of, op.name:
            case "function", "builtins.enumerate" if not op.keywords[0]:
                return _holding(samples.ITERATOR, _holding("tuple", _named("int"), self._gone_through(given[0])))
            case "function", "builtins.zip" if not keywords:
                return _holding(samples.ITERATOR, _holding("tuple", *map(self._gone_through, given)))
            case "function", name if name in EXTREMES and keywords <= {"key", "default"}:
                values = [each for keyword, each in zip(op.keywords, given, strict=True) if keyword != "key"]
                is_of_one = op.keywords.count("") == 1
                return (self._gone_through(values[0]) if is_of_one else self.of(values[0])) + self._of_all(values[1:])
            case "method", "keys" | "values" | "items" as name if self.is_among(given[0], {"dict"}):
                keys, held = self._gone_through(given[0]), self._values_of(given[0])
                return _holding(samples.VIEW, {"keys": keys, "values": held}.get(name, _holding("tuple", keys, held)))
            case "method", "get" if self.is_among(given[0], {"dict"}):
                return self._values_of(given[0]) + (self._of_all(given[2:]) if given[2:] else (ir.NONE_TYPE,))
        return ()

    def with_items(self, node: Node) -> ir.Type:
        """Its type. For a container that the run makes, that says what the run stores there."""

        def filled(of: ir.TypeOption) -> ir.Type:
            if not (isinstance(of, ir.LibraryType) and of.name in ("list", "set", "deque", "dict")) or of.arguments:
                return (of,)
            parts = (SHAPE, ITEMS) if of.name == "dict" else (ITEMS,)
            return _holding(of.name, *(self._held_in(node, each) for each in parts))

        return tuple(one for each in self.of(node) for one in filled(each))

    def _gone_through(self, container: Node) -> ir.Type:
        known = self._stored(container, SHAPE if self.is_among(container, {"dict"}) else ITEMS)[0]
        is_a_copy = not self.is_among(container, {samples.VIEW, samples.ITERATOR, "str", "tuple"})
        return tuple(one for each in self.with_items(container) for one in _items_in(each)) + known * is_a_copy

    def _values_of(self, table: Node) -> ir.Type:
        tables = (each for each in self.with_items(table) if isinstance(each, ir.LibraryType))
        return tuple(one for each in tables for one in each.arguments[-1]) + self._stored(table, ITEMS)[0]

    def _returned_by(self, function: Node) -> ir.Type:
        results = self._fields.writers(RESULT, self._points_to.of(function)) if function.procedure else []
        return self._of_all(each.operands[1] for each in results if isinstance(each.op, Store)) or ir.ANY

    def _stored_in(self, load: Node) -> ir.Type:
        """Anything, if code may have written there since."""
        return ir.ANY if self._fields.writers(ITEMS, self._points_to.of(load.operands[0])) else ()

    def _since_it_succeeds(self, call: Node, op: Compute) -> ir.Type:
        """Of plain data, only a number can be added to a number or taken from one."""
        given = tuple(map(self.with_items, call.operands))
        if found := samples.result_if_any(op, given):
            return found
        is_a_sum = op == Compute("function", "builtins.sum", keywords=("",))
        is_arithmetic = op.of == "operator" and op.name in ("Add", "Subtract")
        if not (
            is_a_sum or (is_arithmetic and any(self.is_among(each, {*NUMBERS, "Decimal"}) for each in call.operands))
        ):
            return ir.ANY
        has_operators = any(each.hooks for each in self._outline.classes.values())
        is_data = self._points_to.is_plain_data(self._points_to.within(self._points_to.of(*call.operands)))
        return ANY_NUMBER if is_data and not has_operators else ir.ANY

    def _is_a_list(self, node: Node) -> bool:
        return all(isinstance(each, ir.LibraryType) and each.name == "list" for each in self.of(node))

    def _stored(self, owner: Node, part: str) -> tuple[ir.Type, bool]:
        """With whether nothing else may write there."""
        writers = self._fields.writers(part, self._points_to.meant_by(self._points_to.of(owner)))
        writers = [
            each
            for each in writers
            if (each.part == SHAPE) <= (part == SHAPE) and DELETED not in (one.op for one in each.operands)
        ]
        stores = [each for each in writers if isinstance(each.op, Store) or each.op == ADDS_TO_A_SET]
        known = (one for each in stores for one in self.of(each.operands[1]) if one != ir.NONE_TYPE or not each.truth)
        return tuple(known), len(stores) == len(writers)

    def _is_made_here(self, node: Node) -> bool:
        makers = self._points_to.nodes(self._points_to.of(node))
        return all(isinstance(each.op, New) and each.set_by == "source" for each in makers)

    def _held_in(self, container: Node, part: str) -> ir.Type:
        known, is_all = self._stored(container, part)
        return tuple(dict.fromkeys(known)) if is_all and self._is_made_here(container) else ir.ANY

    def _loaded(self, node: Node, load: Load) -> ir.Type:
        owner = node.operands[0]
        known, is_all = self._stored(owner, load.part)
        stored = known if is_all else ir.ANY
        if load.part == CONTENT or self._fields.first_store(node) or self._private.first_stores(node):
            return stored
        if load.access in ("item", "item or default") and self.is_among(owner, {"dict"}):
            held = stored if self._is_made_here(owner) else self._values_of(owner)
            return held + self._of_all(node.operands[2:])
        if load.part == EACH_ITEM and isinstance(owner.op, Compute) and owner.op.name == "builtins.range":
            return _named("int")
        if load.part == EACH_ITEM and node.operands[1].literal_type != "str":  # which is how `pop` reads
            return self._gone_through(owner)
        if load.access == "item" and node.operands[1].is_a_slice and self.is_among(owner, {"list"}):
            known, is_all = self._stored(node, ITEMS)
            return _holding("list", self._gone_through(owner) + known if is_all else ir.ANY)
        is_one_item = load.part == EACH_ITEM or (load.access == "item" and self.is_among(node.operands[1], {"int"}))
        if is_one_item and self.is_among(owner, {"list", "deque"}):
            return self._gone_through(owner)
        if not (owners := self.of(owner)):
            return known
        if load.is_of_items and self.is_among(owner, {"str"}):
            return owners
        if load.access == "attribute" and samples.is_sampled(owners):
            return samples.type_of_attribute(owners, load.part)
        if UNDECLARED in owners and load.access == "attribute":  # since the read succeeds
            owners = tuple(each for each in owners if each != UNDECLARED and self.may_have(each, load.part))
        # Whatever else writes to it keeps to the annotation.
        return known + type_of_part(owners, load, self._outline, is_one_item=is_one_item)

    def may_have(self, of: ir.TypeOption, attribute: str) -> bool:
        if not isinstance(of, ir.ClassType):
            return of not in (ir.NONE_TYPE, UNDECLARED)
        info = self._outline.classes[of.name]
        is_an_error = info.outside_bases == ["builtins.Exception"] and not hasattr(Exception, attribute)
        has_any = "__getattr__" in info.methods or (
            info.form == "plain" and not is_an_error and bool(info.outside_bases)
        )
        return has_any or attribute in (*info.fields, *info.attributes)
