"""Brings back what old branches need, and the candidate has deleted: imports, definitions and a worker's listings."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from posixpath import join

import libcst as cst

from structure.fixing import trees
from structure.fixing.sources import ByHand, Source
from structure.fixing.trees import Statements
from structure.names.classes import PLAIN_DECORATORS
from structure.names.scopes import Class, Function, Meaning, Package
from structure.program import Program

Display = cst.List | cst.Tuple
Names = tuple[str, ...]


def _meaning(program: Program, file: str, path: Sequence[str]) -> Meaning:
    if file not in program.tree.paths:
        return None
    found = program.names.name(path[0], program.names.module(file))
    for name in path[1:]:
        found = program.names.attribute(found, name)
    return found


def _body(module: cst.Module, owner: Names) -> Statements:
    found = trees.definition(module, owner) if owner else None
    return trees.statements(found.body if found else module) if found or not owner else []


def _import_of(statement: cst.BaseStatement, name: str) -> tuple[cst.BaseStatement, str, str] | None:
    """If it imports the name: the statement with no other import, the module, and the member."""
    if isinstance(statement, cst.With | cst.If):
        inner = next(filter(None, (_import_of(each, name) for each in trees.statements(statement.body))), None)
        if inner and not getattr(statement, "orelse", None):
            return statement.with_changes(body=cst.IndentedBlock([inner[0]]), leading_lines=()), inner[1], inner[2]
    for each in statement.body if isinstance(statement, cst.SimpleStatementLine) else ():
        if isinstance(each, cst.Import | cst.ImportFrom) and not isinstance(each.names, cst.ImportStar):
            for alias in (one for one in each.names if trees.name_bound_by(one) == name):
                spelled = alias.evaluated_name + f" as {name}" * bool(alias.asname)
                if isinstance(each, cst.Import):
                    return cst.parse_statement(f"import {spelled}"), alias.evaluated_name if alias.asname else name, ""
                module = trees.module_named_by(each)
                return cst.parse_statement(f"from {module} import {spelled}"), module, alias.evaluated_name
    return None


def _read_at_import(statement: cst.CSTNode) -> set[str]:
    if isinstance(statement, cst.FunctionDef):
        return trees.names_in(statement.with_changes(body=cst.IndentedBlock([]))) - trees.bound_in(statement.params)
    if isinstance(statement, cst.ClassDef):
        header = trees.names_in(*statement.decorators, *statement.bases, *statement.keywords)
        return header.union(*map(_read_at_import, trees.statements(statement.body)))
    return trees.names_in(statement)


def _takes_old_calls(old: Function, new: Function) -> bool:
    added, named = new.parameters[len(old.parameters) :], {each["parameter"] for each in new.parameters}
    if any(each.get("star") == "*" for each in new.parameters):
        return True
    are_optional = all("default" in each or each.get("star") == "**" for each in added)
    return are_optional and all(each["parameter"] in named for each in old.parameters)


def _listings(node: cst.CSTNode, words: Collection[str], holder: Names = ()) -> Iterator[tuple[Names, Display]]:
    """The displays under a keyword, variable or function that has one of the words in its name, with those names."""
    match node:
        case cst.FunctionDef(name=name) | cst.ClassDef(name=name) | cst.Arg(keyword=cst.Name() as name):
            holder = (*holder, name.value)
        case cst.Assign(targets=[cst.AssignTarget(target), *_]) | cst.AnnAssign(target) | cst.AugAssign(target):
            holder = (*holder, trees.dotted(target)[-1])
        case cst.List() | cst.Tuple() if holder and any(each in holder[-1].lower() for each in words):
            yield holder, node
    for each in trees.parts(node):
        yield from _listings(each, words, holder)


def _with_element(display: Display, value: cst.BaseExpression) -> Display:
    """It goes first, so that no comment comes to stand beside another element."""
    opening = display.lbracket if isinstance(display, cst.List) else next(iter(display.lpar), None)
    gap = opening.whitespace_after if opening else None
    if isinstance(gap, cst.ParenthesizedWhitespace):
        gap = cst.ParenthesizedWhitespace(indent=gap.indent, last_line=gap.last_line)
    else:
        gap = cst.SimpleWhitespace(" ")
    element = cst.Element(value, cst.Comma(whitespace_after=gap)) if display.elements else cst.Element(value)
    return display.with_changes(elements=[element, *display.elements])


class Restoring:
    def __init__(self, before: Source, after: Source, modules: dict[str, cst.Module]) -> None:
        """It adds to `modules`, which has the candidate's edited files."""
        self._before, self._after, self._modules = before, after, modules
        self._seen: set[tuple[str, Names, Names]] = set()

    def _module(self, file: str) -> cst.Module:
        if file not in self._modules and file not in self._after.program.tree.paths:
            old = self._before.module(file)
            return old.with_changes(body=old.body[: _opening(old.body)], header=(), footer=())
        return self._modules.get(file) or self._after.module(file)

    def for_code(self, file: str, code: Sequence[cst.CSTNode], owner: Names, own: Collection[str] = ()) -> None:
        """`owner` is the path of the code's class, and `own` has its locals."""
        functions = (each for each in trees.walk(*code) if isinstance(each, cst.FunctionDef))
        own = set(own).union(*map(trees.locals_of, functions))
        for first, *rest in map(trees.dotted, trees.mentions(*code)):
            if first in ("self", "cls") and owner and rest:
                self.definition(file, (*owner, rest[0]))
            elif first and first not in own:
                self.definition(file, (first, *rest))

    def definition(self, file: str, path: Names, owner: Names = ()) -> None:
        """Restores the first name of the path, and follows the rest through classes and first-party modules."""
        name, whole = path[0], (*owner, path[0])
        binders = [each for each in _body(self._before.module(file), owner) if name in trees.bound_in(each)]
        if not binders or (file, owner, path) in self._seen:
            return
        self._seen.add((file, owner, path))
        was, now = (_meaning(each.program, file, whole) for each in (self._before, self._after))
        is_there = now or name in trees.bound_in(*_body(self._module(file), owner))
        if isinstance(was, Function) and isinstance(now, Function) and not _takes_old_calls(was, now):
            raise ByHand(f"the old branch calls {name}, which now takes other parameters")
        if imported := _import_of(binders[-1], name):
            if not (now and _origin(now) != _origin(was)):
                self._from_module(file, imported[1], (*filter(None, imported[2:]), *path[1:]))
            if not is_there:
                self._insert(file, owner, binders[-1], imported[0], name)
        elif not is_there:
            self._require_it_to_be_plain(file, whole, binders)
            self._require_its_name_to_be_free(was)
            self._insert(file, owner, binders[-1], binders[-1], name)
        elif path[1:] and isinstance(binders[-1], cst.ClassDef):
            self.definition(file, path[1:], whole)

    def _from_module(self, importer: str, module: str, path: Names) -> None:
        names = self._before.program.names
        if not isinstance(package := names.package(module, importer), Package):
            if not set(path[:1]).isdisjoint(self._before.renamed.values()):
                raise ByHand(f"{importer} imports something else under the name of a function that changed")
            return
        place = package.places[0]
        while path and names.modules.exists(join(place, path[0])):
            if file := names.modules.file_at(place):
                self.definition(file, path)
            place, path = join(place, path[0]), path[1:]
        if path and (file := names.modules.file_at(place)):
            self.definition(file, path)

    def _require_it_to_be_plain(self, file: str, path: Names, binders: Statements) -> None:
        """Bringing it back must not change what the candidate does, as a schedule, a route or a field would."""
        found = binders[-1]
        decorators = found.decorators if isinstance(found, cst.FunctionDef | cst.ClassDef) else ()
        named = (each.decorator.func if isinstance(each.decorator, cst.Call) else each.decorator for each in decorators)
        others = [each for each in named if trees.dotted(each)[-1] not in {*PLAIN_DECORATORS, "dataclass"}]
        is_registered = self._before.program.discovery.registry.role(_meaning(self._before.program, file, path))
        is_a_field = path[1:] and not isinstance(found, cst.FunctionDef | cst.ClassDef)
        if binders[1:] or is_a_field or len(others) > (is_registered in ("step", "workflow")):
            raise ByHand(f"the old branch needs {'.'.join(path)} of {file}, and bringing that back may change more")

    def _require_its_name_to_be_free(self, meaning: Meaning) -> None:
        """A step that was only moved or renamed would be registered twice."""
        before, after = self._before.program, self._after.program
        if isinstance(meaning, Function | Class) and (name := before.discovery.registry.recorded_name(meaning)):
            near = after.names.scopes_in(after.tree.containing(name, meaning.name))
            for each in (*near, *after.discovery.named_steps, *after.discovery.workflows):
                is_a_namesake = (
                    isinstance(each, Function | Class) and after.discovery.registry.recorded_name(each) == name
                )
                if is_a_namesake and not _meaning(before, each.file, trees.path_of(each.qualname)):
                    raise ByHand(f"the old branch needs {name}, which is now {each.qualname} of {each.file}")

    def _insert(
        self, file: str, owner: Names, place: cst.BaseStatement, statement: cst.BaseStatement, name: str
    ) -> None:
        """It goes after the neighbour that it had, as far as the order of definitions allows."""
        self._seen.add((file, owner, (name,)))
        own_path = (*owner, name) if isinstance(statement, cst.ClassDef) else owner
        self.for_code(file, [statement], own_path, [name])
        module, old = self._module(file), list(_body(self._before.module(file), owner))
        body = _body(module, owner)
        if name in trees.bound_in(*body):
            return

        def after(names: set[str]) -> int:
            return max((index + 1 for index, each in enumerate(body) if names & trees.bound_in(each)), default=0)

        is_an_import = _import_of(statement, name) is not None
        earlier = reversed(old[: old.index(place) + is_an_import])
        neighbour = next(filter(None, (after(trees.bound_in(each)) for each in earlier)), 0)
        first = max(after(_read_at_import(statement)), _opening(body))
        last = next((index for index, each in enumerate(body) if name in _read_at_import(each)), len(body))
        if first > last:
            raise ByHand(f"there is no place in {file} to bring {name} back to")
        index = max(first, min(neighbour, last))
        body = [*body[:index], trees.without_comments_in(module.code, statement), *body[index:]]
        if holder := trees.definition(module, owner) if owner else None:
            self._replace(file, holder.body, trees.holding(holder.body, body))
        else:
            self._modules[file] = module.with_changes(body=body)

    def _replace(self, file: str, old: cst.CSTNode, new: cst.CSTNode) -> None:
        self._modules[file] = cst.ensure_type(self._module(file).deep_replace(old, new), cst.Module)

    def listings(self, file: str, names: Collection[str], words: Collection[str]) -> None:
        """Puts steps and workflows back into a worker's lists. A list is known by its holders' names, and its order."""
        seen = Counter[Names]()
        for holder, old in _listings(self._before.module(file), words):
            seen[holder] += 1
            for value in (each.value for each in reversed(old.elements) if trees.dotted(each.value)[-1] in names):
                same = [each for name, each in _listings(self._module(file), words) if name == holder]
                for new in same[seen[holder] - 1 : seen[holder]]:
                    if trees.dotted(value)[-1] not in (trees.dotted(each.value)[-1] for each in new.elements):
                        self._require_the_locals(file, holder, value)
                        self._replace(file, new, _with_element(new, value))
                        self.for_code(file, [value], ())

    def _require_the_locals(self, file: str, holder: Names, value: cst.BaseExpression) -> None:
        old, new = (trees.definition(each.module(file), holder[:1]) for each in (self._before, self._after))
        if isinstance(old, cst.FunctionDef) and isinstance(new, cst.FunctionDef):
            for name in trees.names_in(value) & (trees.locals_of(old) - trees.locals_of(new)):
                raise ByHand(f"the worker in {file} no longer has {name}, which the old branch needs it to list")


def _origin(meaning: Meaning) -> object:
    return meaning.file if isinstance(meaning, Function | Class) else None


def _opening(body: Statements) -> int:
    """Counts the docstring and the imports from `__future__`."""
    imports = (each for each in trees.walk(*body, stops=trees.SCOPES) if isinstance(each, cst.ImportFrom))
    return trees.preamble(body) + sum(trees.module_named_by(each) == "__future__" for each in imports)
