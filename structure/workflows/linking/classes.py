"""Classes and annotations, as far as they decide whether a stored payload still fits."""

from collections import defaultdict
from collections.abc import Callable

from structure import ir
from structure.common.hashing import digest
from structure.effects.libraries import CONSTANT_MAKERS
from structure.names.classes import has_fields
from structure.names.inference import type_arguments, unquoted
from structure.names.scopes import Class, External, Function, Scope, Value
from structure.outline import ClassInfo, Field, Outline
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, callee, decorators, last_name, walk
from structure.workflows.call_graph import CallGraph
from structure.workflows.edges import Code

MAKERS = ("__init__", "__post_init__", "model_post_init")
SHOWING = ("__repr__", "__str__", "__hash__", "__format__")
ON_SIGHT = ("__repr__", "__str__", "__format__", "__lt__", "__le__", "__gt__", "__ge__")
OF_THE_CLASS = ("__get_pydantic", "__init_subclass__", "__class_getitem__", "__pydantic", "__new__")
DECLARERS = ("Field", "field", "ib", "attrib")
ONLY_DESCRIBING = ("description", "title", "examples", "deprecated", "default", "default_factory", "factory")
WRAPPERS = ("Final", "Required", "ReadOnly")
CONFIGS = ("model_config", "Config", "__pydantic_config__")
PROPERTIES = {"property", "cached_property", "setter", "getter", "deleter"}
VALIDATORS = {"validator", "root_validator", "field_validator", "model_validator"}
VALIDATES_DEFAULTS = {"validate_default", "validate_all"}
# By its first base: the literals that an enum keeps as they are.
KINDS_OF_ENUM = {
    "enum.Enum": ("str", "int"),
    "enum.StrEnum": ("str",),
    "builtins.str": ("str",),
    "enum.IntEnum": ("int",),
}
DEEPEST = 12


