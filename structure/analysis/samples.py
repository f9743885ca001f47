"""Whether a call of Python's own fits the types of its operands, and what it gives, by trying it on samples.

That tells only of a call which raises for every value of those types or for none, and which does nothing else.
"""

import builtins
import math
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import cache
from itertools import islice, product

from structure import effects, ir
from structure.analysis.cfg import Compute
from structure.effects.effect import DATA, Effect, Raises, Shares, Writes
from structure.effects.libraries import AWARE

MOST_TRIALS = 32
ZERO = ir.LibraryType("zero")  # with the type of which it is the false literal
VIEW, ITERATOR = "view of a dict", "iterator"  # each with the type of its items
_ATOMS: dict[str, list[object]] = {
    **{type(each).__name__: [each] for each in ("a", 2, math.inf, True, Decimal(2), date(2000, 1, 1), timedelta(1))},
    "None": [None],
    AWARE: [datetime(2000, 1, 1, tzinfo=UTC)],
    "datetime": [datetime(2000, 1, 1), datetime(2000, 1, 1, tzinfo=UTC)],
}
_OPERATORS = {"Add": "add", "Subtract": "sub", "Multiply": "mul", "Divide": "truediv", "FloorDivide": "floordiv"}
_OPERATORS |= {"LessThan": "lt", "LessThanEqual": "le", "GreaterThan": "gt", "GreaterThanEqual": "ge", "Minus": "neg"}
_OPERATORS |= {"Modulo": "mod"}


@dataclass(eq=False)
class _Other:
    """It stands for an instance of any other class, and allows nothing but to be held, shown or compared."""

    of: ir.TypeOption
    __hash__ = None  # type: ignore[assignment]


def _samples(of: ir.Type) -> list[object]:
    found: list[object] = []
    for each in of or ir.ANY:
        match each:
            case ir.LibraryType(name, ()) if name in _ATOMS:
                found += _ATOMS[name]
            case ir.LibraryType(ZERO.name, ([ir.LibraryType(name)],)) if name in ("str", "int", "float", "bool"):
                found.append(type(_ATOMS[name][0])())
            case ir.LibraryType("list", items):
                found.append(_twice(items[0] if items else ir.ANY))
            case ir.LibraryType(name, [items]) if name in (VIEW, "set", "frozenset", "deque"):
                found.append(dict(enumerate(_twice(items))).values())  # each of those allows what this does
            case ir.LibraryType("tuple", [items, ir.AND_SO_ON]):
                found.append(tuple(_twice(items)))
            case ir.LibraryType("tuple", [_, *_] as parts):
                options = list(islice(product(*map(_samples, parts)), MOST_TRIALS + 1))
                found += options if len(options) <= MOST_TRIALS else [_Other(each)]
            case ir.LibraryType("tuple"):
                found.append(tuple(_twice(ir.ANY)))
            case ir.LibraryType("dict", (keys, values)) if keys == (ir.LibraryType("str"),):
                found.append({str(index): one for index, one in enumerate(_twice(values))})
            case ir.LibraryType("dict"):
                found.append({object(): _Other(ir.AnyType()), object(): None})
            case _:
                found.append(_Other(each))
    return found


def _twice(of: ir.Type) -> list[object]:
    """As other objects, since a container takes an item to equal itself without asking."""
    return _samples(of) + _samples(of)


def _type_of(values: Iterable[object]) -> ir.Type:
    def option(value: object) -> ir.TypeOption:
        if isinstance(value, list):
            return ir.LibraryType("list", (_type_of(value) or ir.ANY,))
        name = AWARE if getattr(value, "tzinfo", None) else type(value).__name__
        return value.of if isinstance(value, _Other) else ir.LibraryType(name) if name in _ATOMS else ir.AnyType()

    return tuple(dict.fromkeys(map(option, values)))


def _effect_of(op: Compute) -> Effect:
    if op.of == "method":
        return effects.of_method(DATA, op.name)
    is_pythons = op.name in _OPERATORS if op.of == "operator" else effects.package_of(op.name) == "builtins"
    return (effects.OPERATORS | effects.FUNCTIONS).get(op.name, effects.UNKNOWN) if is_pythons else effects.UNKNOWN


