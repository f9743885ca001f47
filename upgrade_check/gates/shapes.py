"""Learns the shape of recorded payloads, and compares later recordings with it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, PositiveInt

from structure.common.errors import InputError
from structure.common.files import Strict
from structure.common.hashing import digest
from upgrade_check.bundles.store import Bundle
from upgrade_check.changes.conclusion import conclude
from upgrade_check.engines import ENGINES
from upgrade_check.model.payload import OPAQUE, Instance
from upgrade_check.model.report import Cause, Report

MAX_DEPTH = 40
TYPE_NAMES = {
    type(None): "null",
    bool: "boolean",
    int: "number",
    float: "number",
    str: "string",
    bytes: "bytes",
    list: "list",
    tuple: "list",
    dict: "object",
}
_FIELD_NAME = re.compile(r"[A-Za-z_]{1,40}(\d{1,3}[A-Za-z_]{0,20})?")
ITEM, ENTRY = "[]", ".*"


class ShapeSettings(Strict):
    """Fields are named by the end of their path, such as `status` or `items[].sku`."""

    enum_fields: list[str] = []
    volatile_fields: list[str] = []
    map_fields: list[str] = []
    min_samples: PositiveInt = 3


class Shape(BaseModel):
    types: list[str]
    required: bool = True
    values: list[str] | None = None
    parts: dict[str, "Shape"] = {}  # by `.field`, `[0]`, `[]` or `.*`


class Family(BaseModel):
    workflow_name: str
    command: str
    part: str
    samples: int
    shape: Shape


class ShapeBaseline(BaseModel):
    format: Literal["upgrade-check-shapes/1"] = "upgrade-check-shapes/1"
    settings: ShapeSettings
    families: list[Family]


class Sample(NamedTuple):
    run: str
    value: Any


Key = tuple[str, str, str]


def _samples(folder: Path) -> tuple[dict[Key, list[Sample]], int]:
    bundle, families, opaque = Bundle(folder), defaultdict(list), 0
    for run in bundle.runs():
        for each in ENGINES[run.engine].history_format().recordings(run):
            if each.value is OPAQUE:
                opaque += 1
            else:
                families[run.workflow_name, each.command, each.part].append(Sample(run.id, each.value))
    if bundle.problems:
        raise InputError(f"{bundle.problems[0]}.")
    if not families:
        raise InputError(
            f"{folder} holds no readable recordings ({opaque} opaque payloads). "
            "Export unencrypted runs with --payload-policy full."
        )
    return dict(sorted(families.items())), opaque


def _is_listed(path: str, patterns: list[str]) -> bool:
    return any(
        fnmatchcase(path, "*[.$]" + each.removeprefix("$").removeprefix(".").replace("[", "[[]")) for each in patterns
    )


def _type(value: Any) -> str:
    return value.class_name if isinstance(value, Instance) else TYPE_NAMES.get(type(value), "other")


def _scalar(value: Any) -> str | None:
    inner = value.value if isinstance(value, Instance) else value
    return str(inner) if isinstance(inner, str | int) else None


def _parts(value: Any, *, is_map: bool) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Instance):
        yield from ((f".{name}", each) for name, each in value.fields.items())
    elif isinstance(value, dict):
        for name, each in value.items():
            yield ENTRY if is_map or not _FIELD_NAME.fullmatch(name) else f".{name}", each
    elif isinstance(value, list | tuple):
        for index, each in enumerate(value):
            yield f"[{index}]" if isinstance(value, tuple) and len(value) < 10 else ITEM, each


def _is_map(values: list[Any], path: str, settings: ShapeSettings) -> bool:
    """Then its keys are data, and must stay out of the baseline."""
    objects = [each for each in values if isinstance(each, dict) and each]
    keys = Counter(name for each in objects for name in each)
    rare = sum(count == 1 for count in keys.values())
    return bool(objects) and (
        _is_listed(path, settings.map_fields)
        or not all(map(_FIELD_NAME.fullmatch, keys))
        or rare * 2 >= max(len(keys), len(objects))
    )


def _learn(values: list[Any], path: str, settings: ShapeSettings, depth: int = 0) -> Shape:
    is_map, parts = _is_map(values, path, settings), defaultdict(list)
    for value in values if depth < MAX_DEPTH else ():
        for step, each in _parts(value, is_map=is_map):
            parts[step].append(each)
    holders = sum(isinstance(each, Instance | dict | list | tuple) for each in values)
    shape = Shape(types=sorted(set(map(_type, values))))
    if _is_listed(path, settings.enum_fields):
        shape.values = sorted({text for each in values if (text := _scalar(each)) is not None})
    for step, members in sorted(parts.items()):
        shape.parts[step] = _learn(members, path + step, settings, depth + 1)
        shape.parts[step].required = step not in (ITEM, ENTRY) and len(members) == holders
    return shape


def freeze(folder: Path, settings: ShapeSettings) -> tuple[ShapeBaseline, str]:
    samples, opaque = _samples(folder)
    families = [
        Family(
            workflow_name=name,
            command=command,
            part=part,
            samples=len(members),
            shape=_learn([each.value for each in members], "$", settings),
        )
        for (name, command, part), members in samples.items()
        if len(members) >= settings.min_samples
    ]
    if not families:
        raise InputError(f"No family has {settings.min_samples} recordings. Export more runs, or lower --min-samples.")
    summary = (
        f"Froze {len(families)} families. Skipped {len(samples) - len(families)} with too few samples, "
        f"and {opaque} opaque payloads."
    )
    return ShapeBaseline(settings=settings, families=families), summary


def _drift(value: Any, shape: Shape, path: str, settings: ShapeSettings, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each is a kind and what to say, which never holds a value."""
    if _type(value) not in shape.types:
        if value is None:
            yield "new-null", f"{path} is null"
        else:
            yield "type-changed", f"{path} is {_type(value)}, and was {' or '.join(shape.types)}"
        return
    is_new_value = shape.values is not None and _scalar(value) not in (None, *shape.values)
    if is_new_value and not _is_listed(path, settings.volatile_fields):
        yield "new-value", f"{path} has a value outside its known set"
    parts = list(_parts(value, is_map=ENTRY in shape.parts)) if depth < MAX_DEPTH else []
    for step, each in parts:
        if step in shape.parts:
            yield from _drift(each, shape.parts[step], path + step, settings, depth + 1)
        elif shape.parts or isinstance(value, Instance | tuple):  # what was always empty may be a list or a map
            yield "field-added", f"{path}{step} is new"
    if isinstance(value, Instance | dict | tuple):
        present = {step for step, _ in parts}
        for step, part in shape.parts.items():
            if part.required and step not in present:
                yield "field-removed", f"{path}{step} is gone"


