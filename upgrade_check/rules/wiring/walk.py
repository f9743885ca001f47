"""What differs in all that a workflow reaches in the started application, beyond what the manifests tell.

Two builds' wirings are walked side by side. With no baseline to import, the candidate's is walked beside itself,
and the inventories say which of the code and files that it meets have changed.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cache, reduce

from structure.common.graphs import closure
from structure.comparison.compatibility.other_values import OtherValues
from structure.comparison.equivalence.observed import Observed
from structure.comparison.pairing import Comparison
from structure.frameworks import DESCRIPTION, FRAMEWORKS, PARAMETERS
from structure.manifest import Body
from upgrade_check.model.observation import MEMBER, HeapNode
from upgrade_check.model.wiring import FILES, FORMATTING, NAMED, OPTIONS, SETTINGS, VARIABLES, Code, Missing, Wiring
from upgrade_check.rules.heap_diff import Pairs
from upgrade_check.rules.wiring.contents import contents
from upgrade_check.rules.wiring.facts import ALWAYS, BY_THE_ENGINE, Difference, Reached
from upgrade_check.rules.wiring.held_code import held_code
from upgrade_check.rules.wiring.new_rows import without_new_rows
from upgrade_check.rules.wiring.noise import ENVIRONMENT
from upgrade_check.rules.wiring.other_values import Owners, Parts, is_of_rows
from upgrade_check.rules.wiring.side import Side
from upgrade_check.rules.wiring.start_up import StartUpChanges
from upgrade_check.rules.wiring.trails import Trail, along
from upgrade_check.rules.wiring.ways import Pair, Use, Ways

PATHS = "#paths"
BINDERS = ("staticmethod", "classmethod")


class WiringComparison:
    def __init__(self, old: Wiring | None, new: Wiring, comparison: Comparison, start_up: StartUpChanges) -> None:
        self._comparison, self._start_up, self._files, self._is_alone = comparison, start_up, start_up.files, not old
        self._new = Side(new, comparison.new)
        self._old = Side(old, comparison.old) if old else self._new
        self._changed_bodies = {each.new.id for each in comparison.changes if each.new}
        self.reached = Reached()
        self._parents: dict[Hashable, set[Hashable]] = defaultdict(set)
        self._ways = Ways(self._old, self._new, self._parents)
        self._pairs = Pairs[Pair, Trail]()
        self._closed: dict[str, list[tuple[Pair, Trail]]] = defaultdict(list)
        self._found: dict[Difference, set[Hashable]] = defaultdict(set)
        self._left: list[tuple[Hashable, Pair, Trail]] = []  # to the manifests, which report a change there
        self._if_granted: list[tuple[tuple[str, ...], Pair, Difference]] = []
        for name, index in new.roots.items():
            if name in (old or new).roots:
                parent = BY_THE_ENGINE if name == OPTIONS else ALWAYS
                self._add(parent, Pair((old or new).roots[name], index, Use.MEMBER), Trail(name.removeprefix("#")))
        self._walk()

    def go_on(self, alone: Reached) -> Observed:
        """To the values that the candidate reaches `alone`, and that were left to the manifests or had no partner."""
        for name in alone.granted - self.reached.granted:  # both builds open these, from code that has no partner
            self._closed[name] = [each for each in self._closed[name] if None not in each[0]]
        self._grant(frozenset(alone.granted))
        self._new.nodes, extended = list(self._new.nodes), set[tuple[str, str]]()
        unpaired = (
            each for each in self._by_their_holders() if self._new.nodes[each[1].new or 0].label in alone.globals
        )
        self._left += unpaired
        while True:
            self._walk()
            if not self._left:
                break
            parent, pair, trail = self._left.pop()
            assert pair.old is not None and pair.new is not None
            if (narrowed := without_new_rows(self._old.nodes, self._new.nodes, pair.new)) is not None:
                extended.update(self._new.nodes[narrowed].label.holders)
            self._add(parent, pair._replace(new=narrowed or pair.new), trail)
        self.reached.told_classes.clear()
        return self.compared()._replace(extended=frozenset(extended))

    def compared(self) -> Observed:
        walked = [(self._old.nodes[old], self._new.nodes[new]) for old, new, _ in self._pairs.seen if old and new]
        labels = ((old.label, new.label) for old, new in walked if old.kind == new.kind == "global")
        compared = frozenset(each for old, new in labels for each in new.holders if each in old.holders)
        classes = frozenset(new.label for old, new in walked if new.kind == "class" and old[:2] == new[:2])
        handed = ((old, new) for old, new, use in self._pairs.seen if old and new and use is Use.HANDED)
        pairs = ((self._old.nodes[old], self._new.nodes[new]) for old, new in handed)
        code = ((old.label, new.label) for old, new in pairs if old.kind == new.kind == "code")
        functions = frozenset((old[:2], new[:2]) for old, new in code if old.digest == new.digest)
        inside = map(contents, (self._old.nodes, self._new.nodes))
        return reduce(Observed.with_another, inside, Observed(compared, classes, functions))

    def leave_to(self, paired: "WiringComparison") -> None:
        """An inventory only guesses at what differs in a definition, so it does not count where both were walked.

        Nor does it for a new function or class, since whatever holds that differs.
        """
        both = (each for each in paired._pairs.seen if each.old is not None and each.new is not None)
        defined = (each for each in both if paired._new.nodes[each.new or 0].kind in ("class", "code"))
        known = {Pair(each.new, each.new, each.use) for each in defined}
        known.update(each for each in self._pairs.seen if self._is_new_code(self._new.nodes[each.new or 0]))
        found = self._found.items()
        self._found = defaultdict(set, {each: places for each, places in found if each.is_told or not places <= known})

    def _is_new_code(self, node: HeapNode) -> bool:
        if node.kind == "class":
            return self.is_a_new_class(node.label)
        if node.kind != "code" or not node.label.qualname.isidentifier() or self._new.body(node):
            return False
        old, new = (side.get(node.label.file).functions for side in (self._files.old, self._files.new))
        return node.label.qualname in (new or {}).keys() - (old or {}).keys()

    def is_a_new_class(self, label: tuple[str, str]) -> bool:
        """Whatever holds it differs, and the graphs part wherever code that names it counts."""
        (file, name), known = label, (each.name for each in self._comparison.old.bodies if each.role == "type")
        before = self._files.old.get(file)
        return name.isidentifier() and before.functions is not None and name not in (*before.bindings, *known)

    def held_code(self) -> Observed:
        handed = [each for each in self._pairs.seen if each.use is Use.HANDED]
        before = held_code(self._old, self._files.old, {each.old for each in handed})
        return before.with_another(held_code(self._new, self._files.new, {each.new for each in handed}))

    def _by_their_holders(self) -> Iterator[tuple[Hashable, Pair, Trail]]:
        """Pairs each global that has not been walked with one that the same module binds in the baseline."""
        walked = {each.new for each in self._pairs.seen} | {each[1].new for each in self._left}
        known = {key: (code, name, index) for code, name, index, keys in self._old.globals() for key in keys}
        for code, name, index, keys in self._new.globals():
            if index not in walked and (found := next((known[each] for each in keys if each in known), None)):
                use = Use.CALLED if self._new.nodes[index].label.is_called else Use.HANDED
                yield ("name", code.file, name), Pair(found[2], index, use), Trail(name, code)

    def _walk(self) -> None:
        for each in self._pairs:
            self._compare(*each)
        for gates, pair, difference in self._if_granted:
            if not self.reached.granted.isdisjoint(gates):
                self._found[difference].add(pair)

    def differences(self) -> Iterator[Difference]:
        owners_in = cache(lambda side: Owners(side.nodes))

        def other_values(side: Side, parts: Parts) -> OtherValues | None:
            """No graph shows what a function that the manifest lacks reads of them."""
            is_in_sight = all(map(side.body, owners_in(side).code_naming(parts)))
            return owners_in(side).other_values(parts) if is_in_sight else None

        for difference, places in self._found.items():
            classes, members = self._ways.by_any_method(places, self.reached.granted)
            found = replace(difference, reached_by=self._ways.reached_by(places), through_methods_of=classes)
            found = replace(found, reached_otherwise_by=self._ways.reached_by(places, members)) if members else found
            is_paired = not self._is_alone and difference.kind == "wiring-changed"
            of_classes = self._ways.class_attributes_among(places) if found.is_of_a_value else set()
            if is_paired and (parts := self._ways.parts_at(places, of_classes)):
                yield from [replace(found, defaults=self._ways.defaults_at(of_classes))] * bool(of_classes)
                before = other_values(self._old, [(owner.old or 0, name) for owner, name in parts])
                after = other_values(self._new, [(owner.new or 0, name) for owner, name in parts])
                found = replace(found, parts=before and after and (before, after))
            found = replace(found, defaults=self._ways.defaults_at(places)) if found.is_of_a_value else found
            yield replace(found, holders=self._ways.holders_of(places)) if found.is_told else found

    def other_values(self) -> OtherValues | None:
        """None if more differs than the data in some fields."""
        parts = self._ways.parts_at(each for places in self._found.values() for each in places)
        if parts is None or any(is_of_rows(name) for _, name in parts):
            return None
        found = Owners(self._new.nodes).other_values([(owner.new or 0, name) for owner, name in parts])
        getters = (each.name for each in self._comparison.new.bodies if each.role == "helper")
        return found if found and found.holders.isdisjoint(getters) else None  # which those graphs still call

    def masked(self) -> Reached:
        """The values that hold something which differs at each start, and so hides any other difference there."""
        pairs = (each for each in self._pairs.seen if each.new is not None)
        noisy: list[Hashable] = [each for each in pairs if self._new.nodes[each.new or 0].label == ENVIRONMENT]
        above = closure(noisy, lambda each: self._parents[each] if isinstance(each, Pair) else set())
        nodes = [self._new.nodes[each.new] for each in above if isinstance(each, Pair) and each.new is not None]
        names = {each.label: self.reached.globals.get(each.label, SETTINGS) for each in nodes if each.kind == "global"}
        return Reached(globals=names, classes_with_data={each.label: None for each in nodes if each.kind == "class"})

    def _add(self, parent: Hashable, pair: Pair, trail: Trail) -> None:
        self._parents[pair].add(parent)
        self._pairs.add(pair, trail)

    def _differs(self, place: Hashable, trail: Trail, how: str = "differs") -> None:
        reader = trail.reader
        where = f", which {reader.qualname}() reads," if reader else ""
        summary = self._in_an_agents_words(trail) or f"{trail.path}{where} {how} in the started application"
        file, line = (reader.file, reader.line) if reader else (None, None)
        self._found[Difference("wiring-changed", summary, file=file, line=line, is_of_a_value=True)].add(place)

    def _in_an_agents_words(self, trail: Trail) -> str | None:
        if trail.is_named:
            return f"{trail.path} changed"
        owner, _, part = trail.path.removeprefix(SETTINGS).partition("'s ")
        words = DESCRIPTION if part == "docstring" else "name" if part == "name" else PARAMETERS
        return f"tool {owner.rpartition('.')[2]}: {words} changed" if part and self._has_step_tools else None

    @property
    def _has_step_tools(self) -> bool:
        return any(self.reached.granted.intersection(each.step_adapters) for each in FRAMEWORKS)

    def _grant(self, names: frozenset[str]) -> None:
        for name in names - self.reached.granted:
            self.reached.granted.add(name)
            self._pairs.pending += self._closed.pop(name, [])

    def _compare(self, pair: Pair, trail: Trail) -> None:
        if pair.old is None or pair.new is None:
            return self._one_sided(pair, trail)
        old, new = self._old.nodes[pair.old], self._new.nodes[pair.new]
        before, after = self._old.grants.get(pair.old, frozenset()), self._new.grants.get(pair.new, frozenset())
        self._grant(before & after)
        if new.kind == "missing":
            if old.kind != "missing" or self._is_alone:
                self._breaks(pair, trail, new.label)
        elif {old.kind, new.kind} & {"opaque", "frame"}:
            self.reached.opaque[trail.path] = str(new.label) if new.kind == "opaque" else "a suspended generator"
        elif methods := self._bound_otherwise(pair):
            self._add(pair, methods, trail)
        elif old.kind != new.kind:
            self._differs(pair, trail)
        elif new.kind == "code":
            self._code(pair, trail, old, new)
        elif new.kind == "metadata":
            self._metadata(pair, trail, new.label)
        elif new.kind == "class":
            self._class(pair, trail, old, new)
        elif new.kind == "global":
            if trail.path not in (SETTINGS, OPTIONS):  # which are no names of the application's
                self.reached.globals.setdefault(new.label, trail.path)
            if settings := dict(new.edges).get("#settings"):
                self.reached.libraries_with_settings.add(self._new.nodes[settings].label)
            self._children(pair, trail, old, new)
        elif new.kind == "path":
            if old.label.fingerprint != new.label.fingerprint:
                self._differs(pair, trail)
            self._files_named(pair, new.label.files)
        elif new.kind == "gate":
            self._gate(pair, trail, old, new)
        elif old.label != new.label:
            self._differs(pair, trail)
        else:
            if new.kind == "library":
                self.reached.libraries.add(new.label)
            elif new.label == VARIABLES:  # if any is set, then a library such as dotenv may have done it
                self.reached.libraries_with_settings |= {"os", VARIABLES} if new.edges else {"os"}
            self._children(pair, trail, old, new)
        return None

    def _metadata(self, pair: Pair, trail: Trail, code: Code) -> None:
        name, start_up = code.qualname.partition(".<locals>")[0], self._start_up
        parts = self._files.parts(code.file)
        is_nested = name != code.qualname and name in parts.functions
        has_changed = start_up.has_new_metadata(code.file, name) or start_up.is_rebound(code.file, name)
        if self._is_alone and (parts.is_unread or is_nested or has_changed):
            summary = f"{trail.path} changed"
            self._found[Difference("wiring-changed", summary, file=code.file, line=code.line, files=(code.file,))].add(
                pair
            )

    def _files_named(self, pair: Pair, files: tuple[str, ...]) -> None:
        for path in self._files.paths.intersection(files):
            summary = f"{path} changed, and the workflow can read it"
            self._if_granted.append(((FILES,), pair, Difference("wiring-changed", summary, file=path, files=(path,))))

    def _bound_otherwise(self, pair: Pair) -> Pair | None:
        """The two functions, if a method became static or a class's, which the manifests tell."""
        sides = (self._old, pair.old or 0), (self._new, pair.new or 0)
        old, new = (side.nodes[at].edges[0][1] if side.nodes[at].label in BINDERS else at for side, at in sides)
        is_one = (old == pair.old) != (new == pair.new) and pair.use is Use.MEMBER
        is_told = is_one and self._is_told(self._old.body(self._old.nodes[old]), self._new.body(self._new.nodes[new]))
        return Pair(old, new, pair.use) if is_told else None

    def _gate(self, pair: Pair, trail: Trail, old: HeapNode, new: HeapNode) -> None:
        """A build may have more ways to open it, as an enum has once it gains a method."""
        is_open = self._is_open(pair, trail, new._replace(label=(*old.label, *new.label)))
        if is_open and old.edges and new.edges:
            self._children(pair, trail, old, new)
        elif is_open and old.label != new.label:
            self._differs(pair, trail)

    def _is_open(self, pair: Pair, trail: Trail, gate: HeapNode) -> bool:
        if self.reached.granted.isdisjoint(gate.label):
            for name in gate.label:
                self._closed[name].append((pair, trail))
            return False
        return True

    def _one_sided(self, pair: Pair, trail: Trail) -> None:
        side, index = (self._new, pair.new) if pair.old is None else (self._old, pair.old)
        assert index is not None
        node = side.nodes[index]
        if node.kind == "missing" and pair.old is None:
            return self._breaks(pair, trail, node.label)
        if node.kind == "gate" and pair.old is None:  # a template that names a new member is new itself
            node = node._replace(label=[each for each in node.label if each not in FORMATTING])
        is_reached = node.kind != "gate" or (self._is_open(pair, trail, node) and node.edges)
        if is_reached and not (pair.use is not Use.HANDED and side.body_behind(index)):
            self._differs(pair, trail, "is only in one build")
        return None

    def _breaks(self, place: Hashable, trail: Trail, missing: Missing) -> None:
        reader = trail.reader
        summary = f"{reader.qualname}() cannot work: {missing.problem}" if reader else missing.problem
        self._found[Difference("breaks-ahead", summary, file=reader.file if reader else None, line=missing.line)].add(
            place
        )

    def _children(self, pair: Pair, trail: Trail, old: HeapNode, new: HeapNode) -> None:
        if any(not name for name, _ in (*old.edges, *new.edges)):
            if len(old.edges) != len(new.edges):
                return self._differs(pair, trail)
            edges = [(name, first, second) for (_, first), (name, second) in zip(old.edges, new.edges, strict=True)]
        else:
            before, after = dict(old.edges), dict(new.edges)
            if new.label == "tools":
                self._tools(pair, trail, before, after)
            elif new.label == "object":
                before = _by_attribute(before, after)
            edges = [(name, before.get(name), after.get(name)) for name in before | after]  # type: ignore[misc]
        for name, first, second in edges:
            use = _use_along(name, new, pair.use)
            if use:
                self._add(pair, Pair(first, second, use), along(trail, name))
        return None

    def _tools(self, pair: Pair, trail: Trail, before: dict[str, int], after: dict[str, int]) -> None:
        """Reports those that only one build has, and takes them out."""
        gone, added = ([name for name in one if name not in other] for one, other in ((before, after), (after, before)))
        is_renamed = len(gone) == len(added) == 1
        told = [(each, "name changed" if is_renamed else "removed") for each in gone]
        for name, how in told + [(each, "added") for each in added if not is_renamed]:
            summary = f"{name.removeprefix(NAMED)}: {how}"
            self._found[Difference("wiring-changed", summary, file=trail.reader and trail.reader.file)].add(pair)
        for name in [*gone, *added, "#order"] if gone or added else ():
            before.pop(name, None)
            after.pop(name, None)

    def _is_told(self, old: Body | None, new: Body | None) -> bool:
        """Whether the manifests report this pair as changed."""
        if self._is_alone:
            return bool(new and new.id in self._changed_bodies)
        if not (old and new) or old.digest == new.digest:
            return False
        return old.id == new.id or (old.id, new.id) in self._comparison.graph

    def _class(self, pair: Pair, trail: Trail, old: HeapNode, new: HeapNode) -> None:
        (file, name), before, after = new.label, self._old.body(old), self._new.body(new)
        self._parents[pair].add(("class", file, name))
        trail = trail if trail.is_named or trail.path.rpartition(".")[2] == name else Trail(name, trail.reader)
        if any(edge[0] == ":" and self._new.nodes[index].edges for edge, index in new.edges):
            self.reached.classes_with_data[new.label] = None
        if self._is_alone:
            known = (each for side in (self._comparison.old, self._comparison.new) for each in side.bodies)
            is_whole = after and not any(each.leaves_out for each in known if each.id == after.id)
            self._compare_by_inventory(pair, file, name, 1, is_described=bool(is_whole))
        elif old.label[1] != name and not (
            before and after and (before.digest == after.digest or self._is_told(before, after))
        ):
            self._differs(pair, trail)
        if self._is_told(before, after):  # its data is in its digest, and its methods may read more
            self.reached.told_classes.add(new.label)
            data = {edge: index for edge, index in old.edges if edge[0] == ":"}
            shared = ((edge, data[edge], index) for edge, index in new.edges if edge in data)
            self._left += ((pair, Pair(was, now, Use.HANDED), along(trail, edge)) for edge, was, now in shared)
            old, new = self._old.with_only_code(old), self._new.with_only_code(new)
        self._children(pair, trail, old, new)

    def _compare_by_inventory(self, pair: Pair, file: str, qualname: str, line: int, *, is_described: bool) -> None:
        parts, outer = self._files.parts(file), qualname.partition(".<locals>")[0]
        is_anonymous = "<" in outer and (parts.effects or parts.bindings)
        has_changed = parts.is_unread or is_anonymous or outer in parts.functions or outer in parts.bindings
        if not is_described and (has_changed or self._start_up.is_rebound(file, outer)):
            self._changed_code(pair, file, qualname, line)
        elif parts.is_unread or self._start_up.has_new_metadata(file, outer):
            node = self._new.nodes[pair.new or 0]
            # Behind the same gates as the docstring and annotations themselves.
            for name, index in node.edges:
                if name in ("#metadata", "#reflected") and _use_along(name, node, pair.use):
                    summary = f"the docstring or annotations of {qualname} changed, and something may read them"
                    difference = Difference("wiring-changed", summary, file=file, line=line, files=(file,))
                    self._if_granted.append((self._new.nodes[index].label, pair, difference))

    def _changed_code(self, pair: Pair, file: str, qualname: str, line: int, *, is_told: bool = False) -> None:
        summary = f"{qualname} changed, and the started application leads the workflow to it"
        self._found[Difference("wiring-changed", summary, file=file, line=line, files=(file,), is_told=is_told)].add(
            pair
        )

    def _code(self, pair: Pair, trail: Trail, old: HeapNode, new: HeapNode) -> None:
        if pair.use is Use.LOOKED_UP:
            return None
        code: Code = new.label
        before, after = self._old.body(old), self._new.body(new)
        is_told = self._is_told(before, after)
        if is_told and pair.use is Use.HANDED:
            self._changed_code(pair, code.file, code.qualname, code.line, is_told=True)
        elif self._is_alone:
            self._compare_by_inventory(pair, code.file, code.qualname, code.line, is_described=bool(after))
        elif not is_told and (before.digest != after.digest if before and after else old.label.digest != code.digest):
            is_other = old.label.qualname != code.qualname
            if is_other:
                return self._differs(pair, trail)
            return self._changed_code(pair, code.file, code.qualname, code.line)
        self._cells(pair, trail, old, new, is_told)
        for (name, first), (_, second) in zip(*(_parts_of(each) for each in (old, new)), strict=True):
            if use := _use_along(name, new, pair.use):
                part = pair, Pair(first, second, use), along(trail, name)
                if not is_told or name == "#attributes":
                    self._add(*part)
                elif pair.use is Use.HANDED:
                    self._left.append(part)
        # A body of the manifest is ahead when the manifest says so, unless it was reached in a way that it lacks.
        is_trusted = after and pair.use in (Use.MEMBER, Use.INSIDE)
        for name, first, second, use, is_left in self._names(old, new, is_told):
            key = ("name", code.file, name if name[0] != "#" else None)
            callee = second is not None and self._new.body_behind(second)
            is_looked_up = before and after and name in before.looked_up and name in after.looked_up
            if is_looked_up and pair.use is not Use.HANDED and second and self._new.is_code_or_a_dict(second):
                use = Use.LOOKED_UP
            elif not after and callee and callee.looked_up:  # no manifest knows what this caller does with the result
                use = Use.HANDED
            self._parents[key] |= set() if is_trusted else {pair}
            named = key, Pair(first, second, use), Trail(name if name[0] != "#" else "what a string names", code)
            self._left.append(named) if is_left else self._add(*named)
            if not after and second is not None and (node := self._new.nodes[second]).kind == "global":
                self.reached.undescribed.setdefault(node.label, (name, code))
        return None

    def _cells(self, pair: Pair, trail: Trail, old: HeapNode, new: HeapNode, is_told: bool) -> None:
        before, after = ({name: index for name, index in each.edges if name[0] == "@"} for each in (old, new))
        renamed = zip(
            (each for each in before if each not in after), (each for each in after if each not in before), strict=False
        )
        for first, second in (*((name, name) for name in before if name in after), *(() if is_told else renamed)):
            self._add(pair, Pair(before[first], after[second], pair.use), trail)

    def _names(
        self, old: HeapNode, new: HeapNode, is_told: bool
    ) -> Iterator[tuple[str, int | None, int | None, Use, bool]]:
        """Each comes with whether the manifests report its change, in every body that reads it."""
        before, after = self._old.names(old), self._new.names(new)
        left = [name for name in before if name not in after]
        for name, (index, digests) in after.items():
            node = self._new.nodes[index]
            renamed = (each for each in left if not is_told or self._is_renamed(before[each], (index, digests)))
            own = name if name in before else next(renamed, None)
            if own is None:
                yield from [(name, None, index, Use.CALLED, False)] if node.kind == "missing" else []
                continue
            left = [each for each in left if each != own]
            has_own_words = self._has_step_tools or self._new.is_an_agent(index)
            is_left = is_told and before[own][1] != digests and node.kind != "missing" and not has_own_words
            is_value = (
                bool(digests) and node.kind == "global" and self._new.nodes[node.edges[0][1]].kind in ("code", "object")
            )
            is_called = node.kind == "global" and node.label.is_called and not is_value
            yield name, before[own][0], index, Use.CALLED if is_called else Use.HANDED, is_left
        before_edges, after_edges = dict(old.edges), dict(new.edges)
        yield from ((name, before_edges[name], after_edges[name], Use.HANDED, False) for name in (PATHS, "#modules"))

    def _is_renamed(self, old: tuple[int, frozenset[str]], new: tuple[int, frozenset[str]]) -> bool:
        if old[1] or new[1]:
            return old[1] == new[1]
        before, after = self._old.body_behind(old[0]), self._new.body_behind(new[0])
        return bool(before and after and (before.digest == after.digest or self._is_told(before, after)))