class Classes:
    def __init__(
        self,
        reach: CallGraph,
        outline: Outline,
        name_of: Callable[[Scope], str],
        routine: Callable[[Function], str],
        digest_of: Callable[[Code], str],
        expression: Callable[[Node, Scope], ir.Expr],
    ) -> None:
        self._reach, self._outline, self._names = reach, outline, reach.registry.names
        self._name_of, self._routine, self._digest_of = name_of, routine, digest_of
        self._expression, self._begun = expression, set[str]()

    def add(self, of: Class) -> str:
        name = self._name_of(of)
        if name not in self._begun:
            self._begun.add(name)
            self._outline.classes[name] = self._info(of)
        return name

    def info(self, of: Class) -> ClassInfo:
        return self._outline.classes.get(self.add(of)) or self._info(of)

    def digest_with_code(self, of: Class) -> str:
        return digest(self._reach.closures.of(of).digest, self._digest_of(of))

    def _info(self, of: Class) -> ClassInfo:
        names, owners, definitions = self._names, self._names.ancestors(of), self._reach.definitions
        bases = names.outside_bases(of)
        is_enum = names.is_an_enum(of)
        is_record = any(has_fields(self._reach.registry, each) for each in owners)
        handlers = self._reach.entries.handlers.values()
        implicit = [each for owner in owners for each in definitions.implicit_methods(owner) if each not in handlers]
        special_methods = [each for each in implicit if each.name.endswith("_")]
        special = (each for each in special_methods if each.name.endswith("__"))
        dunders = [each for each in special if not each.name.startswith((*MAKERS, *SHOWING, *OF_THE_CLASS))]
        others = (each for each in implicit if each not in dunders and not is_property(each))
        options = [
            (node, scope)
            for owner in owners
            for node, scope in (
                *((each, owner.parent) for each in (*decorators(owner.node), *owner.node.get("keywords", []))),
                *((each.statement, owner) for name in CONFIGS for each in owner.bindings.get(name, [])),
            )
        ]
        is_error = any(each.endswith(("Error", "Exception")) for each in bases)
        remade = [names.attribute(of, "__init__")] * (is_error and self._reach.table.objects_travel)  # by unpickling
        fields = map(self._members if is_enum else self._fields, reversed(owners)) if is_enum or is_record else ()
        declared = {name: field for each in fields for name, field in each.items()}
        set_first = {*declared, *_set_by(names.attribute(of, "__init__"))}
        undecorated = (each for each in implicit if not decorators(each.node))
        on_sight = [each for each in undecorated if each.name in ON_SIGHT and not (is_enum or is_error)]
        showing = [each for each in on_sight if _only_shows(each, set_first)]
        ruling = [
            each for each in implicit if not is_property(each) and each.name != "__init__" and each not in on_sight
        ]
        validators = [each for each in ruling if _is_a_validator(each)]

        constructors = [self._digest_of(each) for each in remade if isinstance(each, Function)]
        applied = {id(one): each for each in owners for one in decorators(each.node)}
        given = [
            self.digest_of_decorator(node, applied[id(node)]) if id(node) in applied else self.digest(node, scope)
            for node, scope in options
        ]

        stated = [*(node for node, _ in options), *(one for each in owners for one in _declarations_in(each))]
        checks_defaults = any(
            VALIDATES_DEFAULTS & {each.get("keyword"), each.get("id"), each.get("text")} for each in walk(stated)
        )
        defaults = [each.default for each in declared.values()] * checks_defaults

        def rules(methods: list[Function], *more: object) -> str:
            return digest(given, [*map(self._digest_of, methods)], constructors, *more)

        return ClassInfo(
            name=of.name,
            module=of.module.qualname,
            file=of.file,
            line=of.line,
            form="enum" if is_enum else "record" if is_record else "plain",
            bases=[*(each.name for each in owners[1:]), *bases],
            fields=declared,
            attributes=sorted({name for each in owners for name in (*each.bindings, *each.assigned_attributes)}),
            set_at_first=sorted(set_first - declared.keys()),
            makers=[self._routine(each) for name in MAKERS if isinstance(each := names.attribute(of, name), Function)],
            hooks=[self._routine(each) for each in dunders],
            rules=rules(ruling, *defaults),
            rules_once_made=rules([each for each in ruling if each not in validators]),
            validators=[each.qualname for each in validators],
            properties=[each.qualname for each in implicit if is_property(each) and not _is_a_librarys(each)],
            values=self._values(of) if is_enum and not special_methods else {},
            showing={each.qualname: self._digest_of(each) for each in showing},
            on_sight={each.qualname: self._digest_of(each) for each in on_sight if each not in showing},
            may_refuse_to_show=self._reach.log_hooks.showing(owners) != "is harmless",
            picks_what_it_shows=self._picks_what_it_shows(of),
            methods=sorted({each.name for each in names.methods_of(of)}),
            is_frozen="typing.NamedTuple" in bases or _is_frozen([node for node, _ in options]),
            is_own=of in self._reach.receivers.arriving and not bases and self._is_only_named_here(of),
            is_strict=any(
                "forbid" in (each.get("text"), each.get("attr")) for node, _ in options for each in walk(node)
            ),
            has_no_options=not options,
            has_validators=any(each.name not in (*MAKERS, *SHOWING) for each in others),
            declared={name: each for owner in reversed(owners) for name, each in self._declared(owner).items()}
            | {each.name: self._digest_of(each) for each in implicit if is_property(each) and _is_a_librarys(each)},
            outside_bases=bases,
        )

    def _picks_what_it_shows(self, of: Class) -> bool:
        method = self._names.attribute(of, "__str__")
        if not isinstance(method, Function) or isinstance(self._names.attribute(of, "__format__"), Function):
            return False
        reads = [each["attr"] for each in method.nodes if "attr" in each and each["value"].get("id") == method.receiver]
        are_fields = not any(each[0] == "_" or isinstance(self._names.attribute(of, each), Function) for each in reads)
        are_declared = all(any(each in owner.bindings for owner in self._names.ancestors(of)) for each in reads)
        is_plain = not (
            method.inner or decorators(method.node) or any(last_name(each) == "super" for each in method.nodes)
        )
        return is_plain and are_fields and are_declared and not self._reach.definitions.body(method).passes_self

    def _is_only_named_here(self, of: Class) -> bool:
        """In the workflow's helpers and the class's own methods, and not in a signature that the engine calls."""
        code = {
            each for each in self._reach.edges if isinstance(each, Function) and not self._reach.registry.role(each)
        }
        roots = {self._reach.entries.root}
        paths = self._reach.registry.tree.containing(of.name, patterns=(rf"\b{of.name}\b",))
        if not {each.file for each in (of, *code, *roots)}.issuperset(paths):
            return False
        own = {id(node) for each in (*code, of) for node in walk(each.node)}
        own |= {id(node) for each in roots for node in walk(each.statements)}
        nodes = (node for path in paths for node in walk(self._names.module(path).node))
        return all(
            id(each) in own
            for each in nodes
            if of.name in (each.get("id"), each.get("attr"), each.get("text")) and each["kind"] != "Store"
        )

    def _declared(self, owner: Class) -> dict[str, str]:
        found: dict[str, list[str]] = defaultdict(list)
        binding = {id(one.statement): name for name, each in owner.bindings.items() for one in each}
        for each in owner.statements:
            inner = owner.inner.get(id(each))
            if isinstance(inner, Class):
                found[inner.name].append(self._reach.closures.of(inner).digest)
            elif not inner and not (each["kind"] == "AnnAssign" and self._is_inert(each, owner)):
                found[binding.get(id(each), "#")].append(self.digest(each, owner))
        return {name: digest(each) for name, each in found.items()}

    def _is_inert(self, annotated: Node, owner: Class) -> bool:
        return "value" not in annotated and not has_fields(self._reach.registry, owner)

    def is_field(self, value: Value) -> bool:
        kind = self._outline.classes[self.add(value.scope)] if isinstance(value.scope, Class) else None
        is_a_model = kind and "pydantic.BaseModel" in kind.outside_bases  # its instances never ask the class
        is_set = not is_a_model and self._reach.definitions.rebinding.is_rebound(value)
        return bool(kind and kind.form == "record" and value.name in kind.fields and not is_set)

    def digest(self, node: Node, scope: Scope) -> str:
        """The digest of a statement or expression, together with the values and the code that it names."""
        given = node.get("value", node) if node["kind"] == "AnnAssign" else node
        if "attr" in given and (member := self._as_a_member(given, scope)):
            return member if given is node else digest(self.digest(node["annotation"], scope), member)
        tokens, used = self._reach.definitions.piece(node, scope)
        code = [each for each in used if isinstance(each, Function | Class)]
        return digest(
            tokens,
            [self._reach.closures.of(each).digest for each in used if isinstance(each, Value)],
            [each.name if isinstance(each, Class) else self._digest_of(each) for each in code],
        )

    def digest_of_decorator(self, node: Node, of: Function | Class) -> str:
        """Less the name that the engine's own gives, since that is compared apart."""
        registry, scope = self._reach.registry, of.parent
        made_by, applied = registry.types.target(callee(node), scope), registry.applied(node, scope, of)
        if not (isinstance(made_by, External) and applied and applied.name):
            return self.digest(node, scope)
        options = (each for each in node.get("args", []) if each.get("keyword") != "name")
        return digest(made_by.name, [self.digest(each, scope) for each in options])

    def _as_a_member(self, node: Node, scope: Scope) -> str | None:
        """Of an enum, whose methods count with its class."""
        found = self._names.meaning(node, scope)
        owner = found.scope if isinstance(found, Value) and found.scope is not scope else None
        if not (isinstance(owner, Class) and self._names.is_an_enum(owner)):
            return None
        member = self.info(owner).fields.get(node["attr"])
        return digest(owner.name, node["attr"], member.default) if member else None

    def _members(self, owner: Class) -> dict[str, Field]:
        values = {name: each[-1].plain_value(name) for name, each in owner.bindings.items()}
        found: dict[str, Field] = {}
        for index, (name, value) in enumerate(values.items()):
            if value:
                made = digest(self.digest(value, owner), "func" in value and index)
                aliased = found.get(value.get("id", ""))
                found[name] = aliased or Field(type=ir.ANY, default=made, line=owner.line)
        return found

    def _values(self, enum: Class) -> dict[str, ir.Const]:
        bases = self._names.outside_bases(enum)
        is_plain = {*bases[1:]} <= {"enum.Enum"} and len(self._names.ancestors(enum)) == 1 and not decorators(enum.node)
        kinds = KINDS_OF_ENUM.get(bases[0], ()) if is_plain and "value" not in enum.bindings else ()
        given = {name: each[-1].plain_value(name) for name, each in enum.bindings.items() if name[0] != "_"}
        literals = {
            name: self._expression(each, enum) for name, each in given.items() if each and each["kind"] == "Const"
        }
        return {name: each for name, each in literals.items() if isinstance(each, ir.Const) and each.type in kinds}

    def _fields(self, owner: Class) -> dict[str, Field]:
        return {
            each["target"]["id"]: self._field(each, owner)
            for each in _declarations_in(owner)
            if not each["target"]["id"].startswith("model_config")
            and not any(last_name(part) == "ClassVar" for part in walk(unquoted(each["annotation"])))
        }

    def _field(self, node: Node, owner: Class) -> Field:
        of, default, is_on_class = self.type_of(node["annotation"], owner), node.get("value"), True
        if default and last_name(default.get("func", {})) in DECLARERS:
            given = [each for each in default.get("args", []) if "keyword" in each or "star" in each]
            if limits := [self.digest(each, owner) for each in given if each.get("keyword") not in ONLY_DESCRIBING]:
                of = (ir.LibraryType(ir.LIMITED + digest(limits), (of,)),)
            factory = argument(default, None, "default_factory") or argument(default, None, "factory")
            default, is_on_class = factory or argument(default, 0, "default"), not factory
        bases = self._names.outside_bases(owner)
        is_partial = any(each["value"].get("literal") == "False" for each in owner.node.get("keywords", []))
        is_a_typed_dict = any("TypedDict" in each for each in bases)
        may_lack = (is_partial and is_a_typed_dict) or getattr(of[0], "name", "") == "NotRequired"
        has_default = default is not None and default.get("literal") != "Ellipsis"
        return Field(
            type=of,
            default=self.digest(default, owner) if default and has_default else "" if may_lack else None,
            is_on_class=may_lack or (has_default and is_on_class and not bases and not _has_slots(owner)),
            is_plain=default is not None and self._is_plain_default(default, owner, is_factory=not is_on_class),
            line=node["line"],
        )

    def _is_plain_default(self, default: Node, owner: Class, *, is_factory: bool) -> bool:
        if is_factory:
            return default.get("id") in ("list", "dict", "set")
        makers = (self._names.meaning(each["func"], owner) for each in walk(default) if each["kind"] == "Call")
        return all(isinstance(each, External) and each.name in CONSTANT_MAKERS for each in makers)

    def type_of(self, annotation: Node | None, scope: Scope, depth: int = 0) -> ir.Type:
        if annotation is None or depth > DEEPEST:
            return ir.ANY
        node = unquoted(annotation)

        def inner(each: Node) -> ir.Type:
            return self.type_of(each, scope, depth + 1)

        if node["kind"] == "BinaryOperation":
            return inner(node["left"]) + inner(node["right"])
        if node["kind"] == "Subscript":
            name, arguments = last_name(node["value"]), type_arguments(node)
            if name in ("Optional", "Union", *WRAPPERS):
                options = tuple(option for each in arguments for option in inner(each))
                return (*options, ir.NONE_TYPE) if name == "Optional" else options
            if name == "Literal":
                return tuple(ir.LiteralType(self.digest(each, scope)) for each in arguments)
            if name == "Annotated":
                marks = digest([self.digest(each, scope) for each in arguments[1:]])
                return (ir.LibraryType(ir.LIMITED + marks, (inner(arguments[0]),)),)
            match inner(node["value"]):
                case (ir.LibraryType(name),):
                    return (ir.LibraryType(name, tuple(map(inner, arguments))),)
                case generic:
                    return (ir.LibraryType("generic", (generic, *map(inner, arguments))),)
        if node.get("literal") == "Ellipsis":
            return ir.AND_SO_ON
        found = self._names.meaning(node, scope)
        if isinstance(found, Class):
            return (ir.ClassType(self.add(found)),)
        if isinstance(found, External):
            name = found.name.rpartition(".")[2]
            name = name.lower() if name in ("List", "Dict", "Set", "Tuple") else name
            return ir.ANY if name in ("Any", "object") else (ir.LibraryType(name),)
        if isinstance(found, Value) and (aliased := found.bindings[-1].node.get("value")) and "func" not in aliased:
            return self.type_of(aliased, found.scope, depth + 1)
        return (ir.NONE_TYPE if node.get("literal") == "None" else ir.LiteralType(self.digest(node, scope)),)


