"""Whether the payloads that old histories hold still fit the candidate's entries and classes."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from structure import ir
from structure.analysis.cfg import Load, Node
from structure.analysis.classes_met import asks_for_a_class
from structure.analysis.slicing import Slice
from structure.comparison.compatibility.answer import Answer
from structure.engines.table import EngineTable
from structure.outline import ClassInfo, Outline, Routine

PLAIN = {"str", "int", "float", "bool", "None"}
DISJOINT = ({"str"}, {"int", "float", "bool"}, {"list", "set", "tuple"}, {"dict"})
Place = tuple[str, int]


def _inputs(routine: Routine) -> Routine:
    return routine.model_copy(update={"parameters": routine.parameters[routine.binds in ("self", "cls") :]})


def is_plain_json(of: ir.Type) -> bool:
    """It is decoded alike with its annotation and without."""
    return all(
        isinstance(each, ir.AnyType) or (isinstance(each, ir.LibraryType) and each.name in {*PLAIN, "list", "dict"})
        for each in ir.walk(of)
    )


class Payloads:
    def __init__(
        self, old: Outline, new: Outline, table: EngineTable, after: Slice | None, inspected: set[str]
    ) -> None:
        """Without a slice it asks only whether payloads can be decoded, and not what the workflow reads of them."""
        self._old, self._new, self._table = old, new, table
        loads = [each for each in after.graph.nodes if isinstance(each.op, Load)] if after else []
        self._attributes = {each.part for each in loads}
        self._relevant = {each.part for each in loads if after and each in after.kept}
        self._seen_whole = {new.classes[each].name for each in inspected}
        self._asks_for_a_class = any(map(asks_for_a_class, after.kept if after else ()))
        self._seen: set[object] = set()

    def of_defaults(self) -> Iterator[Answer]:
        """Of any record, stored or made."""
        for name in self._old.classes.keys() & self._new.classes.keys():
            old, new = self._old.classes[name], self._new.classes[name]
            for field in old.fields.keys() & new.fields.keys() if new.form == "record" else ():
                if old.fields[field].default not in (None, new.fields[field].default) and (
                    field in self._relevant or new.name in self._seen_whole
                ):
                    reason = f"changes the default of {new.name}.{field}, which a guard may read"
                    yield Answer("undecided", reason, new.file, new.fields[field].line)
            if (old.hooks or new.hooks or new.has_validators or old.has_validators) and old.rules != new.rules:
                yield Answer("undecided", f"changes code that runs whenever a {new.name} is used", new.file, new.line)
            elif old.on_sight != new.on_sight:
                yield Answer("undecided", f"changes how a {new.name} is shown or put in order", new.file, new.line)

    def of_entries(self) -> Iterator[Answer]:
        for name, routine in self._old.replayed.items():
            if name != "constructor" and name in self._new.entries:
                old, new = _inputs(self._old.routines[routine]), _inputs(self._new.routines[self._new.entries[name]])
                yield from self._parameters("the workflow" if name == "root" else name, old, new)

    def of_pickles(self, recorded: Collection[str]) -> Iterator[Answer]:
        for name in filter(recorded.__contains__, self._old.arriving):
            yield from self._pickled(self._old.classes[name])

    def of_step(self, name: str, place: Place) -> Iterator[Answer]:
        """A history still replays, so a misfit is no more than a doubt."""
        old, new = (
            Routine(file=place[0], line=place[1], parameters=each.interfaces[name].inputs)
            for each in (self._old, self._new)
        )
        for each in self._parameters(f"{self._table.step_kind} {name}", old, new):
            reason = f"{each.reason}, so {self._table.step_kind} {name} may fail where it is already scheduled"
            yield replace(each, compatibility="undecided", reason=reason)

    def _pickled(self, old: ClassInfo) -> Iterator[Answer]:
        named = {name: each for name, each in self._new.classes.items() if each.name == old.name}
        same = next((name for name, each in named.items() if each.module == old.module), None)
        if same:
            yield from self._class(old, self._new.classes[same])
        else:
            root = self._new.routines[self._new.entries["root"]]
            place = next(((each.file, each.line) for each in named.values()), (root.file, root.line))
            verb = "moves" if named else "no longer names"
            reason = f"{verb} class {old.name}, which stored payloads may name as {old.module}.{old.name}"
            yield Answer("undecided", reason, *place, "Keep it importable under that name")

    def _parameters(self, what: str, old: Routine, new: Routine) -> Iterator[Answer]:
        place, before = (new.file, new.line), old.parameters
        takes_more = any(each.star == "*" for each in new.parameters)
        may_be_named = self._table.starts_by_keyword and not old.is_given_no_keyword
        by_a_class = "Add a field with a default to an input class instead"
        fix = by_a_class if self._table.reads_annotations else "Give it a default"
        for index, each in enumerate(new.parameters):
            was = before[index] if index < len(before) else None
            if each.star in ("*", "**") and not (was and was.star == each.star):
                yield Answer("undecided", f"changes how {what} takes its arguments", *place)
            elif not each.default and not each.star.startswith("*") and (was is None or was.default):
                yield Answer(
                    "breaking", f"makes {what} require {each.name}, which recorded inputs may lack", *place, fix
                )
            elif was and self._table.reads_annotations:
                yield from self.fit(was.type, each.type, f"{each.name} of {what}", place)
            elif was and was.name != each.name and may_be_named and was.star != "/":
                reason = f"renames {was.name} of {what}, which a run may have been given by keyword"
                yield Answer("undecided", reason, *place, "Keep the name")
        if len(new.parameters) < len(before) and not takes_more:
            reason = f"drops {before[-1].name} of {what}, which recorded inputs hold"
            yield Answer("breaking", reason, *place, "Keep the parameter")
        elif (
            len(new.parameters) > len(before)
            and self._table.reads_annotations
            and not all(is_plain_json(each.type) for each in before)
        ):
            reason = f"adds a parameter to {what}, so recorded inputs are decoded without their annotations"
            yield Answer("breaking", reason, *place, fix)
        if old.validation != new.validation or (
            new.validation and [each.type for each in before] != [each.type for each in new.parameters]
        ):
            yield Answer("undecided", f"changes how the arguments of {what} are validated", *place)

    def of_result(self, old: Node, new: Node) -> Iterator[Answer]:
        yield from self.fit(old.payload or (), new.payload or (), f"the result of {new.command}", (new.file, new.line))

    def of_class(self, old: str, new: str) -> Iterator[Answer]:
        return self._class(self._old.classes[old], self._new.classes[new])

    def fit(self, old: ir.Type, new: ir.Type, what: str, place: Place) -> Iterator[Answer]:
        for was in old:
            match was, next((each for each in new if self._is_like(was, each, len(old) == len(new) == 1)), None):
                case ir.ClassType(before), ir.ClassType(after):
                    yield from self.of_class(before, after)
                case ir.LibraryType(_, inner), ir.LibraryType(_, others):
                    for one, other in zip(inner, others, strict=True):
                        yield from self.fit(one, other, what, place)
                case _, None if not (new == ir.ANY and is_plain_json((was,))):
                    yield self._misfit(was, new, what, place)

    def _misfit(self, was: ir.TypeOption, new: ir.Type, what: str, place: Place) -> Answer:
        group = next((each for each in DISJOINT if isinstance(was, ir.LibraryType) and was.name in each), None)
        others = set.union({"None"}, *DISJOINT) - (group or set())
        is_sure = group and all(isinstance(each, ir.LibraryType) and each.name in others for each in new)
        reason = f"changes the type of {what}, which stored payloads {'no longer' if is_sure else 'may not'} fit"
        is_breaking = is_sure and self._table.reads_annotations
        return Answer("breaking" if is_breaking else "undecided", reason, *place, "Accept the old type too")

    def _is_like(self, old: ir.TypeOption, new: ir.TypeOption, are_alone: bool) -> bool:
        match old, new:
            case ir.ClassType(before), ir.ClassType(after):
                return are_alone or self._old.classes[before].name == self._new.classes[after].name
            case ir.LibraryType(before, inner), ir.LibraryType(after, others):
                return (before, len(inner)) == (after, len(others))
        return old == new

    def _class(self, old: ClassInfo, new: ClassInfo) -> Iterator[Answer]:
        if (key := (f"{old.module}.{old.name}", f"{new.module}.{new.name}")) in self._seen:
            return
        self._seen.add(key)
        place, added = (new.file, new.line), [name for name in new.fields if name not in old.fields]
        for name in added if new.form != "enum" else ():
            field = new.fields[name]
            if field.default is None:
                reason = f"requires {new.name}.{name}, which stored payloads lack"
                yield Answer("breaking", reason, new.file, field.line, self._for_a_new_field(old, new))
            elif self._table.objects_travel and not field.is_on_class and (name in self._attributes or not new.bases):
                # A dataclass reads every field whenever it is shown, compared or copied.
                reason = f"may read the new field {new.name}.{name}, and unpickling does not fill in its default"
                yield Answer("undecided", reason, new.file, field.line, "Fill it in with __setstate__")
        for name, field in old.fields.items():
            yield from self._field(new, name, field.type, field.default, bool(added))
        if (old.rules, old.form, old.bases[-1:]) != (new.rules, new.form, new.bases[-1:]):
            yield Answer("undecided", f"changes how {new.name} is made or validated", *place)
        elif "typing.NamedTuple" in new.bases and [*old.fields] != [*new.fields]:
            yield Answer(
                "undecided", f"changes the fields of {new.name}, which is stored and unpacked in order", *place
            )
        elif new.name in self._seen_whole and old.fields.keys() != new.fields.keys() and self._shows_its_fields(new):
            yield Answer("undecided", f"changes the fields of {new.name}, and a guard may see them all", *place)
        elif self._table.objects_travel and new.form == "plain":
            for name in sorted({*new.attributes} - {*old.attributes} & self._attributes)[:1]:
                yield Answer("undecided", f"reads {new.name}.{name}, which stored instances may lack", *place)

    def _shows_its_fields(self, info: ClassInfo) -> bool:
        """One member of an enum tells nothing of the others, but by its class."""
        return info.form != "enum" or self._asks_for_a_class or bool(info.methods)

    def _for_a_new_field(self, old: ClassInfo, new: ClassInfo) -> str:
        if gone := [name for name in old.fields if name not in new.fields]:
            return f"Keep the name {gone[0]}, which stored payloads hold the value under"
        is_unpickled_without = self._table.objects_travel and new.outside_bases
        return "Fill it in with __setstate__" if is_unpickled_without else "Give it a default"

    def _field(
        self, info: ClassInfo, name: str, of: ir.Type, default: str | None, has_new_fields: bool
    ) -> Iterator[Answer]:
        now, what = info.fields.get(name), f"{info.name}.{name}"
        place = info.file, now.line if now else info.line
        if info.form == "enum":
            if default not in {each.default for each in info.fields.values()}:
                yield Answer(
                    "breaking", f"drops the value of {what}, which stored payloads may hold", *place, "Keep it"
                )
        elif now is None:
            if info.is_strict:
                yield Answer("breaking", f"drops {what}, and refuses the payloads that hold it", *place, "Keep it")
            elif has_new_fields or name in self._attributes:
                yield Answer(
                    "undecided", f"drops or renames {what}, so its stored value is lost", *place, "Keep the name"
                )
        elif default is not None and now.default is None:
            yield Answer("undecided", f"requires {what}, which stored payloads may lack", *place, "Keep its default")
        elif default not in (None, now.default) and name in self._relevant:
            yield Answer("undecided", f"changes the default of {what}, which a guard may read", *place)
        else:
            yield from self.fit(of, now.type, what, place)
