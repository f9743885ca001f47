"""The fields of a lowered node. They bear libcst's names, except where one name would have two types."""

from typing import Literal, TypedDict

# Those that the analyser names. libcst has more, which are only ever read field by field.
Kind = Literal[
    "AnnAssign", "Arg", "Assert", "Assign", "Attribute", "AugAssign", "Await", "BinaryOperation", "BooleanOperation",
    "Branch", "Break", "Call", "ClassDef", "CompFor", "Comparison", "ComparisonTarget", "Const", "Continue",
    "Decorator", "Del", "Dict", "DictComp", "DictElement", "ExceptHandler", "Expr", "For", "FormattedString",
    "FormattedStringExpression", "FunctionDef", "GeneratorExp", "Global", "If", "IfExp", "Import", "Index", "Lambda",
    "List", "ListComp", "Module", "Name", "NamedExpr", "Nonlocal", "Param", "Pass", "Raise", "Return", "Set",
    "SetComp", "StarredElement", "Store", "Subscript", "SubscriptElement", "Try", "TryStar", "Tuple",
    "UnaryOperation", "Unparsable", "While", "With", "WithItem", "Yield",
    "Add", "BitOr", "Modulo", "In", "NotIn",  # operators
]  # fmt: skip


class Node(TypedDict, total=False):
    kind: Kind
    line: int
    end: list[int]  # the line and column

    # Names and literals
    id: str
    attr: str
    store: bool
    text: str  # of a string
    literal: str  # the repr of any other constant
    parts: list["Node"]
    piece: str  # of a format specification or a template string
    format_spec: list["Node"]
    conversion: str
    source: str  # of an interpolation that shows it

    # Expressions
    value: "Node"
    expression: "Node"
    left: "Node"
    operator: "Node"
    right: "Node"
    comparator: "Node"
    when_true: "Node"
    when_false: "Node"
    func: "Node"
    args: list["Node"]
    keyword: str
    star: str
    elements: list["Node"]
    key: "Node"
    slice: list["Node"]
    index: "Node"
    tuple: bool  # a comma follows the index
    for_in: "Node"
    inner_for_in: "Node"
    iter: "Node"
    asynchronous: "Node"

    # Statements
    target: "Node"
    targets: list["Node"]
    test: "Node"
    body: list["Node"]
    orelse: list["Node"]
    finalbody: list["Node"]
    branches: list["Node"]
    handlers: list["Node"]
    cases: list["Node"]
    attribute: str  # of a class pattern
    rest: "Node"
    items: list["Node"]
    item: "Node"
    asname: "Node"
    names: list["Node"]

    # Definitions and imports
    name: "Node"
    doc: str
    decorators: list["Node"]
    decorator: "Node"
    type_parameters: "Node"
    params: list["Node"]
    parameter: str
    annotation: "Node"
    default: "Node"
    returns: "Node"
    bases: list["Node"]
    keywords: list["Node"]
    module: str
    path: str
    member: str
    binds: str


BindingField = Literal["target", "targets", "name", "rest", "asname"]
