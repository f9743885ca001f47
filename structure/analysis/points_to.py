"""Points-to analysis: which objects each value of a graph can be, whatever the order of its nodes.

An object goes by the node that makes it, and a set of them is an integer with a bit for each. What a library gives
back is a view: it stands for anything within that call's operands. A foreign object is one of whose class nothing is
known, so that even reading an item of it may change it.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, reduce
from itertools import count
from operator import or_

from structure import effects, ir
from structure.analysis.cfg import (
    ANY_FIELD,
    ARGUMENTS,
    EACH_ITEM,
    ERRORS,
    GLOBALS,
    HOOKS,
    INSTANCE,
    ITEMS,
    RESULT,
    SHAPE,
    TEXT,
    Argument,
    Branch,
    Cell,
    Closure,
    Command,
    Compute,
    Constant,
    ControlFlowGraph,
    Exit,
    Given,
    Load,
    New,
    Node,
    OnData,
    Pass,
    Peek,
    Shared,
    Store,
    TooLarge,
    Unless,
    Wait,
)
from structure.effects.effect import DATA, FOREIGN, ITERATOR, Calls, Effect, Shares, Writes
from structure.effects.python import RUNS_CODE, SELECTS, on_value

Objects = int
Stores = dict[str, dict[Node, tuple[Objects, Objects]]]  # by field and by node: its targets and its values
DEEPEST_PART, MANY = 3, 64
MOST_VISITS = 2_000_000  # some 80 passes over the largest graph
LABEL = "#label"  # what `STARTS_WITH` reads
# What these make holds objects that no node made, so it stands for its own parts too.
WITH_PARTS = (Given, Command, Compute, Wait, Shared, Constant)
READING_ALL = (Compute, Wait, Command)
CONTAINERS = ("list", "dict", "set", "tuple", "deque")
OF_CONTAINERS = {name for each in (dict, list, set) for name in dir(each)}
_joined = cache(Effect.join)


def overlap(read: str, written: str) -> bool:
    if written == TEXT:
        return read != LABEL
    if ANY_FIELD in (read, written) or read == written:
        return True
    return read[:1] == written[:1] == ITEMS and (ITEMS in (read, written) or read == EACH_ITEM)


def _bits(objects: Objects) -> Iterator[int]:
    while objects:
        yield (top := objects.bit_length() - 1)
        objects ^= 1 << top


def _is_a_librarys_object(node: Node) -> bool:
    """A constant that may be a function which does more than read, or a value that has state."""
    name = node.known.name if isinstance(node.known, ir.Library) else None
    return bool(name and effects.of_function(name).writes >= Writes.ITEMS and not name.rpartition(".")[2].isupper())


class PointsTo:
    def __init__(self, graph: ControlFlowGraph) -> None:
        self._objects: list[Node] = []
        self._depths: list[int] = []
        self._numbers: dict[object, int] = {}
        self._values: dict[Node, Objects] = defaultdict(int)
        self._fields: dict[int, dict[str, Objects]] = defaultdict(lambda: defaultdict(int))
        self._owners: dict[str, Objects] = defaultdict(int)  # of each name that is stored: those with it in `_fields`
        self._set_in_many: Stores = defaultdict(dict)
        self._set_through_views: Stores = defaultdict(dict)
        self._holds: dict[int, Objects] = {}
        self._within: dict[int, Objects] = {}
        # These are kept for one pass. The last changes nothing, so its answers stand.
        self._in_fields_this_pass, self._in_stores_this_pass = cache(self._in_fields), cache(self._in_stores)
        self._names_read_by = cache(self._find_names_read_by)
        self._among_many = self._among_viewed = 0  # the targets of all those stores
        self._of_type: dict[str, Objects] = defaultdict(int)
        self._with_atoms: dict[str, Objects] = defaultdict(int)  # by the part that only holds those
        self._effects: dict[Node, Effect] = {}
        self._reached_by: dict[int, str] = {}  # for a part of a payload, the last attribute on the way to it
        self.procedures = self.started = self.unseen = self.payloads = self._holding_code = self._with_functions = 0
        self._views = self._with_parts = self._hooked = self._trees = self._containers = self._holders = (
            self._holding_started
        ) = 0
        nodes = [each for each in graph.nodes if not isinstance(each.op, Pass | Branch | Exit)]
        passes = count()
        for waits in (False, True):  # what a wait gives depends on where the coroutines are
            state = None
            while state != (state := self._state()):
                if next(passes) * len(nodes) > MOST_VISITS:
                    raise TooLarge
                for node in nodes:
                    self._visit(node, waits=waits)
                self._close()

    def _state(self) -> object:
        fields = [dict(each) for each in self._fields.values() if each]
        stores = [dict(each) for of in (self._set_in_many, self._set_through_views) for each in of.values()]
        return dict(self._values), fields, stores, dict(self._effects), self._trees

    def _own(self, node: Node, key: object = None) -> Objects:
        number = self._numbers.get(key or node)
        return self._new(node, key or node, 0) if number is None else 1 << number

    def _new(self, node: Node, key: object, depth: int) -> Objects:
        self._numbers[key] = len(self._objects)
        bit, procedure, is_view, op = 1 << len(self._objects), node.procedure, key == (node, "view"), node.op
        self._objects.append(node)
        self._depths.append(depth)
        is_tree = node.payload is not None and depth < DEEPEST_PART and not is_view
        self.procedures |= bit * bool(procedure)
        self.started |= bit * bool(procedure and procedure.is_started)
        self.unseen |= bit * node.is_unseen
        self._holding_code |= bit * node.may_hold_code
        self.payloads |= bit * (node.payload is not None or op == INSTANCE)
        self._trees |= bit * is_tree
        self._containers |= bit * (isinstance(op, New) and op.of in CONTAINERS)
        self._with_parts |= bit * (isinstance(op, WITH_PARTS) and op != INSTANCE and not is_tree)
        self._views |= bit * is_view
        self._with_functions |= bit * bool(node.contents and node.contents.has_code)
        for name in node.contents.atoms if node.contents and not is_view else ():
            self._with_atoms[name] |= bit
        is_a_librarys = isinstance(op, Constant) or (isinstance(op, Shared) and op not in (INSTANCE, ERRORS, GLOBALS))
        self._of_type[FOREIGN if is_a_librarys else node.holds] |= bit
        return bit

    def _part(self, whole: int, name: str) -> None:
        """A payload is a tree, so its parts are objects of their own, down to some depth."""
        if (whole, name) not in self._numbers:
            if attribute := self._reached_by.get(whole) if name == ITEMS else name:
                self._reached_by[len(self._objects)] = attribute
            node = self._objects[whole]
            self._store(node, 1 << whole, name, self._new(node, (whole, name), self._depths[whole] + 1))

    def described(self, objects: Objects) -> list[tuple[Node, str | None]]:
        return [(self._objects[each], self._reached_by.get(each)) for each in _bits(objects)]

    def nodes(self, objects: Objects) -> list[Node]:
        return [self._objects[each] for each in _bits(objects)]

    def of(self, *values: Node) -> Objects:
        found = 0
        for each in values:
            objects = self._values.get(each)
            found |= self._first_met(each) if objects is None else objects
        return found

    def _first_met(self, value: Node) -> Objects:
        if isinstance(value.op, Shared | Cell):
            self._values[value] = self._own(value)
        elif isinstance(value.op, Constant):
            self._values[value] = self._own(value, value.op) if _is_a_librarys_object(value) else 0
        return self._values.get(value, 0)

    def within(self, objects: Objects) -> Objects:
        """They, and all that they hold."""
        pending = objects & self._holders
        while pending:
            below = self._within[pending.bit_length() - 1]
            objects, pending = objects | below, pending & ~below
        return objects

    def meant_by(self, objects: Objects) -> Objects:
        views = objects & self._views
        return objects | self.within(views) if views else objects

    def _types_of(self, objects: Objects) -> set[str]:
        """A view of a known class is of that class, whatever it holds."""
        typed = reduce(or_, (each for name, each in self._of_type.items() if name not in (DATA, ITERATOR)), 0)
        meant = (objects & typed) | self.meant_by(objects & ~typed)
        return {name for name, each in self._of_type.items() if each & meant and name not in (DATA, ITERATOR)}

    def is_plain_data(self, objects: Objects) -> bool:
        return not self._types_of(objects)

    def has_the_method(self, value: Node, name: str) -> bool:
        """As an instance of a library's class."""
        types = self._types_of(self.of(value))
        return bool(types) and all(name in effects.METHODS.get(each, ()) for each in types)

    def effect(self, node: Node) -> Effect:
        return self._effects.get(node, node.effect)

    def _resolved(self, node: Node, op: Compute) -> Effect:
        """What a call can do, by the types of its receiver and of the functions that it is handed."""
        if isinstance(node.known, Unless) and self._has_no_other(node.operands[0], op.name, node.known.classes):
            return on_value(SELECTS)  # it is never made, or only on a text or a number
        if op.of == "method" and not isinstance(node.known, OnData):
            found = [effects.of_method(each, op.name) for each in self._types_of(self.of(node.operands[0]))]
            held = node.operands[1:2] if node.operands[1:] and node.operands[1].part == op.name else []
            if op.name in effects.METHODS[DATA] or op.detail:
                found.append(node.effect)
            elif not found:  # on plain data it can only be a function in an attribute
                found.append(RUNS_CODE if self.meant_by(self.of(*held)) & self.procedures else effects.UNKNOWN)
            effect = reduce(_joined, found)
        else:
            effect = node.effect
        called = node.operands[:1] if node.is_own("call") else node.operands if op.of != "own" else []
        called = called[:-1] if op.of == "function" and effect.uses_module_state else called  # less the library's state
        calls_anything = effect.calls is Calls.FUNCTIONS and self._may_be_any_code(self.of(*called))
        return effects.UNKNOWN if calls_anything or self._calls_what_start_up_gave(node, effect) else effect

    def _may_be_any_code(self, objects: Objects) -> bool:
        return FOREIGN in self._types_of(objects) or bool(self.meant_by(objects) & self._with_functions)

    def _calls_what_start_up_gave(self, node: Node, effect: Effect) -> bool:
        is_a_call = isinstance(node.op, Compute) and (node.op.of == "method" or node.is_own("call"))
        is_of_code = is_a_call and effect.calls >= Calls.FUNCTIONS and self._holding_code
        return bool(is_of_code and self.meant_by(self.of(node.operands[0])) & self._holding_code)

    def may_issue_commands(self, node: Node) -> bool:
        """By running code that the graph lacks."""
        return bool(self.run_by(node) & self.unseen) or self._calls_what_start_up_gave(node, self.effect(node))

    def _has_no_other(self, value: Node, method: str, classes: set[str]) -> bool:
        """Whether it can have that method only as an instance of one of the classes."""

        def is_told(made: Node) -> bool:
            if made.contents:  # the manifest has each class in it that has such a method
                return method not in made.contents.others and method not in OF_CONTAINERS
            return isinstance(made.op, New) and made.op.class_name in classes

        objects = self.meant_by(self.of(value))
        return bool(objects) and all(map(is_told, self.nodes(objects)))

    def written_by(self, node: Node) -> Iterator[tuple[str, Objects]]:
        first, foreign = self.meant_by(self.of(*node.operands[:1])), self._of_type[FOREIGN]
        used_up = foreign | self._of_type[ITERATOR]
        match node.op:
            case Store(part):
                yield from ((part, first), (ANY_FIELD, first & foreign if part[:1] == ITEMS else 0))
            case Load(_, "item" | "item or default" as access):
                yield SHAPE, first & (foreign | self._of_type["collections.defaultdict"] * (access == "item"))
            case Peek("next" | "unpack") | Wait("anext"):
                yield SHAPE, first & used_up
            case Compute(_, "Modulo"):  # `"%(name)s" % table` looks the name up
                yield SHAPE, self.of(*node.operands) & (foreign | self._of_type["collections.defaultdict"])
            case Compute():
                writes, operands = self.effect(node).writes, self.meant_by(self.of(*node.operands))
                is_spread = "*" in node.op.keywords
                yield SHAPE, operands & used_up * (writes >= Writes.ITERATORS or is_spread)
                changed = ~self.procedures & (operands if writes is Writes.ALL else first * (writes is Writes.ITEMS))
                unlisted = -1 if writes is Writes.ALL else (self._with_parts & ~self.payloads) | foreign
                yield ANY_FIELD, changed & unlisted
                yield from ((name, changed) for name in (ITEMS, SHAPE))

    def changes(self, node: Node) -> bool:
        """Whether it is a call that may write to something."""
        return isinstance(node.op, Compute) and self.effect(node).writes >= Writes.ITEMS

    def has_views(self, objects: Objects) -> bool:
        return bool(objects & self._views)

    def held(self, objects: Objects, name: str) -> Objects:
        if (trees := objects & self._trees).bit_count() >= MANY:  # too many to give each a part of every name
            self._trees, self._with_parts = self._trees & ~trees, self._with_parts | trees
        for each in _bits(objects & self._trees) if not name.startswith("#") else ():
            self._part(each, ITEMS if name[:1] in (ITEMS, ANY_FIELD) else name)
        plain = objects & ~self._views
        in_fields = self._in_fields_this_pass if plain.bit_count() >= MANY else self._in_fields
        found = in_fields(plain, name) | self._in_stores_this_pass(plain & self._among_many, name, False)
        if name == HOOKS:
            return found
        meant = self.meant_by(objects) & self._among_viewed
        return (
            found
            | objects & self._with_parts & ~self.with_atoms_in(name)
            | self._in_stores_this_pass(meant, name, True)
        )

    def with_atoms_in(self, name: str) -> Objects:
        return self._with_atoms.get(ITEMS if name[:1] == ITEMS or name == SHAPE else name, 0)

    def _in_fields(self, objects: Objects, name: str) -> Objects:
        names = self._names_read_by(name)
        return reduce(
            or_, (self._fields[one][each] for each in names for one in _bits(objects & self._owners[each])), 0
        )

    def _in_stores(self, objects: Objects, name: str, is_through_views: bool) -> Objects:
        stores = self._set_through_views if is_through_views else self._set_in_many
        found = (one for each in self._names_read_by(name) for one in stores.get(each, {}).values()) if objects else ()
        return reduce(or_, (values for targets, values in found if targets & objects), 0)

    def _find_names_read_by(self, name: str) -> list[str]:
        if name == HOOKS or name[:1] not in (ITEMS, ANY_FIELD):
            candidates = [name] if name == HOOKS else [name, ANY_FIELD, TEXT]
        else:
            candidates = [each for each in self._owners if each != HOOKS and overlap(name, each)]
        return [each for each in candidates if each in self._owners]

    def hooks(self, objects: Objects) -> Objects:
        hooked = self._hooked and self.meant_by(objects) & self._hooked
        return hooked and self.held(hooked, HOOKS)

    def run_by(self, node: Node) -> Objects:
        """The procedures that it may run, and the unseen code."""
        op, operands = node.op, node.operands
        if type(op) is Compute and (effect := self.effect(node)).calls is Calls.SPECIAL_METHODS:
            objects, iterates = self.of(*operands), effect.writes >= Writes.ITERATORS or "*" in op.keywords
            reached = self.hooks(self.within(objects))
            reached |= self.meant_by(objects) & (self.started | self.unseen) if iterates else 0
        elif type(op) in READING_ALL:
            reached = self.within(self.of(*operands))
        elif type(op) is Store and self.has_views(self.of(operands[0])):
            reached = self.within(self.of(operands[1]))
        elif (
            type(op) is Peek or type(op) is Branch or ((type(op) is Load or type(op) is Store) and op.part[:1] == ITEMS)
        ):
            objects = self.of(operands[0]) if type(op) is Store else self.of(*operands)
            iterates = op.name in ("next", "unpack") if type(op) is Peek else node.part == EACH_ITEM
            reached = self.hooks(objects) | (self.meant_by(objects) if iterates else 0)
        else:
            return 0
        return reached & (self.procedures | self.unseen)

    def _close(self) -> None:
        """Works out what each object holds, at any depth. Each search stops at the objects that are already done."""
        self._holds = holds = defaultdict[int, Objects](int)
        grouped = defaultdict[Objects, Objects](int)
        for owner, fields in self._fields.items():
            holds[owner] = reduce(or_, (values for name, values in fields.items() if name != ARGUMENTS), 0)
        for targets, values in (
            each for name, stores in self._set_in_many.items() if name != ARGUMENTS for each in stores.values()
        ):
            grouped[targets] |= values
        for targets, values in grouped.items():
            for owner in _bits(targets):
                holds[owner] |= values
        holders, done = sum(1 << each for each in holds), 0
        for owner in holds:
            found, searched = 1 << owner, 0
            while pending := found & holders & ~searched:
                each = (pending & done or pending).bit_length() - 1
                is_done = done >> each & 1
                found |= self._within[each] if is_done else holds[each]
                searched |= self._within[each] if is_done else 1 << each
            self._within[owner] = found
            done |= 1 << owner
        self._holders = holders
        self._holding_started = sum(1 << each for each in holds if self._within[each] & self.started)
        self._in_fields_this_pass.cache_clear()
        self._in_stores_this_pass.cache_clear()

    def _store(self, node: Node, targets: Objects, name: str, values: Objects) -> None:
        owners = targets & ~self._views if values else 0
        if owners.bit_count() >= MANY:
            self._among_many |= owners
            earlier = self._set_in_many[name].get(node, (0, 0))
            self._set_in_many[name][node], owners = (earlier[0] | owners, earlier[1] | values), 0
        for each in _bits(owners):
            self._fields[each][name] |= values
        if name not in self._owners:
            self._names_read_by.cache_clear()
        self._owners[name] |= owners
        if values and targets & self._views:
            self._set_through_views[name][node] = (meant := self.meant_by(targets & self._views)), values
            self._among_viewed |= meant
        self._hooked |= targets * (name == HOOKS)

    def _view(self, node: Node, over: Objects) -> Objects:
        view = self._own(node, (node, "view"))
        self._fields[view.bit_length() - 1][ANY_FIELD] |= over
        return view

    def _visit(self, node: Node, *, waits: bool) -> None:
        operands, value = node.operands, 0
        match node.op:
            case New() | Command() | Closure():
                value = self._own(node, node.procedure)
            case Given(role, _, name):
                value = self._own(node, name and (role, name)) | self.of(*operands)
            case Argument():
                value = self.held(self.of(operands[0]), ARGUMENTS)
            case Load():
                value = self._loaded(node, node.op)
            case Store(part):
                targets = self.of(operands[0])
                is_foreign = part[:1] == ITEMS and targets & self._of_type[FOREIGN]
                self._store(node, targets, ANY_FIELD if is_foreign else part, self.of(operands[1]))
            case Compute():
                self._effects[node] = self._resolved(node, node.op)
                value = self._computed(node, node.op, waits=waits)
            case Wait():
                value = self._view(node, self._awaited(self.of(*operands)) if waits else 0)
        self._values[node] |= value
        if functions := self.run_by(node) & self.procedures & ~self.started:
            given = 0 if isinstance(node.op, Wait) else self._view(node, self.of(*operands) & ~self.procedures)
            self._store(node, functions, ARGUMENTS, given)

    def _loaded(self, node: Node, op: Load) -> Objects:
        objects = self.of(node.operands[0])
        found = self.held(objects, op.part) | self.of(*node.operands[1 + op.is_of_items :])
        if op.access == "item" and node.operands[1].is_a_slice:
            self._store(node, self._own(node), ITEMS, found)  # a new container, with the same items
            return self._own(node) | found & (self._with_parts | self._views)
        if op.access == "attribute":  # it may be a container's method, which holds the container
            is_a_writer = Writes.ITEMS <= effects.of_method(DATA, op.part).writes < Writes.ALL
            if owners := objects if is_a_writer else objects & self._containers:
                found |= (method := self._view(node, owners))
                self._of_type[FOREIGN] |= method * is_a_writer
        if op.is_of_items:
            found |= self.held((objects | self.hooks(objects)) & self.procedures, RESULT)
        return found | (self.held(objects, SHAPE) if op.part == EACH_ITEM else 0)  # a dict's keys

    def _computed(self, node: Node, op: Compute, *, waits: bool) -> Objects:
        direct, effect = self.of(*node.operands), self.effect(node)
        if node.is_own("call") and (called := self.of(node.operands[0]) & self.procedures):
            direct = self.of(*node.operands[1:]) | (direct & ~called) | self.held(called, RESULT)
        if effect.writes >= Writes.ITEMS and node.operands:
            keeper = node.operands[-1 if op.of == "function" and effect.uses_module_state else 0]
            if others := self.of(*(each for each in node.operands if each is not keeper)):
                self._store(node, self.of(keeper), ITEMS, self._view(node, others))
        if (op.of, op.name) == ("method", "get") and effect == SELECTS and not node.operands[3:]:
            return self.held(self.of(node.operands[0]), ITEMS) | self.of(*node.operands[2:])
        if op.name == "builtins.next":
            direct = self._awaited(direct) if waits else 0
        if effect.shares is Shares.ITEMS:
            self._store(node, self._own(node), ANY_FIELD, self.held(direct, ANY_FIELD))
        result = self._view(node, direct) if effect.shares is Shares.ANYTHING else effect.shares and self._own(node)
        self._of_type[effect.gives] |= result
        return result

    def _awaited(self, objects: Objects) -> Objects:
        """All but the coroutines, which have run by then, and what holds them."""
        found, seen = 0, 0
        while objects := objects & ~seen:
            seen, holders = seen | objects, objects & (self._holding_started | self.started)
            found |= objects & ~holders
            objects = reduce(or_, (self._holds.get(each, 0) for each in _bits(holders)), 0)
        return found