def check(folder: Path, baseline: ShapeBaseline, volatile_fields: list[str]) -> Report:
    samples, opaque = _samples(folder)
    settings = baseline.settings.model_copy(
        update={"volatile_fields": [*baseline.settings.volatile_fields, *volatile_fields]}
    )
    compared = [
        (each, members)
        for each in baseline.families
        if (members := samples.get((each.workflow_name, each.command, each.part)))
    ]
    causes = []
    for family, members in compared:
        found: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for sample in members:
            for each in _drift(sample.value, family.shape, "$", settings):
                found[each][sample.run] = None
        for (kind, what), runs in sorted(found.items()):
            detail = f"in the {family.part} of {family.command or 'the workflow'}, {what}"
            causes.append(
                Cause(
                    id=digest(family.workflow_name, detail)[:6],
                    kind=kind,
                    verdict="review",
                    runs=len(runs),
                    workflow_name=family.workflow_name,
                    detail=detail,
                    examples=list(runs)[:3],
                )
            )
    note = (
        f"Compared {len(compared)} families. "
        f"Skipped {len(samples) - len(compared)} that the baseline has too few samples of, "
        f"{len(baseline.families) - len(compared)} with no recording now, and {opaque} opaque payloads."
    )
    incomplete = [] if compared else ["No recording is of a family in the baseline. Check the folder, or freeze again"]
    exit_code = 2 if incomplete else int(bool(causes))
    report = Report(gate="shapes", runs=[], causes=causes, notes=[note], incomplete=incomplete, exit_code=exit_code)
    return conclude(report)
