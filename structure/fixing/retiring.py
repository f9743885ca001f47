"""Takes a patch's next step in the source: its deprecation without the old branch, or no call at all."""

from typing import NamedTuple, cast

import libcst as cst

from structure.engines.table import EngineTable
from structure.fixing import trees
from structure.fixing.folding import Folding
from structure.fixing.sources import ByHand, Edits, Source, edited, with_import
from structure.program import Program


class Site(NamedTuple):
    file: str
    line: int
    patch: str | None
    deprecates: bool


def _sites(program: Program, table: EngineTable) -> set[Site]:
    return {
        Site(body.file, each.line, each.key and each.key.removeprefix(table.patch_prefix), each.deprecates)
        for workflow in program.manifest.workflows
        for body, each in workflow.sites
        if each.kind == "patch" and workflow.engine == table.name
    }


@trees.stable_lines()
def retired(program: Program, table: EngineTable, patch: str, *, deletes: bool) -> tuple[Program, Edits]:
    """Gives the build after the step, and the files that differ in it."""
    source, sites, modules = Source(program), _sites(program, table), {}
    own = [each for each in sites if (each.patch, each.deprecates) == (patch, deletes)]
    for file in sorted({each.file for each in own}):
        calls = [call for each in own if each.file == file for call in _calls_at(each, source, table, sites)]
        engine, needed = source.engine_name(file, table)
        instead = {} if deletes else {each: _deprecation(each, table, engine) for each in calls}
        module = source.module(file).visit(folding := Folding(calls, instead))
        for call in folding.unplaced:
            line = source.places(file)[call].start.line
            raise ByHand(f"its statement at {file}:{line} does not always ask for it first")
        modules[file] = with_import(module, None if deletes else needed)
    edits = source.encoded(modules)
    result = edited(program, edits)
    if {each.deprecates for each in _sites(result, table) if each.patch == patch} != (set() if deletes else {True}):
        raise ByHand("a call of it may ask for other patches too")
    return result, edits


def _calls_at(site: Site, source: Source, table: EngineTable, sites: set[Site]) -> list[cst.Call]:
    """Where a line asks for several patches, only a literal tells which call is for this one."""
    places, verbs = source.places(site.file), {name for name, form in table.commands.items() if form.kind == "patch"}
    calls = (each for each in trees.calls_in(source.module(site.file)) if places[each].start.line == site.line)
    is_alone = sum(each[:2] == site[:2] for each in sites) == 1
    return [
        each
        for each in calls
        if trees.dotted(each.func)[-1] in verbs and (is_alone or trees.is_given(each, site.patch))
    ]


def _deprecation(call: cst.Call, table: EngineTable, engine: str) -> cst.BaseExpression:
    is_async = table.commands[trees.dotted(call.func)[-1]].is_awaited
    spelled = cst.parse_expression(table.patch_spelling(deprecates=True, is_async=is_async, owner=engine) + "()")
    [made] = trees.calls_in(spelled)
    return cast(cst.BaseExpression, spelled.deep_replace(made, call.with_changes(func=made.func, lpar=(), rpar=())))
