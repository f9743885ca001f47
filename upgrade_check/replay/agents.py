"""An agent framework's objects, with their parts under the words that a report uses."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from types import FunctionType
from typing import Any

from structure.frameworks import FRAMEWORKS, Form, Framework
from upgrade_check.model.wiring import NAMED
from upgrade_check.replay.first_party import FirstParty
from upgrade_check.replay.heap import Described

FORMS = {name: (each, form) for each in FRAMEWORKS for name, form in each.forms.items()}


def _form_of(value: Any) -> tuple[Framework, Form] | None:
    names = (f"{each.__module__}.{each.__qualname__}" for each in type(value).__mro__[:-1])
    return next((FORMS[name] for name in names if name in FORMS), None)


def _subject(value: Any) -> str | None:
    if not (found := _form_of(value)):
        return None
    name = vars(value).get(found[1].named_by)
    return f"{found[1].noun} {name}" if type(name) is str else found[1].noun


class AgentParts:
    def __init__(self, first_party: FirstParty, engine: str, metadata_of: Callable[[FunctionType], Any]) -> None:
        """`metadata_of` stands in for a function that only a step runs."""
        self._first_party, self._engine, self._metadata_of = first_party, engine, metadata_of
        self._tools_are_steps = cache(self._has_no_opt_out)

    def _has_no_opt_out(self, index: int) -> bool:
        framework = FRAMEWORKS[index]
        is_opted_out = re.compile(framework.opt_outs).search
        return self._engine in framework.tools_are_steps_on and not any(map(is_opted_out, self._first_party.texts()))

    def of(self, value: Any) -> list[tuple[str, Any]] | None:
        found = _form_of(value)
        return [("#class", type(value)), *self._parts(value, *found)] if found else None

    def _parts(self, value: Any, framework: Framework, form: Form) -> Iterator[tuple[str, Any]]:
        subject, held = _subject(value), vars(value)
        for name, part in held.items():
            if name == form.named_by and name not in form.repeats:
                yield f"{NAMED}{form.noun}: name", part
            elif name in form.facets:
                yield f"{NAMED}{subject}: {form.facets[name]}|{name}", part
            elif name == form.tools and type(part) in (list, dict):
                yield name, _tools(list(part.values() if type(part) is dict else part))
            elif name == form.body and self._is_step_code(part, held, framework):
                yield f"{NAMED}{subject}: description or parameters", self._metadata_of(part)
            elif name not in form.repeats:
                yield name, part

    def _is_step_code(self, function: Any, tool: dict[str, Any], framework: Framework) -> bool:
        is_opted_out = tool.get("durable") is False or (tool.get("metadata") or {}).get(self._engine) is False
        is_own = type(function) is FunctionType and self._first_party.relative(function.__code__.co_filename)
        return bool(is_own) and not is_opted_out and self._tools_are_steps(FRAMEWORKS.index(framework))


def _tools(tools: list[Any]) -> Described:
    subjects = [_subject(each) for each in tools]
    if None in subjects or len(set(subjects)) < len(tools):
        return Described("tools", tools)
    parts = {f"{NAMED}{subject}": each for subject, each in zip(subjects, tools, strict=True)}
    return Described("tools", parts | {"#order": tuple(subjects)})
