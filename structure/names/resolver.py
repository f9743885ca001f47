"""What a name or attribute chain means, across files."""

import builtins
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from posixpath import dirname, join

from structure.common.budget import Budget
from structure.common.errors import Unparsable
from structure.common.graphs import reachable
from structure.common.hashing import digest
from structure.names.scopes import Binding, Class, External, Function, Local, Meaning, Package, Scope, Value
from structure.source import cache as disk
from structure.source.index import Index
from structure.source.modules import Modules
from structure.source.tree import Tree
from structure.syntax.node_types import Node
from structure.syntax.nodes import is_reference, last_name, walk, without_positions


class Resolver:
    def __init__(self, tree: Tree) -> None:
        self.tree, self.modules, self.index = tree, Modules(tree), Index(tree)
        self.module, self.budget = cache(self._module), Budget()
        self._members: dict[tuple[Scope, str], Meaning] = {}
        self._names: dict[tuple[Scope, str], Meaning] = {}
        self.subclasses, self.code_digest = cache(self._subclasses), cache(self._code_digest)
        self.imports, self.calls_by_name = cache(self._imported_files), cache(self._calls_by_name)
        self._is_imported_in_time = cache(Function.is_imported_before_each_use)
        self._meanings: dict[tuple[int, Scope], tuple[list[Meaning], Node]] = {}  # the node keeps its id
        self._lineages: dict[Class, list[Class | External]] = {}

    def _module(self, path: str) -> Scope:
        """A file that does not parse is empty here. Importing from it is the error."""
        self.budget.allow_for(self.tree.text(path))
        return Scope(self.tree.syntax(path), None, path, self.modules.module_name(path))

    def _code_digest(self, path: str) -> str:
        name = self.modules.module_name(path)
        key = f"code-{digest(name, self.tree.digest(path))}"
        return disk.kept(key, lambda: digest(name, without_positions(self.tree.syntax(path))))

    def modules_at(self, paths: list[str]) -> list[Scope]:
        return [self.module(path) for path in paths]

    def scopes_in(self, paths: list[str]) -> list[Scope]:
        """The modules, and every class and function in them."""
        return [each for module in self.modules_at(paths) for each in (module, *module.descendants())]

    def calls_in(self, paths: list[str]) -> list[tuple[Node, Scope]]:
        return [(call, scope) for scope in self.scopes_in(paths) for call in scope.calls]

    def _calls_by_name(self, path: str) -> dict[str, list[tuple[Node, Scope]]]:
        found = defaultdict(list)
        for call, scope in self.calls_in([path]):
            found[last_name(call["func"])].append((call, scope))
        return found

    def parsed(self, path: str) -> Scope:
        module = self.module(path)
        if module.node["kind"] == "Unparsable":
            raise Unparsable(
                f"{path}:{module.line} does not parse, and a workflow may reach it. Correct its syntax, "
                "upgrade libcst if the syntax is new, or list it "
                "under `exclude` in [tool.harvest-verify] if no workflow does."
            )
        return module

    def meaning(self, node: Node, scope: Scope) -> Meaning:
        self.budget.spend()  # every search through definitions comes by here
        if node["kind"] in ("Name", "Store"):
            return self.name(node["id"], scope)
        if node["kind"] == "Attribute":
            return self.attribute(self.meaning(node["value"], scope), node["attr"])
        return scope.inner.get(id(node))

    def name(self, name: str, scope: Scope) -> Meaning:
        if not (found := self._names.get((scope, name))):
            self._names[scope, name] = found = self._look_up(name, scope)
        return found

    def _look_up(self, name: str, scope: Scope) -> Meaning:
        owner = scope.owner_of(name)
        if isinstance(owner, Function):
            bindings = owner.bindings[name]
            imports = {self.imported(each.node, owner) if each.node["kind"] == "Import" else None for each in bindings}
            is_one = len(imports) == 1 and None not in imports and self._is_imported_in_time(owner, name)
            return imports.pop() if is_one else Local(owner, name)
        found = self.member(owner, name) or self.member(scope.module, name)
        return found or (External(f"builtins.{name}") if hasattr(builtins, name) else None)

    def attribute(self, base: Meaning, name: str) -> Meaning:
        if isinstance(base, External):
            return External(f"{base.name}.{name}")
        if isinstance(base, Class):
            return next(filter(None, (self.member(each, name) for each in self.ancestors(base))), None)
        if not isinstance(base, Package):
            return None
        for module in self.modules_of(base):
            if found := self.member(module, name):
                return found
        return self._submodule(base, name) or self._made_on_demand(base, name)

    def _made_on_demand(self, package: Package, name: str) -> Meaning:
        """By the module's `__getattr__`."""
        for module in self.modules_of(package):
            if makers := module.bindings.get("__getattr__"):
                return self._members.setdefault((module, f"{name}?"), Value(module, name, makers))
        return None

    def _by_star(self, package: Package, name: str) -> Meaning:
        lists = [each.node for module in self.modules_of(package) for each in module.bindings.get("__all__", [])]
        if any(node.get("text") == name for node in walk(lists)):
            return self.attribute(package, name)
        found = None if name.startswith("_") else self.attribute(package, name)
        return None if found is self._made_on_demand(package, name) else found

    def modules_of(self, package: Package) -> list[Scope]:
        return [self.parsed(file) for place in package.places if (file := self.modules.file_at(place))][:1]

    def _submodule(self, package: Package, name: str) -> Package | None:
        places = tuple(join(place, name) for place in package.places if self.modules.exists(join(place, name)))
        return Package(places, f"{package.name}.{name}") if places else None

    def member(self, scope: Scope, name: str) -> Meaning:
        """A name that a module or class binds."""
        key = scope, name
        if key not in self._members:
            self._members[key] = None  # an import cycle finds nothing, and goes on to the submodule
            self._members[key] = self._member(scope, name)
        return self._members[key]

    def _member(self, scope: Scope, name: str) -> Meaning:
        bindings = [each for each in scope.bindings.get(name, []) if not self._is_declaration(each, scope)]
        starred = [
            found
            for star in scope.bindings.get("*", [])
            if star.node["line"] > max((each.statement["line"] for each in bindings), default=0)
            and isinstance(source := self.imported(star.node, scope), Package)
            and (found := self._by_star(source, name))
        ]
        if starred and not bindings:
            return starred[-1]
        if not bindings:
            return self._from_external_star(scope, name)
        if not scope.parent and not starred and self._is_declared_global(name, scope):
            return Value(scope, name, bindings)  # a function binds it again, so it is no alias of anything
        if starred:
            bindings += [
                Binding(node := star.node | {"member": name, "binds": name}, node) for star in scope.bindings["*"]
            ]
        elif all(each.node["kind"] == "Import" for each in bindings):
            targets = {self.imported(each.node, scope) for each in bindings}
            if len(targets) == 1:
                return targets.pop()
        first, *others = bindings
        if not others and first.node is first.statement and id(first.node) in scope.inner:
            return scope.inner[id(first.node)]
        value = Value(scope, name, bindings)
        if (alias := value.expression) and is_reference(alias) and not isinstance(scope, Class):
            target = self.meaning(alias, scope)
            is_of_a_module = isinstance(target, Value) and not target.scope.parent
            if is_of_a_module or isinstance(target, Function | Class | Package | External):
                return target
        return value

    def _is_declared_global(self, name: str, module: Scope) -> bool:
        return self.tree.holds(module.file, "global ") and name in module.declared_global

    def _is_declaration(self, binding: Binding, scope: Scope) -> bool:
        definition = scope.inner.get(id(binding.node))
        is_overload = isinstance(definition, Function) and "overload" in definition.decorator_names
        return is_overload or (binding.node["kind"] == "AnnAssign" and "value" not in binding.node)

    def _from_external_star(self, scope: Scope, name: str) -> External | None:
        sources = [self.imported(star.node, scope) for star in scope.bindings.get("*", [])]
        outside = [each.name for each in sources if isinstance(each, External)]
        return External(f"{outside[-1]}.{name}") if outside and not hasattr(builtins, name) else None

    def imported(self, node: Node, scope: Scope) -> Meaning:
        package = self.package(node["module"], scope.file)
        if "member" not in node:
            return package
        found = self.attribute(package, node["member"])
        is_guess = isinstance(package, Package) and not node["module"].startswith(".") and not self._is_rooted(package)
        return found or (External(f"{node['module']}.{node['member']}") if is_guess else None)

    def is_only_for_typing(self, node: Node, scope: Scope) -> bool:
        """Whether a name, a module's attribute or an imported member is missing when the code runs."""
        if node["kind"] == "Name":
            return self._binds_only_for_typing(scope.owner_of(node["id"]), node["id"])
        if node["kind"] == "Attribute":
            owner, name = self.meaning(node["value"], scope), node["attr"]
            if self.is_only_for_typing(node["value"], scope):
                return True
        elif "member" in node:
            owner, name = self.package(node["module"], scope.file), node["member"]
        else:
            return False
        modules = self.modules_of(owner) if isinstance(owner, Package) else []
        return any(self._binds_only_for_typing(each, name) and "__getattr__" not in each.bindings for each in modules)

    def _binds_only_for_typing(self, scope: Scope, name: str) -> bool:
        return self.tree.holds(scope.file, "TYPE_CHECKING") and name in scope.only_for_typing

    def _is_rooted(self, package: Package) -> bool:
        return any(module.qualname == package.name for module in self.modules_of(package))

    def package(self, name: str, importer: str) -> Package | External:
        parts = [part for part in name.split(".") if part]
        if dots := len(name) - len(name.lstrip(".")):
            place = importer
            for _ in range(dots):
                place = dirname(place)
            starts = [place]
        else:
            starts = self.modules.top_level(parts.pop(0), importer)
        places = tuple(place for start in starts if self.modules.exists(place := join(start, *parts)) or not parts)
        if places and self.modules.file_at(places[0]):
            places = places[:1]  # only a namespace package has several parts
        return Package(places, name) if places else External(name)

    def _imported_files(self, path: str) -> set[str]:
        """The first-party files that a file imports."""
        places: list[str] = []
        for node in (each for each in walk(self.module(path).node) if each["kind"] == "Import"):
            package = self.package(node.get("path") or node["module"], path)
            if isinstance(package, Package):
                submodule = self._submodule(package, node.get("member", ""))
                places += package.places + (submodule.places if submodule else ())
        return set(filter(None, map(self.modules.file_at, places)))

    def with_imports(self, paths: list[str]) -> list[str]:
        """The files, and every first-party file that they import, directly or not."""
        return sorted(reachable(paths, self.imports))

    def meanings_in(self, expression: Node, scope: Scope) -> list[Meaning]:
        """Of each name and attribute in it."""
        if (key := (id(expression), scope)) not in self._meanings:
            found = [self.meaning(each, scope) for each in walk(expression) if is_reference(each)]
            self._meanings[key] = found, expression
        return self._meanings[key][0]

    def with_local_sources(self, node: Node, scope: Scope) -> list[tuple[Node, Scope]]:
        """An expression, and those assigned to the locals that it reads."""
        found, seen = [(node, scope)], set()
        for expression, where in found:
            for local in self.meanings_in(expression, where):
                if isinstance(local, Local) and local not in seen:
                    seen.add(local)
                    sources = filter(None, (binding.source(local.name) for binding in local.bindings))
                    found += [(source, local.function) for source in sources]
        return found

    def bases(self, of: Class) -> Iterator[Meaning]:
        for each in of.node.get("bases", []):
            base = each["value"]
            found = self.meaning(base["value"] if base["kind"] == "Subscript" else base, of.parent)
            if isinstance(found, Local):
                found = found.function.inner.get(id(found.bindings[0].node))
            yield found

    def lineage(self, of: Class) -> list[Class | External]:
        """The method resolution order. Keeping each class's last place agrees with Python on diamonds."""
        if of not in self._lineages:
            self._lineages[of] = [of]
            order: list[Class | External] = [of]
            for base in self.bases(of):
                if isinstance(base, Class):
                    order += self.lineage(base)
                else:
                    order.append(base if isinstance(base, External) else External("unknown.Base"))
            self._lineages[of] = list(dict.fromkeys(reversed(order)))[::-1]
        return self._lineages[of]

    def ancestors(self, of: Class) -> list[Class]:
        return [each for each in self.lineage(of) if isinstance(each, Class)]

    def outside_bases(self, of: Class) -> list[str]:
        return [each.name for each in self.lineage(of) if isinstance(each, External)]

    def is_an_enum(self, of: Class) -> bool:
        return any(each.startswith("enum.") for each in self.outside_bases(of))

    def methods_of(self, of: Class) -> list[Function]:
        """Its own and all that it inherits, even those that it overrides, nearest first."""
        return [each for owner in self.ancestors(of) for each in owner.methods]

    def classes_in(self, paths: list[str]) -> Iterator[Class]:
        return (each for each in self.scopes_in(paths) if isinstance(each, Class))

    def _subclasses(self, of: Class | External) -> list[Class]:
        return [each for each in reachable(self._direct_subclasses(of), self._direct_subclasses) if each is not of]

    def _direct_subclasses(self, of: Class | External) -> list[Class]:
        names = self.index.names_for(of.name.rpartition(".")[2])
        paths = [path for name in names for path in self.index.mentioning(name, "bases")]
        return [each for each in self.classes_in(paths) if of in self.bases(each)]
