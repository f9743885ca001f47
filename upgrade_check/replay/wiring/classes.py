"""A class in the wiring: each member lies behind the gates that code which could use it would open."""

import collections.abc
import dataclasses
import enum
import numbers
import os
import sys
from abc import ABCMeta
from collections import defaultdict
from functools import cached_property
from types import FunctionType
from typing import Any

from structure import effects
from structure.effects import package_of
from structure.effects.libraries import PASSIVE_BASES, WITHOUT_SETTINGS
from upgrade_check.model.wiring import (
    ANY_MEMBER,
    ANY_METHOD,
    CALLED,
    FILES,
    FORMATTING,
    HANDED,
)
from upgrade_check.replay import library_state
from upgrade_check.replay.gates import Gate
from upgrade_check.replay.mentions import (
    with_its_start,
)
from upgrade_check.replay.wiring.gated import GatedHeap, Looked, giving

# What a class holds that is read with no name in the application's code.
IMPLICIT = ("__pydantic_fields__", "model_config", "model_post_init", "_missing_", "settings_customise_sources")


class ClassWalk(GatedHeap):
    def _class(self, kind: type) -> Looked:
        own = [each for each in kind.__mro__ if self._first_party.file_of(each)]
        if not own or own[0] is not kind:
            return self._library_class(kind)
        bases = [each for each in kind.__mro__ if each not in own]
        packages = {package_of(each.__module__) for each in bases}
        calls_anything = any(each not in PASSIVE_BASES and not self._started.is_engines(each) for each in packages)
        hooks, is_the_workflow = _pydantic_hooks(kind), kind in self._workflow_classes
        edges: list[tuple[str, Any]] = [("!bases", tuple(bases)), *self._metadata(kind)]
        seen: dict[str, int] = defaultdict(int)
        for name, member in ((name, each) for owner in own for name, each in vars(owner).items()):
            is_a_member = issubclass(kind, enum.Enum) and name in kind.__members__
            member = kind.__members__[name] if is_a_member else member  # type: ignore[attr-defined]
            is_code = not is_a_member and (callable(member) or hasattr(type(member), "__get__"))
            is_hook = (
                name in IMPLICIT
                or (name in effects.OF_A_MAPPING and hasattr(kind, "__getitem__"))
                or name in hooks
                or (name.endswith("__") and type(member) in (FunctionType, staticmethod, classmethod))
            )
            if not is_hook and (
                name.endswith("__")
                or self._is_bookkeeping(name)
                or type(member).__name__.endswith("_descriptor")
                or (issubclass(kind, enum.Enum) and name.startswith("_"))
            ):
                continue
            key, seen[name] = name + "^" * seen[name], seen[name] + 1  # `super()` reaches those that are hidden
            if is_hook or calls_anything:
                edges.append((f"!{key}", member))
                continue
            if is_the_workflow and any(map(self._is_bookkeeping, getattr(member, "__dict__", ()))):
                # A query is often named after the field that it shows.
                edges.append((f".{key}", Gate(CALLED + name, giving(member), True, tuple(with_its_start(name)))))
                continue
            if is_a_member:  # any other way to it goes through them all
                edges.append((f":{key}", Gate(name, giving(member))))
                continue
            unnamed = (ANY_METHOD,) if callable(member) else (ANY_METHOD, *FORMATTING)
            edges.append((f"{'.' if is_code else ':'}{key}", Gate(name, giving(member), True, unnamed)))
            # Reading a property calls it, and hands it to no one.
            gate = ANY_METHOD if type(member) in (property, cached_property) and not is_the_workflow else HANDED + name
            handed = Gate(gate, giving(member), True, () if is_the_workflow else (ANY_METHOD,))
            edges += [(f"{HANDED}{key}", handed)] * is_code
        if issubclass(kind, enum.Enum):
            members = tuple(kind.__members__.items())
            # Its own methods may go through them all. `enum` puts some of its own into each class.
            has_hooks = any(name[0] == "!" and getattr(each, "__module__", "enum") != "enum" for name, each in edges)
            methods = [one for name, each in edges if name[0] == "." for one in (each.name, ANY_METHOD, ANY_MEMBER)]
            by_a_member = members if has_hooks else Gate("__class__", giving(members), also=("type", *methods))
            edges += [("#members", members), (":__class__", by_a_member)]
        if "pydantic_settings" in packages:
            self._grant([FILES])  # its configuration names them
            edges.append(("!environment", os.environ))
        if virtual := [*_registered_with(kind), *(each for each, one in self._standard_registrations if one is kind)]:
            edges.append(("!registered", tuple(sorted(each.__qualname__ for each in virtual))))
        edges.append((":__subclasses__", Gate("__subclasses__", lambda: _subclasses(kind))))
        return "class", (self._first_party.file_of(kind), kind.__qualname__), edges

    @cached_property
    def _standard_registrations(self) -> list[tuple[type, type]]:
        standard = (*vars(collections.abc).values(), *vars(numbers).values())
        return [(each, one) for each in standard for one in _registered_with(each)]

    def _library_class(self, kind: type) -> Looked:
        """With the tables that its methods read, and any of the application's functions that were put on it."""
        name = f"{kind.__module__}.{kind.__qualname__}"
        if self._started.is_engines(kind.__module__):
            return "library", name, ()
        owners = (each for each in kind.__mro__ if package_of(each.__module__) not in WITHOUT_SETTINGS)
        members = ((owner.__name__, *each) for owner in owners for each in vars(owner).items())
        edges = [
            (f"{owner}.{key}", each) for owner, key, each in members if self._file_of(each) or _is_a_table(key, each)
        ]
        return self._library(kind, kind.__module__, name, edges)


def _pydantic_hooks(model: Any) -> set[str]:
    """The validators, serialisers and computed fields, which no code calls by name."""
    found = vars(model).get("__pydantic_decorators__")
    return {name for each in dataclasses.fields(found) for name in getattr(found, each.name)} if found else set()


def _is_a_table(name: str, member: Any) -> bool:
    is_code = callable(member) or hasattr(type(member), "__get__")
    return library_state.is_setting(name) and not is_code and not name.startswith("_abc_")


def _subclasses(kind: type) -> tuple[type, ...]:
    """One of each name, since a sandbox that imports a module again leaves its old classes about."""
    return tuple(
        {(each.__module__, each.__qualname__): each for each in list[type](type.__subclasses__(kind))}.values()
    )


def _registered_with(abstract: object) -> list[type]:
    """Its virtual subclasses, which `isinstance` tells."""
    registry = sys.modules["_abc"]._get_dump(abstract)[0] if isinstance(abstract, ABCMeta) else ()
    return [kind for each in registry if (kind := each())]