def _parts_of(function: HeapNode) -> list[tuple[str, int]]:
    return [each for each in function.edges if each[0] in ("#attributes", "#defaults", "#metadata", "#reflected")]


def _use_along(edge: str, owner: HeapNode, use: Use) -> Use | None:
    """None where the edge does not count."""
    if edge in ("#metadata", "#members"):
        return Use.HANDED if use is Use.HANDED else None
    if edge in ("#class", "#settings") or (owner.kind == "group" and str(owner.label).startswith(MEMBER)):
        return Use.INSIDE
    if owner.kind == "class":
        by_sign = {".": Use.MEMBER, "!": Use.HANDED if use is Use.HANDED and "fields" in edge else Use.INSIDE}
        return by_sign.get(edge[0], Use.HANDED)
    is_a_table = use is Use.LOOKED_UP and [name for name, _ in owner.edges] == ["#class", "#content"]
    return Use.HANDED if owner.kind == "object" and use is not Use.INSIDE and not is_a_table else use


def _by_attribute(before: dict[str, int], after: dict[str, int]) -> dict[str, int]:
    """The baseline's edges under the candidate's names, which differ once an agent is renamed."""
    names = {name.partition("|")[2]: name for name in after if "|" in name}
    return {names.get(name.partition("|")[2], name): index for name, index in before.items()}
