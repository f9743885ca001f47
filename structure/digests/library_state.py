"""The shapes of the statements that set the state of the libraries which a workflow uses."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache
from typing import TYPE_CHECKING

from structure.digests.normal_form import Shape
from structure.digests.normaliser import Shaper
from structure.names.scopes import Function, Local, Value
from structure.syntax.nodes import Node
from structure.writes.library_state import ALWAYS_READ, library_of

if TYPE_CHECKING:
    from structure.digests.definitions import Shapes


class LibrarySettings:
    def __init__(self, shapes: Shapes) -> None:
        self._shapes, self._registry = shapes, shapes.registry
        self._setting = cache(self._shape_of_setting)

    def read_by(self, readers: Collection[Shape]) -> list[Shape]:
        externals = {name for shape in readers for name in shape.externals}
        variables = {None, "TZ", *(text for shape in readers for text in shape.strings)}
        reads_any = any(name.startswith("pydantic_settings") for name in externals)
        settings = (
            self._setting(library, path, variable)
            for library in sorted({*ALWAYS_READ, *map(library_of, externals)})
            for path, variable in self._shapes.ambient.setting(library, lambda each: reads_any or each in variables)
        )
        return [each for each in settings if each.tokens]

    def _shape_of_setting(self, library: str, path: str, variable: str | None) -> Shape:
        shaper, sites = Shaper(self._shapes), self._shapes.ambient.writes(library, path)[variable]
        for statement, scope in self._shapes.writes.leading_to(site for site in sites if not site.scope.parent):
            self._shapes.add_statement(shaper, statement, scope)
        for site in sites:
            if isinstance(site.scope, Function) and not self._registry.registration(site.scope):
                sketch = self._sketch(site.part, site.scope)
                shaper.token(sketch.digest)
                # Following its calls as well would reach most of an application.
                shaper.shape.uses += [
                    use for use in sketch.uses if isinstance(use.target, Value | Function) and not use.call
                ]
        return shaper.shape

    def _sketch(self, write: Node, function: Function) -> Shape:
        """A write in a function, whether any file names that function at import, and the calls that feed it."""
        shaper = Shaper(self._shapes)
        self._shapes.add_statement(shaper, write, function)
        shaper.token(bool(self._registry.tree.mentioning(function.name, "at_import")))
        parameters = {
            Local(function, each["name"]) for each in function.parameters if each["name"] != function.receiver
        }
        for site in self._shapes.writes.callers(function) if parameters & shaper.shape.variables.keys() else []:
            self._shapes.add_statement(shaper, site.part, site.scope)
        return shaper.shape