def _tried(op: Compute, operands: tuple[object, ...]) -> object:
    keywords = [""] * (len(operands) - len(op.keywords)) + [*op.keywords]
    given = [value for keyword, value in zip(keywords, operands, strict=True) if not keyword]
    named = {keyword: value for keyword, value in zip(keywords, operands, strict=True) if keyword}
    if op.of == "operator":
        return getattr(operator, _OPERATORS[op.name])(*given)
    if op.of == "function":
        return getattr(builtins, op.name.removeprefix("builtins."))(*given, **named)
    kind = datetime if isinstance(owner := given.pop(0), date) else type(owner)
    if op.name not in effects.OF_DATA.get(f"{kind.__module__}.{kind.__name__}", ()):
        raise LookupError  # a date's `replace` is not a text's
    return getattr(owner, op.name)(*given, **named)


@cache
def result_of(op: Compute, operands: tuple[ir.Type, ...], *, is_total: bool) -> ir.Type | None:
    """None if it may raise, or do more than compute. It `is_total` if it is known to raise on no value."""
    effect = _effect_of(op)
    is_total |= effect.raises <= Raises.ON_TYPE
    is_plain = effect.writes <= Writes.ITERATORS and not effect.uses_module_state and not op.detail
    trials = list(islice(product(*map(_samples, operands)), MOST_TRIALS + 1))
    if not (is_total and is_plain) or {"*", "**"} & {*op.keywords} or len(trials) > MOST_TRIALS:
        return None
    try:
        results = [_tried(op, each) for each in trials]
    except (TypeError, ValueError, AttributeError, LookupError, ArithmeticError):
        return None
    depends_on_values = effect.shares is Shares.ANYTHING and op.of != "operator" and op.name != "builtins.sum"
    if depends_on_values or any(each is None for each in results):
        return ir.ANY
    if op.name == "builtins.sum":  # of nothing, it is its start
        results += (each[1] if each[1:] else 0 for each in trials)
    if op.name == "builtins.divmod":
        return (ir.LibraryType("tuple", tuple(map(_type_of, zip(*results, strict=True)))),)
    return _type_of(results)


@cache
def result_if_any(op: Compute, operands: tuple[ir.Type, ...]) -> ir.Type:
    """The type of what it gives if it does not raise. Empty unless the plain operands settle that."""
    if op.of == "method" and operands[0] and is_sampled(operands[0]):
        names = [effects.RESULT_TYPES.get(f"{getattr(each, 'name', '')}.{op.name}") for each in operands[0]]
        return tuple(ir.LibraryType(each) for each in names if each) if all(names) else ()
    are_plain = all(each and is_sampled(each) for each in operands)
    return (are_plain and op.of == "operator" and result_of(op, operands, is_total=True)) or ()


@cache
def is_a_misfit(op: Compute, operands: tuple[ir.Type, ...]) -> bool:
    """Whether it refuses operands of those types, which are all plain."""
    trials = list(islice(product(*map(_samples, operands)), MOST_TRIALS))
    if _effect_of(op).writes > Writes.ITERATORS or op.detail or op.name == "Modulo" or {"*", "**"} & {*op.keywords}:
        return False
    for each in trials:
        try:
            _tried(op, each)
        except TypeError:
            continue
        except (ValueError, AttributeError, LookupError, ArithmeticError):
            pass
        return False
    return True


def is_sampled(of: ir.Type) -> bool:
    return all(isinstance(each, ir.LibraryType) and each.name in _ATOMS and not each.arguments for each in of)


def may_have(of: ir.Type, attribute: str) -> bool:
    return any(hasattr(each, attribute) for each in _samples(of))


def type_of_attribute(of: ir.Type, attribute: str) -> ir.Type:
    return _type_of(getattr(each, attribute) for each in _samples(of) if hasattr(each, attribute)) or ir.ANY
