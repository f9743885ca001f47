"""Checks what a run has stored against the candidate's types.

Pickle restores an object without looking at its class, so a changed class loads cleanly and fails only when used.
"""

import dataclasses
import inspect
import sys
import types
import typing
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

from upgrade_check.engines.dbos.field_reads import FieldReads
from upgrade_check.engines.dbos.playback import Playback
from upgrade_check.engines.dbos.private_api import decode, decode_error, decode_inputs, serializer_name
from upgrade_check.model.kinds import Kind
from upgrade_check.model.observation import Position, Problem
from upgrade_check.replay.first_party import FirstParty
from upgrade_check.replay.type_check import fits, type_name

SCALARS = (str, int, float, bool, bytes, type(None))
VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class Flaw(NamedTuple):
    kind: Kind
    detail: str
    if_changed: tuple[str, str] | None
    position: Position | None
    expected: Any  # the type, if it is declared
    met_at: tuple[tuple[str, int], ...] = ()


@cache
def _hints(owner: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(owner)
    except Exception:
        return {}  # names that exist only for a type checker


class Payloads:
    def __init__(self, first_party: FirstParty) -> None:
        self._first_party = first_party
        self._fields: Callable[[type], dict[str, Any] | None] = cache(self._declared_fields)
        self._reads = FieldReads(first_party)
        self._workflow: Any = None  # whose payloads are being checked
        self._position = cache(self._position_of)
        self._if_unlisted: Callable[[type], list[Flaw]] = cache(self._find_if_unlisted)

    def problems(self, playback: Playback, workflow: Any, steps: Callable[[str], Any]) -> Iterator[Problem]:
        self._workflow = workflow
        status, parameters = playback.record["status"], partial(self._parameters, playback, workflow)
        yield from self._check("the input", None, decode_inputs, status["inputs"], status["serialization"], parameters)
        for index, row in playback.rows.items():
            name = row.function_name
            if row.child_workflow_id is None and row.output is not None and name != "DBOS.sleep":
                result = partial(self._result, steps(name), name)
                yield from self._check(f"the result of {name}", index, decode, row.output, row.serialization, result)
            elif row.error is not None and name != "DBOS.getResult":
                yield from self._check(f"the error of {name}", index, decode_error, row.error, row.serialization)
        for child in playback.children.values():
            if text := child.output or child.error:
                what, decoder = f"the outcome of child {child.name}", decode if child.output else decode_error
                yield from self._check(what, None, decoder, text, child.serialization, if_changed=("workflow", ""))
        for message in playback.messages:
            yield from self._check("a pending message", None, decode, message.message, message.serialization)

    def unchecked(self, playback: Playback) -> Iterator[Problem]:
        for message in playback.messages:
            is_pickled = serializer_name(message.serialization) == "py_pickle"
            if not is_pickled and isinstance(decode(message.message, message.serialization), dict | list):
                detail = "a pending message is plain data, and no type says what the code will need of it"
                yield Problem("payload-unchecked", detail, if_changed=("workflow", ""))
                return

    def _check(
        self,
        what: str,
        index: int | None,
        decoder: Callable[[Any, str | None], Any],
        text: str | None,
        serializer: str | None,
        annotated: Callable[[Any], Iterator[Flaw]] | None = None,
        if_changed: tuple[str, str] | None = None,
    ) -> Iterator[Problem]:
        try:
            value = decoder(text, serializer)
        except Exception as error:
            is_class_trouble = (
                serializer_name(serializer) == "py_pickle"
                and isinstance(error, AttributeError | ImportError | TypeError | ValueError | KeyError)
                and type(error).__module__ != "binascii"
            )
            kind: Kind = "history-undecodable"
            verb = "cannot be decoded by the candidate's serializer"
            if is_class_trouble:
                kind, verb = "payload-schema-violation", "no longer loads into its class"
            yield Problem(kind, f"{what} {verb} ({type(error).__name__})", index, if_changed=if_changed)
            return
        flaws = [
            *(() if type(value) in SCALARS else self._flaws(value)),
            *(annotated(value) if annotated and serializer != "portable_json" else ()),
        ]
        for flaw in {(each.detail, each.if_changed): each for each in flaws}.values():
            expected = "" if flaw.expected is None else f"the expected type is {type_name(flaw.expected)}"
            detail = f"{what} {flaw.detail}"
            yield Problem(
                flaw.kind, detail, index, flaw.position, flaw.if_changed, particulars=expected, met_at=flaw.met_at
            )

    def _parameters(self, playback: Playback, workflow: Any, inputs: Any) -> Iterator[Flaw]:
        function, status = inspect.unwrap(workflow), playback.record["status"]
        is_method = bool(status["class_name"] or status.get("object_name"))
        try:
            bound = inspect.signature(function).bind(*[None] * is_method, *inputs["args"], **inputs["kwargs"])
        except (TypeError, KeyError):
            return  # the replay raises this itself
        playback.note_inputs(bound.args[is_method:])
        for name, value in list(bound.arguments.items())[is_method:]:
            is_single = bound.signature.parameters[name].kind not in VARIADIC
            if is_single and value is not None and not fits(value, hint := _hints(function).get(name)):
                detail, position = f"does not fit the type of parameter {name}", self._position(function)
                yield Flaw("payload-schema-violation", detail, ("signature", f"({name})"), position, hint)

    def _result(self, step: Any, name: str, value: Any) -> Iterator[Flaw]:
        if step and value is not None and not fits(value, hint := _hints(step).get("return")):
            detail = "does not fit the step's result type"
            yield Flaw("payload-schema-violation", detail, ("signature", name), self._position(step), hint)
        elif step and type(value) is dict and typing.is_typeddict(hint):
            yield from self._lacking_keys(value, hint)

    def _lacking_keys(self, value: dict[Any, Any], kind: Any) -> Iterator[Flaw]:
        """Those that the workflow's module looks up. A typed dict is stored as a plain one."""
        module, position = getattr(self._workflow, "__module__", None), self._position(kind)
        for key in sorted(kind.__required_keys__ - value.keys()):
            is_required = "NotRequired" not in str(kind.__annotations__[key])  # which Python misses in a quoted one
            if is_required and (met_at := self._reads.of_a_module(key, module, as_a_key=True)):
                detail = f"is a {kind.__name__} without {key}, and reading that raises KeyError"
                expected = _hints(kind).get(key)
                yield Flaw("payload-schema-violation", detail, ("type", kind.__name__), position, expected, met_at)

    def _flaws(self, start: Any) -> Iterator[Flaw]:
        pending, seen = [start], set()
        for value in pending:
            if type(value) in SCALARS or id(value) in seen:
                continue
            seen.add(id(value))
            if isinstance(value, dict):
                pending += [*value, *value.values()]
            elif isinstance(value, list | tuple | set | frozenset):
                pending += value
            elif isinstance(value, BaseException):
                pending += value.args
            if not isinstance(value, type | types.ModuleType | types.FunctionType):
                fields = self._fields(type(value))
                stored = dict(getattr(value, "__dict__", {})) | {
                    name: getattr(value, name)
                    for name in fields or ()
                    if inspect.ismemberdescriptor(getattr(type(value), name, None)) and hasattr(value, name)
                }
                pending += stored.values()
                if fields is not None:
                    yield from self._compare(type(value), fields, stored)
                yield from self._if_unlisted(type(value))

    def _find_if_unlisted(self, kind: type) -> list[Flaw]:
        """Pickle gives the workflow any class, though no annotation leads the manifest to it."""
        own = {each: file for each in kind.__mro__ if (file := self._first_party.file_of(each))}
        members = (each for owner in own for each in vars(owner).values() if type(each) is types.FunctionType)
        written = (each for each in members if self._first_party.relative(each.__code__.co_filename))
        changed = self._first_party.changed.code
        detail = f"holds a {kind.__qualname__}, which no annotation shows, and whose code may have changed"
        if changed and any(each.__name__.endswith("__") for each in written):
            doubts = [("unlisted type", kind.__qualname__)]
        else:
            doubts = [("unlisted data", f"{file}:{each.__qualname__}") for each, file in own.items() if file in changed]
        return [Flaw("payload-unchecked", detail, each, self._position(kind), None) for each in doubts]

    def _declared_fields(self, kind: type) -> dict[str, Any] | None:
        if not self._first_party.file_of(kind):
            return None
        if dataclasses.is_dataclass(kind):
            return {each.name: each for each in dataclasses.fields(kind)}
        attrs = {each.name: each for each in getattr(kind, "__attrs_attrs__", ())}
        return getattr(kind, "__pydantic_fields__", None) or attrs or None

    def _compare(self, kind: type, fields: dict[str, Any], stored: dict[str, Any]) -> Iterator[Flaw]:
        name, position, module = kind.__qualname__, self._position(kind), getattr(self._workflow, "__module__", None)
        missing = [each for each in fields if each not in stored and getattr(fields[each], "init", True) is not False]
        has_lost = any(each not in fields and not each.startswith("_") and not hasattr(kind, each) for each in stored)
        for field in missing:
            default_shows_through = hasattr(kind, field) and not inspect.ismemberdescriptor(getattr(kind, field))
            is_a_models, hint = hasattr(fields[field], "is_required"), _hints(kind).get(field)
            has_a_default = _has_a_default(fields[field])
            is_unnamed = is_a_models and has_a_default and not self._reads.are_anywhere(field)
            if default_shows_through or (is_unnamed and not self._reads.may_be_computed(self._workflow, kind, field)):
                if has_lost:
                    detail = f"loses a recorded field of {name}, while {field} takes its default"
                    yield Flaw("payload-lossy", detail, None, position, hint)
            elif is_unnamed or (has_a_default and not self._reads.of_a_module(field, module)):
                detail = f"is a {name} without {field}: a stored object does not get a new field's default"
                yield Flaw("payload-lossy", detail, None, position, hint)
            else:
                detail = f"is a {name} without {field}, and reading that raises AttributeError"
                met_at = self._reads.of_a_module(field, module) if has_a_default else ()
                yield Flaw("payload-schema-violation", detail, None, position, hint, met_at)
        for field in (each for each in stored if each in fields):
            value, hint = stored[field], _hints(kind).get(field)
            if not (fits(value, hint) and _meets_constraints(value, fields[field])):
                detail = f"holds a {name} whose {field} no longer fits its type"
                yield Flaw("payload-schema-violation", detail, ("type", name), position, hint)

    def _position_of(self, definition: Any) -> Position | None:
        path = getattr(sys.modules.get(definition.__module__), "__file__", None)
        try:
            file = path and self._first_party.relative(path)
            return Position(file, inspect.getsourcelines(definition)[1], definition.__qualname__) if file else None
        except (OSError, TypeError):
            return None


def _has_a_default(field: Any) -> bool:
    if isinstance(field, dataclasses.Field):
        return field.default is not dataclasses.MISSING or field.default_factory is not dataclasses.MISSING
    return hasattr(field, "is_required") and not field.is_required()


def _meets_constraints(value: Any, field: Any) -> bool:
    if not (hasattr(field, "is_required") and field.metadata and type(value) in SCALARS and value is not None):
        return True
    try:
        _adapter(field).validate_python(value)
    except Exception:
        return False
    return True


@cache
def _adapter(field: Any) -> Any:
    return sys.modules["pydantic"].TypeAdapter(typing.Annotated[(field.annotation, *field.metadata)])
