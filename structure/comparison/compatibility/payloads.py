"""Whether the payloads that old histories hold still fit the candidate's entries and classes."""

from collections.abc import Iterator

from structure.comparison.compatibility.answer import Answer
from structure.comparison.flow.classes_met import ClassesMet
from structure.comparison.flow.graph import Node, Op
from structure.comparison.flow.library import REFLECTING
from structure.comparison.flow.relevance import Relevance
from structure.engines.table import EngineTable
from structure.outline import ANY, Form, Kind, Outline, Routine, Type

PLAIN = {"str", "int", "float", "bool", "None"}
DISJOINT = ({"str"}, {"int", "float", "bool"}, {"list", "set", "tuple"}, {"dict"})
Place = tuple[str, int]


def _inputs(routine: Routine) -> Routine:
    return routine.model_copy(update={"parameters": routine.parameters[routine.binds in ("self", "cls") :]})


def is_plain_json(of: Type) -> bool:
    """It is decoded alike with its annotation and without."""
    return all(
        each[0] == "any"
        or (each[0] == "library" and each[1] in {*PLAIN, "list", "dict"} and all(map(is_plain_json, each[2])))
        for each in of
    )


class Payloads:
    def __init__(self, old: Outline, new: Outline, table: EngineTable, after: Relevance) -> None:
        self._old, self._new, self._table, self._after = old, new, table, after
        self._attributes = {each.label for each in after.graph.nodes if each.op is Op.LOAD}
        self._relevant = {each.label for each in after.kept if each.op is Op.LOAD}
        reflected = [
            each
            for node in after.kept
            if node.op is Op.COMPUTE and node.label.startswith(REFLECTING)
            for each in node.operands
        ]
        met = ClassesMet(new, after.aliases, objects_travel=table.objects_travel).within(reflected)
        self._seen_whole = {new.kinds[each].name for each in met}
        self._seen: set[object] = set()

    def of_defaults(self) -> Iterator[Answer]:
        """Of any record, stored or made."""
        for name in self._old.kinds.keys() & self._new.kinds.keys():
            old, new = self._old.kinds[name], self._new.kinds[name]
            for field in old.fields.keys() & new.fields.keys() if new.form == "record" else ():
                if old.fields[field].default not in (None, new.fields[field].default) and (
                    field in self._relevant or self._seen_whole
                ):
                    yield Answer(
                        "undecided",
                        f"changes the default of {new.name}.{field}, which a guard may read",
                        new.file,
                        new.fields[field].line,
                    )
            if (old.hooks or new.hooks or new.has_validators or old.has_validators) and old.rules != new.rules:
                yield Answer("undecided", f"changes code that runs whenever a {new.name} is used", new.file, new.line)

    def of_entries(self) -> Iterator[Answer]:
        for name, routine in self._old.replayed.items():
            if name != "constructor" and name in self._new.entries:
                old, new = _inputs(self._old.routines[routine]), _inputs(self._new.routines[self._new.entries[name]])
                yield from self._parameters("the workflow" if name == "root" else name, old, new)
        if self._table.objects_travel:
            for name in self._old.arriving:
                yield from self._pickled(self._old.kinds[name])

    def _pickled(self, old: Kind) -> Iterator[Answer]:
        named = {name: each for name, each in self._new.kinds.items() if each.name == old.name}
        same = next((name for name, each in named.items() if each.module == old.module), None)
        if same:
            yield from self._kind(old, self._new.kinds[same])
        else:
            root = self._new.routines[self._new.entries["root"]]
            place = next(((each.file, each.line) for each in named.values()), (root.file, root.line))
            verb = "moves" if named else "no longer names"
            reason = f"{verb} class {old.name}, which stored payloads may name as {old.module}.{old.name}"
            yield Answer("undecided", reason, *place, "Keep it importable under that name")

    def _parameters(self, what: str, old: Routine, new: Routine) -> Iterator[Answer]:
        place, before = (new.file, new.line), old.parameters
        takes_more = any(each.star == "*" for each in new.parameters)
        fix = (
            "Give it a default"
            if not self._table.reads_annotations
            else "Add a field with a default to an input class instead"
        )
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
            elif was and was.name != each.name and self._table.starts_by_keyword and was.star != "/":
                yield Answer(
                    "undecided",
                    f"renames {was.name} of {what}, which a run may have been given by keyword",
                    *place,
                    "Keep the name",
                )
        if len(new.parameters) < len(before) and not takes_more:
            yield Answer(
                "breaking",
                f"drops {before[-1].name} of {what}, which recorded inputs hold",
                *place,
                "Keep the parameter",
            )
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
        yield from self.fit(old.type, new.type, f"the result of {new.command}", (new.file, new.line))

    def of_class(self, old: str, new: str) -> Iterator[Answer]:
        return self._kind(self._old.kinds[old], self._new.kinds[new])

    def fit(self, old: Type, new: Type, what: str, place: Place) -> Iterator[Answer]:
        for was in old:
            options = [each for each in new if self._is_like(was, each, len(old) == len(new) == 1)]
            if options and was[0] == "class":
                yield from self.of_class(was[1], options[0][1])
            elif options and was[0] == "library":
                for inner, other in zip(was[2], options[0][2], strict=True):
                    yield from self.fit(inner, other, what, place)
            elif not options and not (new == ANY and is_plain_json([was])):
                group = next((each for each in DISJOINT if was[0] == "library" and was[1] in each), None)
                is_sure = group and all(
                    each[0] == "library" and each[1] in set.union({"None"}, *DISJOINT) - group for each in new
                )
                reason = (
                    f"changes the type of {what}, which stored payloads {'no longer' if is_sure else 'may not'} fit"
                )
                yield Answer(
                    "breaking" if is_sure and self._table.reads_annotations else "undecided",
                    reason,
                    *place,
                    "Accept the old type too",
                )

    def _is_like(self, old: Form, new: Form, are_alone: bool) -> bool:
        if old[0] != new[0]:
            return False
        if old[0] == "class":
            return are_alone or self._old.kinds[old[1]].name == self._new.kinds[new[1]].name
        return (old[1], len(old[2])) == (new[1], len(new[2])) if old[0] == "library" else old == new

    def _kind(self, old: Kind, new: Kind) -> Iterator[Answer]:
        if (key := (f"{old.module}.{old.name}", f"{new.module}.{new.name}")) in self._seen:
            return
        self._seen.add(key)
        place, added = (new.file, new.line), [name for name in new.fields if name not in old.fields]
        for name in added if new.form != "enum" else ():
            field = new.fields[name]
            if field.default is None:
                yield Answer(
                    "breaking",
                    f"requires {new.name}.{name}, which stored payloads lack",
                    new.file,
                    field.line,
                    "Give it a default",
                )
            elif self._table.objects_travel and not field.is_on_class and (name in self._attributes or not new.bases):
                # A dataclass reads every field whenever it is shown, compared or copied.
                reason = f"may read the new field {new.name}.{name}, and unpickling does not fill in its default"
                yield Answer("undecided", reason, new.file, field.line, "Fill it in with __setstate__")
        for name, field in old.fields.items():
            yield from self._field(new, name, field.type, field.default, bool(added))
        if (old.rules, old.form, old.bases[-1:]) != (new.rules, new.form, new.bases[-1:]):
            yield Answer("undecided", f"changes how {new.name} is made or validated", *place)
        elif new.name in self._seen_whole and old.fields.keys() != new.fields.keys():
            yield Answer("undecided", f"changes the fields of {new.name}, and a guard may see them all", *place)
        elif self._table.objects_travel and new.form == "plain":
            for name in sorted({*new.attributes} - {*old.attributes} & self._attributes)[:1]:
                yield Answer("undecided", f"reads {new.name}.{name}, which stored instances may lack", *place)

    def _field(self, kind: Kind, name: str, of: Type, default: str | None, has_new_fields: bool) -> Iterator[Answer]:
        now, what = kind.fields.get(name), f"{kind.name}.{name}"
        place = kind.file, now.line if now else kind.line
        if kind.form == "enum":
            if default not in {each.default for each in kind.fields.values()}:
                yield Answer(
                    "breaking", f"drops the value of {what}, which stored payloads may hold", *place, "Keep it"
                )
        elif now is None:
            if kind.is_strict:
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
