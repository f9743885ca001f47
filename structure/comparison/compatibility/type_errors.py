"""The operations that fail for every value of their operands' types, where a graph shows those to be plain ones."""

from collections.abc import Iterator

from structure import effects, ir
from structure.analysis import samples
from structure.analysis.cfg import Compute, ControlFlowGraph, Load, Node, Peek
from structure.analysis.declared import declared_type, type_by_name
from structure.outline import Outline


def type_errors(graph: ControlFlowGraph, outline: Outline) -> Iterator[tuple[str, Node]]:
    types: dict[Node, ir.Type] = {}
    for node in graph.nodes:  # each comes after its operands
        given = tuple(types.get(each) or declared_type(each, outline) for each in node.operands)
        types[node] = _type_of(node, given, outline)
        if given and (what := _refused(node, given)):
            yield f"{what} {' and '.join(map(_words, given[: 1 if node.part else 2]))}, which is sure to raise", node


def _type_of(node: Node, given: tuple[ir.Type, ...], outline: Outline) -> ir.Type:
    match node.op:
        case Compute("function", name) if name in effects.RESULT_TYPES:
            return (ir.LibraryType(effects.RESULT_TYPES[name]),)
        case Compute("operator", "Join"):
            return (ir.LibraryType("str"),)
        case Compute() as op if given and all(map(samples.is_sampled, given)):
            return samples.result_of(op, given, is_total=op.of == "operator") or ir.ANY
        case Load(part, "attribute") if samples.is_sampled(given[0]):
            return samples.type_of_attribute(given[0], part)
        case Load(part, "attribute") if node.operands[0].payload == ir.ANY:
            return type_by_name(part, outline)
    return declared_type(node, outline) if not isinstance(node.op, Load) or node.op.access != "other" else ir.ANY


def _refused(node: Node, given: tuple[ir.Type, ...]) -> str | None:
    is_plain = samples.is_sampled(given[0]) and given[0] != (ir.NONE_TYPE,)  # a test may keep None from getting here
    match node.op:
        case Load(name, "attribute") | Compute("method", name, "") if is_plain and not samples.may_have(given[0], name):
            return f"reads {name} of"
        case Peek("builtins.len") if is_plain and not samples.may_have(given[0], "__len__"):
            return "takes the length of"
        case Compute() as op if all(map(samples.is_sampled, given)) and samples.is_a_misfit(op, given):
            return f"applies {op.name.rpartition('.')[2]} to"
    return None


def _words(of: ir.Type) -> str:
    return " or ".join(getattr(each, "name", "a value") for each in of)
