"""What kind of value a library's call gives, as far as that decides whether JSON has a form for it."""

from structure.effects import OF_DATA, of_function
from structure.effects.effect import FOREIGN, Shares

MOMENT, DURATION = "datetime", "timedelta"
PLAIN_KINDS = {"str", "int", "float", "bool", "NoneType", "bytes", MOMENT}
# These give a text, a number or an id, whatever they are given.
_OF_BUILTINS = "str repr ascii format int float hex ord chr range any all bytes hash isinstance bool"
_PACKAGES = "math base64 os re json orjson jwt uuid time urllib textwrap bisect calendar"
_PLAIN_FUNCTIONS = (
    *(f"builtins.{each}" for each in _OF_BUILTINS.split()),
    *(f"{each}." for each in _PACKAGES.split()),
    *(f"temporalio.workflow.{each}" for each in ("time", "uuid4", "info")),
)
_PLAIN_METHODS = {*OF_DATA["builtins.str"], "isoformat", "strftime", "timestamp", "total_seconds", "as_posix"}
_PLAIN_METHODS |= {"weekday", "isoweekday", "toordinal", "hexdigest", "model_dump_json", "substitute"}
_PLAIN_METHODS -= {"replace"}  # which a time has too
_ARITHMETIC = ("Add", "Subtract", "Multiply", "Divide", "FloorDivide", "Power", "Plus", "Minus", "BitOr", "Either")
_MOMENTS = ("datetime.datetime", "temporalio.workflow.now")
# Besides what they are given, these give only containers and numbers.
_PASSING_ON = ("builtins.", "copy.", "dataclasses.", "temporalio.workflow.memo")


def is_plain(of: str, name: str) -> bool:
    if of == "operator":
        return name not in _ARITHMETIC
    return name in _PLAIN_METHODS if of == "method" else name.startswith(_PLAIN_FUNCTIONS)


def kind_made_by(of: str, name: str) -> str | None:
    """None if it makes no value of a kind of its own."""
    if of != "function":
        return name if of == "method" and name in ("date", "time") else None
    effect = of_function(name)
    if name.startswith(_PASSING_ON + _PLAIN_FUNCTIONS) or (effect.shares >= Shares.ITEMS and effect.gives != FOREIGN):
        return None
    return MOMENT if name.startswith(_MOMENTS) else name.partition(".from")[0].rpartition(".")[2]
