"""The normal forms of the statements that set the state of the libraries which a workflow uses."""

from collections.abc import Collection
from functools import cache

from structure.digests.definitions import Definitions
from structure.digests.normal_form import NormalForm
from structure.digests.normaliser import Normaliser
from structure.names.scopes import Function, Local, Value
from structure.syntax.node_types import Node
from structure.writes.library_state import ALWAYS_READ, LibraryWrites, library_of


class LibrarySettings:
    def __init__(self, definitions: Definitions) -> None:
        self._definitions, self._registry = definitions, definitions.registry
        self._names = self._registry.names
        self.writes = LibraryWrites(definitions.registry)
        self._setting = cache(self._form_of_setting)

    def read_by(self, readers: Collection[NormalForm]) -> list[NormalForm]:
        externals = {name for normal in readers for name in normal.externals}
        variables = {None, "TZ", *(text for normal in readers for text in normal.strings)}
        reads_any = any(name.startswith("pydantic_settings") for name in externals)
        settings = (
            self._setting(library, path, variable)
            for library in sorted({*ALWAYS_READ, *map(library_of, externals)})
            for path, variable in self.writes.setting(library, lambda each: reads_any or each in variables)
        )
        return [each for each in settings if each.tokens]

    def _form_of_setting(self, library: str, path: str, variable: str | None) -> NormalForm:
        normaliser, sites = (
            Normaliser(self._definitions),
            self.writes.writes(library, path)[variable],
        )
        for statement, scope in self._definitions.writes.leading_to(site for site in sites if not site.scope.parent):
            self._definitions.add_statement(normaliser, statement, scope)
        for site in sites:
            if isinstance(site.scope, Function) and not self._registry.registration(site.scope):
                sketch = self._sketch(site.part, site.scope)
                normaliser.token(sketch.digest)
                # Following its calls as well would reach most of an application.
                normaliser.normal.uses += [
                    use for use in sketch.uses if isinstance(use.target, Value | Function) and not use.call
                ]
        return normaliser.normal

    def _sketch(self, write: Node, function: Function) -> NormalForm:
        """A write in a function, whether any file names that function at import, and the calls that feed it."""
        normaliser = Normaliser(self._definitions)
        self._definitions.add_statement(normaliser, write, function)
        normaliser.token(bool(self._names.index.mentioning(function.name, "at_import")))
        parameters = {
            Local(function, each["parameter"]) for each in function.parameters if each["parameter"] != function.receiver
        }
        for site in (
            self._definitions.writes.callers(function) if parameters & normaliser.normal.variables.keys() else []
        ):
            self._definitions.add_statement(normaliser, site.part, site.scope)
        return normaliser.normal