def is_property(function: Function) -> bool:
    return bool(function.decorator_names & PROPERTIES)


def _is_a_validator(method: Function) -> bool:
    return bool(marks := method.decorator_names - {"classmethod"}) and marks <= VALIDATORS


def _set_by(constructor: object) -> list[str]:
    """The attributes that it is sure to set."""
    if not isinstance(constructor, Function) or any(each["kind"] == "Return" for each in constructor.nodes):
        return []
    assigning = (each for each in constructor.statements if each["kind"] in ("Assign", "AnnAssign") and "value" in each)
    targets = (one for each in assigning for one in each.get("targets") or [each["target"]])
    return [each["attr"] for each in targets if "attr" in each and each["value"].get("id") == constructor.receiver]


def _declarations_in(owner: Class) -> list[Node]:
    return [each for each in owner.statements if each["kind"] == "AnnAssign" and "id" in each["target"]]


def _only_shows(method: Function, attributes: set[str]) -> bool:
    result = method.statements[0].get("value") if [each["kind"] for each in method.statements] == ["Return"] else None
    if not result or method.name not in ("__repr__", "__str__") or method.parameters[1:]:
        return False
    parts = walk(result)
    reads = [each for each in parts if each.get("attr") in attributes and each["value"].get("id") == method.receiver]
    others = [each for each in parts if each["kind"] not in ("FormattedString", "Const") and "expression" not in each]
    is_a_text = result["kind"] == "FormattedString" or "text" in result
    has_no_format = all(
        each["kind"] == "FormattedStringExpression" and "format_spec" not in each
        for each in parts
        if "expression" in each
    )
    return is_a_text and has_no_format and len(others) == 2 * len(reads)  # each read, and the `self` in it


def _has_slots(of: Class) -> bool:
    """Then a default is no attribute of the class."""
    given = (argument(each, None, "slots") for each in decorators(of.node))
    return any(each.get("literal") != "False" for each in given if each)


def _is_frozen(options: list[Node]) -> bool:
    return {each["value"].get("literal") for each in walk(options) if each.get("keyword") == "frozen"} == {"True"}


def _is_a_librarys(method: Function) -> bool:
    """As a computed field is: something other than an attribute's read may run it."""
    return bool(method.decorator_names - PROPERTIES)
