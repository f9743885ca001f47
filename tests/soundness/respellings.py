"""Ordinary edits that change nothing, each beside near misses that do.

A body follows `stop()` unless it has its own, and what it returns is the run's result. The steps a, b and c give 1, 2
and 3.
"""

from typing import NamedTuple

from tests.support.table import block, builds_of

PRELUDE = """\
import contextlib, dataclasses, enum, logging, os, time
from dataclasses import dataclass
from dbos import DBOS
from pydantic import BaseModel, Field
from kit import a, b, c, stop
log = logging.getLogger(__name__)
class Tier(enum.Enum):
    LOW = "low"
    HIGH = "high"
class Kind(str, enum.Enum):
    BOOK = "book"
@dataclass
class Order:
    name: str
    size: int
    tags: list[str]
    tier: Tier
    kind: Kind
    note: str | None
    pair: tuple
"""
# As nothing checks an annotation, a text stands where a Kind is declared.
INPUT = "module.Order('x', 0, [], module.Tier.LOW, 'book', None, (1,))"


IN_PRODUCTION = {"QUEUE": "other"}  # the check runs without these


class Respelling(NamedTuple):
    name: str
    source: str
    candidate: str
    is_alike: bool


def ways(name, body, old, *, alike=(), unlike=(), above=""):
    """Each of the others takes the place of `old`, which is one edit or a tuple of several."""
    lines = block(body).splitlines() if "stop()" in body else ["stop()", *block(body).splitlines()]
    source = f"{PRELUDE}{block(above)}\n@DBOS.workflow(name='NAME')\ndef main(order: Order):\n    a(0)\n"
    source += "".join(f"    {each}\n" for each in lines)
    for word, edits in (("alike", alike), ("unlike", unlike)):
        for number, new in enumerate(edits, 1):
            yield Respelling(f"{name}_{word}_{number}", *builds_of(source, old, new), word == "alike")


def logged(name, *, alike=(), unlike=(), first="pass", above=""):
    def lines(operands):
        return [f"log.info('%s', {each})\nb()" for each in operands]

    return ways(name, f"{first}\nb()\nreturn 1", "b()", alike=lines(alike), unlike=lines(unlike), above=above)


QUOTE = """
    @dataclass
    class Quote:
        cents: int
    @DBOS.step(name="NAME quote")
    def quote() -> Quote | None:
        return None
    @DBOS.step(name="NAME price")
    def price() -> Quote:
        return Quote(5)
"""
LOGS = [
    *logged(
        "a_call_in_a_log",
        alike=["', '.join(order.tags)", "order.name[-4:].upper()", "f'{order.size / 100:.2f}'", "order.tier.value"],
        unlike=["order.tags[0]", "max(order.tags)", "5 / order.size", "order.name + 1", "order.name.split('')"],
    ),
    *logged(
        "a_date_in_a_log",
        alike=["day.isoformat()"],
        unlike=["day.replace(day=order.size)"],
        first="day = today()",
        above="from datetime import date\n@DBOS.step(name='NAME today')\ndef today() -> date:\n    return date.min",
    ),
    *logged(
        "a_sum_in_a_log",
        alike=["f'{due / 100:.2f} {order.size % 100:02d}'"],
        unlike=["f'{due:02d}'", "due.upper()", "100 % order.size"],
        first="due = sum(order.pair) - 0.5",
    ),
    *logged("a_format_in_a_log", alike=["f'{order.name:>9}'"], unlike=["f'{order.name:.2f}'", "f'{order.note:>9}'"]),
    *logged(
        "a_result_in_a_log",
        alike=["sure.cents"],
        unlike=["maybe.cents"],
        first="sure, maybe = price(), quote()",
        above=QUOTE,
    ),
    *ways(
        "a_log_after_a_test",
        "b()\nreturn 1",
        "b()",
        alike=["if order.note:\n    print(order.note.strip())\nb()", "for each in order.tags:\n    print(each)\nb()"],
        unlike=[
            "if not order.note:\n    print(order.note.strip())\nb()",
            "for each in order.size:\n    print(each)\nb()",
        ],
    ),
    *ways(
        "a_log_that_alters",
        "seen = [1]\nb()\nreturn seen",
        "b()",
        alike=["print(seen + [2])\nb()"],
        unlike=["print(seen.pop())\nb()", "other = seen\nother += [2]\nprint(other)\nb()"],
    ),
]
FAILING = "n = 1\nn = 6 // order.size\nreturn n"
TIMED = """
    @contextlib.contextmanager
    def timed(name):
        start = time.monotonic()
        try:
            yield
        finally:
            log.info(f"{name}: {time.monotonic() - start:.2f}")
    @contextlib.contextmanager
    def muffled(name):
        try:
            yield
        except ZeroDivisionError:
            log.exception(name)
    @contextlib.contextmanager
    def counted(order):
        order.size += 1
        yield
"""
IN_A_LOOP = "total = 0\nwith timed('all'):\n    for n in (1, 2):\n        stop()\n        total += n\nreturn total"
GUARDED = "n = 1\ntry:\n    n = 6 // order.size\nexcept ZeroDivisionError:\n    b()\nreturn n"
NAMED_N = "except Exception as n:\n    print(n)\n    raise"
REFUSED = "try:\n    refuse()\nexcept Refused:\n    return 1"
FROZEN = """
    @dataclass(frozen=True)
    class Sheet:
        notes: list[int]
        stage: int = 0
    @dataclass(frozen=True)
    class Refused(Exception):
        code: int
    def refuse(*why):
        raise Refused(1)
"""
AROUND = [
    *ways(
        "a_handler",
        FAILING,
        "n = 6 // order.size",
        alike=[
            f"try:\n    n = 6 // order.size\n{each}"
            for each in ("except Exception:\n    print(n)\n    raise", "finally:\n    print(n)")
        ],
        unlike=[
            f"try:\n    n = 6 // order.size\n{each}"
            for each in (
                "except Exception:\n    print(n)",
                "except Exception:\n    print(order.tags[0])\n    raise",
                "except Exception as error:\n    raise KeyError from error",
                "finally:\n    print(b())",
            )
        ],
    ),
    *ways("a_handlers_name", GUARDED, "n = 6 // order.size", unlike=[f"try:\n    n = 6 // order.size\n{NAMED_N}"]),
    *ways("a_frozen_error", REFUSED, "refuse()", unlike=["with timed('no'):\n    refuse()"], above=TIMED + FROZEN),
    *ways(
        "a_frozen_record",
        "sheet = Sheet([])\nsheet.notes.extend([1])\nreturn len(sheet.notes)",
        "sheet.notes.extend([1])",
        unlike=["sheet.notes += [1]", "sheet.notes.extend([1])\nsheet.stage = 1"],
        above=FROZEN,
    ),
    *ways(
        "a_manager",
        FAILING,
        "n = 6 // order.size",
        alike=["with timed('share'):\n    n = 6 // order.size"],
        unlike=[f"with {each}:\n    n = 6 // order.size" for each in ("muffled('share')", "counted(order)", "timed()")],
        above=TIMED,
    ),
    *ways(
        "a_manager_around_the_run",
        IN_A_LOOP,
        ("timed('all')", "(1, 2)"),
        alike=[("timed('every')", "(1, 2)")],
        unlike=[("timed('every')", "(1, 3)")],
        above=TIMED,
    ),
]
SPELLINGS = [
    *ways(
        "a_read_above_a_write_through_a_slice",
        "held = [Box(1)]\nfor each in held[:1]:\n    each.size = 2\nsize = held[0].size\nreturn size",
        ("for each", "size = held[0].size\nreturn"),
        unlike=[("size = held[0].size\nfor each", "pass\nreturn")],
        above="@dataclass\nclass Box:\n    size: int",
    ),
    *ways(
        "a_length",
        "return 1 if order.tags else 2",
        "if order.tags",
        alike=["if len(order.tags) > 0"],
        unlike=["if len(order.tags) >= 0"],
    ),
    *ways("a_length_of_none", "return 1 if order.note else 2", "if order.note", unlike=["if len(order.note) > 0"]),
    *ways(
        "turned_round", "return order.size < 1", "order.size < 1", alike=["1 > order.size"], unlike=["1 < order.size"]
    ),
    *ways("a_product", "return order.size * 3", "order.size * 3", alike=["3 * order.size"]),
    *ways(
        "a_joined_text",
        "return order.name + 'y'",
        "order.name + 'y'",
        alike=["f'{order.name}y'", "'%sy' % order.name"],
        unlike=["'y' + order.name"],
    ),
    *ways(
        "a_joined_number",
        "return f'{order.size}y'",
        "f'{order.size}y'",
        alike=["str(order.size) + 'y'", "'{n}y'.format(n=order.size)"],
        unlike=["order.size + 'y'"],
    ),
    *ways("a_tuple_in_a_template", "return f'{order.pair}'", "f'{order.pair}'", unlike=["'%s' % order.pair"]),
    *ways(
        "a_member",
        "return order.tier == Tier.LOW",
        "== Tier.LOW",
        alike=["is Tier.LOW", "in (Tier.LOW,)"],
        unlike=["== 'low'"],
    ),
    *ways("a_member_that_is_a_text", "return order.kind == Kind.BOOK", "== Kind", unlike=["is Kind"]),
    *ways(
        "a_members_value",
        "return 'low'",
        "return 'low'",
        alike=["return Tier.LOW.value"],
        unlike=["return Tier.HIGH.value", "return Tier.LOW.name"],
    ),
    *ways(
        "a_match",
        "if order.size == 0 or order.size == 5:\n    b()\nreturn 1",
        "if order.size == 0 or order.size == 5:\n    b()",
        alike=["match order.size:\n    case 0 | 5:\n        b()"],
        unlike=["match order.size:\n    case False | 5:\n        b()"],
    ),
    *ways(
        "a_choice",
        "if order.size:\n    n = 1\nelse:\n    n = b()\nc()\nreturn n",
        "if order.size:\n    n = 1\nelse:\n    n = b()",
        alike=["n = 1 if order.size else b()"],
        unlike=["n = b() if order.size else 1"],
    ),
    *ways(
        "a_test_for_none",
        "if order.note is not None and order.note == 'x':\n    b()\n    return 2\nreturn 1",
        "order.note is not None and order.note == 'x'",
        alike=["order.note == 'x'", "not (order.note is None or order.note != 'x')"],
        unlike=["order.note != 'x'", "order.note is None or order.note == 'x'", "order.note == None"],
    ),
    *ways("a_number", "return 4900", "4900", alike=["49 * 100"], unlike=["49 * 100.0"]),
    *ways("a_dict", "return {'x': 1, 'y': 2}", "{'x': 1, 'y': 2}", alike=["dict(x=1, y=2)"], unlike=["dict(y=2, x=1)"]),
    *ways(
        "a_list_that_grows",
        "seen = [1]\nother = seen\nseen.extend([b()])\nreturn other",
        "seen.extend([b()])",
        alike=["seen += [b()]"],
        unlike=["seen = seen + [b()]", "seen = [*seen, b()]"],
    ),
    *ways(
        "in_place",
        "other = seen = order.pair and [1]\nseen += order.pair\nreturn other",
        "seen +=",
        unlike=["seen = seen +"],
    ),
    *ways(
        "a_sum",
        "total = 0\nfor each in [1, 2]:\n    total = total + each\nreturn total",
        "total = 0\nfor each in [1, 2]:\n    total = total + each",
        alike=["total = sum(each for each in [1, 2])"],
        unlike=["total = sum((each for each in [1, 2]), 1)"],
    ),
    *ways(
        "keywords",
        "return less(3, 1)",
        "less(3, 1)",
        alike=["less(y=1, x=3)", "less(3, y=1)"],
        unlike=["less(y=3, x=1)"],
        above="@DBOS.step(name='NAME less')\ndef less(x, y):\n    return x - y",
    ),
    *ways(
        "a_new_parameter",
        "return 1",
        ("order: Order", "return 1"),
        alike=[("order: Order, rush=False", "return 2 if rush else 1")],
        unlike=[("order: Order, rush=True", "return 2 if rush else 1")],
    ),
]
PARCEL = """
    @dataclass
    class Parcel:
        size: int
    class Ledger:
        def __init__(self):
            self.turns = 1
        def turn(self):
            self.turns += 1
    def field_of(held, name):
        return getattr(held, name + "s", None)
"""
SHOWN = "class Parcel:", "class Parcel:\n    def __repr__(self):\n        return f'<{self.size}>'"
RENAMED = ("turns = 1", "turns += 1", ", ledger.turns"), ("laps = 1", "laps += 1", ", ledger.laps")
KEEPING = "ledger = Ledger()\nledger.turn()\nreturn field_of({}, order.name.replace('x', 'turn')), ledger.turns"
SETTINGS = """
    @dataclass(frozen=True)
    class Settings:
        queue: str
        early: int = 1
        late: int = 2
        @classmethod
        def load(cls):
            return cls(queue=os.environ.get("QUEUE", "one"))
    settings = Settings.load()
"""
ALIASING = SETTINGS.replace("return cls(queue=os.environ", "env = os.environ\n            return cls(queue=env")
MODEL = "class Slip(BaseModel):\n    size: int = 1"
DESCRIBED = "int = Field(1, description='How many')"
TABLE = """
    def first(n):
        return n + 1
    def second(n):
        return n + 2
    WAYS = {"x": first, "y": second}
    def by(name, *given):
        return WAYS[name](*given)
"""
FILE = """
    @dataclass
    class File:
        paid: int = 0
        owed: int = 5
        notes: list = dataclasses.field(default_factory=list)
"""
REGISTRY = """
    HANDLERS = {}
    def handles(kind):
        def register(function):
            HANDLERS[kind] = function
            return function
        return register
    @handles("x")
    def first(n):
        return n + 1
    @handles("y")
    def second(n):
        return n + 2
"""
THIRD = '@handles("{}")\ndef third(n):\n    return n + 5\n@handles("y")'
TAG = """
    @dataclass
    class Tag:
        text: str
        def __str__(self):
            return self.text.upper()
"""
LOWERED = {"old": "text.upper()", "above": TAG}
ORDERING = "class Tag:\n    def __lt__(self, other):\n        return self.text < other.text"
SORTING = "try:\n    return max([Tag('a'), Tag('b')]).text\nexcept TypeError:\n    return 1"
FINDING = """
    @dataclass
    class Finding:
        room: str
    @DBOS.step(name="NAME find")
    def find() -> Finding:
        return Finding("hall")
"""
GENERIC = """
    import functools
    @functools.singledispatch
    def NAME_show(value):
        return value + 1
    @NAME_show.register(list)
    def _(value):
        return [NAME_show(each) for each in value]
"""
PAYING = "file = File()\nfile.paid += 1\nstop()\nfile.paid += 2\nreturn {}"
CLASSES = [
    *ways("a_row_that_is_not_called", "return by('x', 1)", "n + 2", alike=["n + 3"], above=TABLE),
    *ways("a_row_that_is_called", "return by('y', 1)", "n + 2", alike=["(m := n) + 2"], unlike=["n + 3"], above=TABLE),
    *ways("a_row_that_data_names", "return by(order.name, 1)", "n + 1", unlike=["n + 3"], above=TABLE),
    *ways(
        "a_row_by_another_way",
        "return by('x', ALL[1](1))",
        "n + 2",
        unlike=["n + 3"],
        above=f"{TABLE}    ALL = [*WAYS.values()]",
    ),
    *ways(
        "either_row",
        "return WAYS['x' if order.size else 'y'](1), WAYS.get('x') is None",
        ("n + 2", "n + 7"),
        alike=[("n + 2", "n + 8")],
        unlike=[("n + 3", "n + 7")],
        above=TABLE.replace("WAYS = {", "def third(n): return n + 7\n    WAYS = {'z': third, "),
    ),
    *ways("a_registered_row", "return HANDLERS['x'](1)", "n + 2", alike=["n + 3"], above=REGISTRY),
    *ways("a_registered_row_that_is_called", "return HANDLERS['y'](1)", "n + 2", unlike=["n + 3"], above=REGISTRY),
    *ways(
        "a_new_registration",
        "return HANDLERS['x'](1)",
        '@handles("y")',
        alike=[THIRD.format("z")],
        unlike=[THIRD.format("x")],
        above=REGISTRY,
    ),
    *ways(
        "a_registration_by_a_run",
        "handles('x')(second)\nreturn HANDLERS['x'](1)",
        "n + 2",
        unlike=["n + 3"],
        above=REGISTRY,
    ),
    *ways(
        "a_text_that_was_made", "a(str(tag := Tag('t')))\nstop()\nreturn tag.text", alike=["text.lower()"], **LOWERED
    ),
    *ways("a_text_for_logging", "log.info('%s', Tag('t'))\nreturn 1", alike=["text[5]"], **LOWERED),
    *ways("a_text_in_a_log", "tag = Tag('t')\nstop()\nlog.info(f'{tag}')\nreturn 1", unlike=["text[5]"], **LOWERED),
    *ways("a_text_ahead", "tag = Tag('t')\nstop()\nreturn f'{tag}'", unlike=["text.lower()"], **LOWERED),
    *ways(
        "a_text_by_map", "texts = map(str, [Tag('t')])\nstop()\nreturn list(texts)", unlike=["text.lower()"], **LOWERED
    ),
    *ways("an_order_that_is_not_asked", "return Tag('t').text", "class Tag:", alike=[ORDERING], above=TAG),
    *ways("an_order_that_is_asked", SORTING, "class Tag:", unlike=[ORDERING], above=TAG),
    *ways(
        "a_field_renamed",
        PAYING.format("file.paid, file.owed"),
        ("paid", "int = 0"),
        alike=[("given", "int = 0")],
        unlike=[("given", "int = 1")],
        above=FILE,
    ),
    *ways(
        "a_default_of_a_result",
        "found = find()\nstop()\nreturn getattr(found, 'is_urgent', None)",
        "room: str",
        unlike=["room: str\nis_urgent: bool = False"],
        above=FINDING,
    ),
    *ways(
        "a_generic_function",
        "a(NAME_show([1]))\nstop()\nreturn NAME_show(2)",
        "a(NAME_show([1]))",
        alike=["a(NAME_show([3]))"],
        above=GENERIC,
    ),
    *ways("an_implementation", "return NAME_show([1])", "value + 1", unlike=["value + 2"], above=GENERIC),
    *ways("a_field_renamed_and_shown", PAYING.format("repr(file)"), "paid", unlike=["given"], above=FILE),
    *ways("a_setting_from_another_variable", "return settings.queue", '"QUEUE"', unlike=['"TASKS"'], above=SETTINGS),
    *ways(
        "a_repr_for_a_log", "print(parcel := Parcel(1))\nreturn parcel.size", SHOWN[0], alike=[SHOWN[1]], above=PARCEL
    ),
    *ways("a_repr_that_is_used", "return f'{[Parcel(1)]}'", SHOWN[0], unlike=[SHOWN[1]], above=PARCEL),
    *ways(
        "a_repr_of_a_module_value",
        "return f'{USUAL}'",
        SHOWN[0],
        unlike=[SHOWN[1]],
        above=f"{PARCEL}    USUAL = Parcel(1)",
    ),
    *ways("beside_a_lookup", KEEPING.format("order"), RENAMED[0], alike=[RENAMED[1]], above=PARCEL),
    *ways("in_a_lookup", KEEPING.format("[ledger][0]"), RENAMED[0], unlike=[RENAMED[1]], above=PARCEL),
    *ways("an_unread_setting_by_an_alias", "return settings.late", '"one"', alike=['"two"'], above=ALIASING),
    *ways("a_setting_by_an_alias", "return settings.queue", '"QUEUE"', unlike=['"TASKS"'], above=ALIASING),
    *ways(
        "another_alias", "return settings.queue", "= os.environ", unlike=["= NONE"], above=f"    NONE = {{}}{ALIASING}"
    ),
    *ways("an_unread_setting", "return settings.late", '"one"', alike=['"two"'], above=SETTINGS),
    *ways(
        "a_setting",
        "return settings.late",
        "late: int = 2",
        alike=["late: int = 2\nport: int = 3", "late: int = 1 + 1"],
        unlike=["late: int = 3"],
        above=SETTINGS,
    ),
    *ways(
        "a_setting_that_is_shown", "return repr(settings)", "early: int = 1", unlike=["early: int = 5"], above=SETTINGS
    ),
    *ways(
        "a_setting_that_is_held",
        "held = settings\nstop()\nreturn held.early",
        "early: int = 1",
        unlike=["early: int = 5"],
        above=SETTINGS,
    ),
    *ways(
        "a_description",
        "return Slip().size",
        "int = 1",
        alike=[DESCRIBED],
        unlike=[DESCRIBED.replace("1", "2")],
        above=MODEL,
    ),
    *ways("a_description_that_is_read", "return Slip.model_json_schema()", "int = 1", unlike=[DESCRIBED], above=MODEL),
    *ways("a_new_member", "return Tier.LOW.name", "HIGH =", alike=["MID = 'mid'\nHIGH ="]),
    *ways("members_by_a_member", "return len(type(Tier.LOW))", "HIGH =", unlike=["MID = 'mid'\nHIGH ="]),
    *ways(
        "a_type_that_is_read",
        "return [str(each.type) for each in dataclasses.fields(order)]",
        "note: str | None",
        unlike=["note: None | str"],
    ),
    *ways(
        "a_type_that_is_not_read",
        "return [getattr(order, each.name) for each in dataclasses.fields(order)]",
        "note: str | None",
        alike=["note: None | str"],
    ),
]
RATES = "RATES = {'x': 1, 'y': 2}"
OTHER_ROWS, ITS_ROW = ["'x': 1, 'y': 3", "'x': 1, 'y': 2, 'z': 3", "'x': 1"], "'x': 5, 'y': 2"


def rows(name, body, *, alike=OTHER_ROWS, unlike=(ITS_ROW,), above=RATES):
    return ways(name, body, "'x': 1, 'y': 2", alike=alike, unlike=unlike, above=above)


BY_CASE = """
    class Rates(dict):
        def __getitem__(self, key): return super().__getitem__(chr(ord(key) + 1))
    RATES = Rates({'x': 1, 'y': 2})
"""
BOX = """
    class Box:
        def __init__(self): self.size = 1
        def on_x(self): return 1
        def shown(self): return 2
        def grow(self): self.size += 1
"""
TEXTS = """
    TEXTS = {"early": ("a", "b"), "late": ("c", "d")}
    def lines(name):
        return (TEXTS[name][each] for each in range(2))
"""
TABLES = [
    *ways(
        "a_row_of_a_spent_generator",
        "first, second = lines('early')\nstop()\nreturn [*lines('late')]",
        '"b"',
        alike=['"x"'],
        above=TEXTS,
    ),
    *ways(
        "a_row_of_a_held_generator", "held = lines('early')\nstop()\nreturn [*held]", '"b"', unlike=['"x"'], above=TEXTS
    ),
    *rows("a_row_after_a_text_is_handed_on", "b(bool(logging.getLevelName(order.note)))\nreturn RATES[order.name]"),
    *rows(
        "a_row_after_the_input_is_handed_on",
        "import operator\noperator.setitem(vars(order), 'name', 'y')\nreturn RATES[order.name]",
        alike=(),
        unlike=OTHER_ROWS[:1],
    ),
    *rows("a_row_by_the_input", "return RATES[order.name]"),
    *rows("a_row_or_a_default", "return RATES.get(order.name, 0) + (order.name in RATES)"),
    *rows("a_row_that_was_missing", "return RATES.get(order.kind)", unlike=["'x': 1, 'y': 2, 'book': 3"]),
    *rows("a_row_by_a_changed_input", "order.name = 'y'\nreturn RATES[order.name]", alike=(), unlike=OTHER_ROWS[:1]),
    *rows("a_row_and_the_size", "return RATES[order.name], len(RATES)", alike=(), unlike=OTHER_ROWS[1:]),
    *rows("a_row_and_another", "return RATES[order.name], RATES['xy'[a()]]", alike=(), unlike=OTHER_ROWS[:1]),
    *rows("a_row_of_a_subclass", "return RATES[order.name]", alike=(), unlike=OTHER_ROWS[:1], above=BY_CASE),
    *ways(
        "a_row_by_a_member",
        "return FEES[order.tier]",
        "LOW: 1, Tier.HIGH: 2",
        alike=["LOW: 1, Tier.HIGH: 3"],
        unlike=["LOW: 4, Tier.HIGH: 2"],
        above="FEES = {Tier.LOW: 1, Tier.HIGH: 2}",
    ),
    *ways(
        "a_members_row_by_its_text",
        "return FEES[order.kind]",
        "BOOK: 1",
        alike=["BOOK: 1, 'film': 2"],
        unlike=["BOOK: 4"],
        above="FEES = {Kind.BOOK: 1}",
    ),
    *ways(
        "a_row_by_a_number",
        "return FEES[order.size]",
        "0: 1, 1: 2",
        alike=["0: 1, 1: 3"],
        unlike=["False: 4, 1: 2"],
        above="FEES = {0: 1, 1: 2}",
    ),
    *ways(
        "a_method_by_its_start",
        "return getattr(Box(), 'on_' + order.name)()",
        ("self): return 1", "return 2"),
        alike=[("self): return 1", "return 3")],
        unlike=[("self): return 4", "return 2")],
        above=BOX,
    ),
    *ways(
        "a_property_by_a_fields_name",
        "box = Box()\nreturn [getattr(box, each.name, 0) for each in dataclasses.fields(order)]",
        "return 2",
        unlike=["return 3"],
        above=BOX.replace("def shown", "@property\n        def note"),
    ),
    *ways(
        "a_field_read_once",
        "box = Box()\nbox.grow()\nif box.size > 1:\n    b(box.size)\n    box.grow()\nreturn box.size",
        "if box.size > 1:\n    b(box.size)\n    box.grow()\nreturn box.size",
        alike=["size = box.size\nif size > 1:\n    b(size)\n    box.grow()\nreturn box.size"],
        unlike=["size = box.size\nif size > 1:\n    b(size)\n    box.grow()\nreturn size"],
        above=BOX,
    ),
]
SERVED = """
    from decimal import Decimal
    class Terms(BaseModel):
        share: Decimal = Decimal(1)
        fee: Decimal = Decimal(2)
        extras: list[int] = []
    class Desk:
        def __init__(self, terms): self.terms = terms
        def deposit(self): return str(self.terms.share * 2)
        def rest(self): return str(self.terms.fee * 2)
    terms = Terms()
    def configure(): terms.share, terms.fee, terms.extras = Decimal(3), Decimal(4), [5]
    configure()
"""


def held(name, ahead, *, alike=(), unlike=(), behind="b(desk.deposit())"):
    body = f"desk = Desk(terms)\n{behind}\nstop()\n{ahead}"
    return ways(name, body, "Decimal(3), Decimal(4), [5]", alike=alike, unlike=unlike, above=SERVED)


OTHER_SHARE, OTHER_FEE = "Decimal(9), Decimal(4), [5]", "Decimal(3), Decimal(9), [5]"
LABELS = """
    LABELS = {}
    def label(name):
        def register(function):
            LABELS[name] = function
            return function
        return register
    @label("x")
    def plain(): return "one"
"""
TOTAL = """
    def total(order):
        owed = order.size
        if not order.tags:
            owed += 2
        return owed
"""
IN_PLACE = "due = order.size\nif not order.tags:\n    due += 2"
TICKET = """
    class Ticket(BaseModel):
        size: int  # sheets
    @DBOS.step(name="NAME print")
    def print_out(ticket: Ticket): return ticket.size
"""
SCORE = """
    @dataclass
    class Score:
        points: int
        def __str__(self): return "poor"
"""
HELD = [
    *held("a_held_setting", "return desk.rest()", alike=[OTHER_SHARE], unlike=[OTHER_FEE]),
    *held("a_held_setting_shown_whole", "return str(desk.terms)", unlike=[OTHER_SHARE]),
    *held("a_setting_that_was_kept", "return share", behind="share = desk.deposit()", unlike=[OTHER_SHARE]),
    *held(
        "a_list_that_was_kept", "return own", behind="own = desk.terms.extras", unlike=["Decimal(3), Decimal(4), []"]
    ),
    *ways(
        "a_row_with_anothers_number",
        "return SIZES['fee']",
        "SIZES['page'] = 50",
        alike=["SIZES['page'] = 25"],
        above="SIZES = {}\ndef configure():\n    SIZES['fee'] = 25\n    SIZES['page'] = 50\nconfigure()",
    ),
    *ways(
        "a_registered_function_that_is_looked_up",
        "return (lambda: order.size)(), LABELS.get(order.name) is None",
        ('"one"', "return (lambda: order.size)()"),
        alike=[('"two"', "size = (lambda: order.size)()\nreturn size")],
        above=LABELS,
    ),
    *ways(
        "a_registered_function_that_a_lambda_calls",
        "return (lambda: LABELS[order.name]())(), LABELS.get(order.name) is None",
        '"one"',
        unlike=['"two"'],
        above=LABELS,
    ),
    *ways(
        "a_choice_that_moves_into_a_helper",
        f"{IN_PLACE}\nb()\nstop()\nb(due)\nreturn due",
        IN_PLACE,
        alike=["due = total(order)"],
        unlike=["due = total(order) + 1"],
        above=TOTAL,
    ),
    *ways(
        "a_choice_ahead_that_moves_into_a_helper",
        f"{IN_PLACE}\nb()\nb(due)\nreturn due",
        IN_PLACE,
        alike=["due = total(order)"],
        unlike=["due = total(order)\nif not order.tags:\n    due += 2"],
        above=TOTAL,
    ),
    *ways(
        "a_variable_that_a_loop_binds_again",
        "last = 0\nfor each in (1, 2):\n    before = last\n    last = each\n    b()\nreturn before",
        "before = last\nlast = each",
        unlike=["last = each\nbefore = last"],
    ),
    *ways(
        "a_models_field_in_one_that_the_run_makes",
        "print_out(Ticket(size=1))",
        "size: int  # sheets",
        alike=["size: int\ndesk: str | None = None"],
        above=TICKET,
    ),
    *ways(
        "a_text_that_is_wrapped",
        "score = Score(1)\nreturn textwrap.fill(f'{score.points}'), order.name in {'x': score}",
        '"poor"',
        alike=['"weak"'],
        above=f"    import textwrap{SCORE}",
    ),
    *ways("a_map_that_was_used_up", "''.join(map(str, [Score(1)]))\nstop()", '"poor"', alike=['"weak"'], above=SCORE),
    *ways(
        "a_map_that_is_held",
        "lines = map(str, [Score(1)])\nstop()\nreturn [*lines]",
        '"poor"',
        unlike=['"weak"'],
        above=SCORE,
    ),
]
STAGES = """
    def first(job): job.append(b(10))
    def second(job):
        stop()
        job.append(20)
    def third(job): job.append(30)
    STAGES = [first, second, third]
"""
REGISTERED = "    STAGES = []\n    def stage(it):\n        STAGES.append(it)\n        return it" + STAGES.replace(
    "    def ", "    @stage\n    def "
).replace("STAGES = [first, second, third]", "")
THROUGH = "job = []\nfor each in STAGES:  # stop()\n    each(job)\nreturn job"
HANDLERS = """
    def on_x(size): return size + 10
    def on_y(size): return size + 20
    OF_NAME = {"x": on_x, "y": on_y}
    BY_TIER = {Tier.LOW: on_x, Tier.HIGH: on_y}
"""
SHOWN = """
    @dataclass
    class Label:
        line: str  # the first
        def __str__(self): return "%s" % (self.line,)
"""
PRINTING = "    @DBOS.step(name='NAME print')\n    def print_out(label): return getattr(label, 'marks', 0) or 0"
ANOTHER_LINE, MARKS = "line: str\nsecond: str = ''", "line: str\nmarks: int = 0"


def handled(name, body, *, alike=("size + 21",), unlike=()):
    yield from ways(name, body, "size + 20", alike=alike, unlike=unlike, above=HANDLERS)
    yield from ways(f"{name}_taken", body, "size + 10", unlike=["size + 11"], above=HANDLERS) if alike else ()


DISPATCHED = [
    *ways("a_stage_behind", THROUGH, "b(10)", alike=["b(11)"], unlike=["b(10) + 1"], above=STAGES),
    *ways("a_registered_stage", THROUGH, "b(10)", alike=["b(11)"], unlike=["b(10) + 1"], above=REGISTERED),
    *ways(
        "a_stage_ahead", THROUGH, "job.append(30)", alike=["n = 30; job.append(n)"], unlike=["pass"], above=REGISTERED
    ),
    *ways("the_stages", THROUGH, "second, third]", unlike=["second]", "second, third, third]"], above=STAGES),
    *ways(
        "stages_gone_through_again",
        f"{THROUGH}, STAGES[0](job)",
        "(b(10))",
        unlike=["(b(10) + len(job))"],
        above=STAGES,
    ),
    *handled("a_handler_by_the_input", "return OF_NAME[order.name](order.size)"),
    *handled("a_handler_by_a_member", "found = BY_TIER.get(order.tier)\nreturn found and found(1)"),
    *handled("a_handler_by_a_result", "return OF_NAME['xy'[a()]](1)", alike=(), unlike=["size + 21"]),
    *handled(
        "a_handler_in_a_list", "return [each(1) for each in [OF_NAME['xy'[a()]]]]", alike=(), unlike=["size + 21"]
    ),
    *handled("a_held_handler", "found = OF_NAME['xy'[a()]]\nstop()\nreturn found(1)", alike=(), unlike=["size + 21"]),
    *ways(
        "handlers_swapped",
        "return OF_NAME['xy'[a()]](1)",
        '"x": on_x, "y": on_y',
        unlike=['"x": on_y, "y": on_x', '"x": on_x'],
        above=HANDLERS,
    ),
    *ways(
        "a_row_by_each_item",
        "return [FEES[each] for each in order.pair]",
        "0: 1, 1: 2",
        alike=["0: 3, 1: 2"],
        unlike=["0: 1, 1: 3"],
        above="FEES = {0: 1, 1: 2}",
    ),
    *rows(
        "a_row_in_a_field",
        "return shop.rates[order.name]",
        above="class Shop:\n    def __init__(self, rates): self.rates = rates\nshop = Shop({'x': 1, 'y': 2})",
    ),
    *rows("a_row_by_a_text", "return RATES.get('z', 0)", alike=OTHER_ROWS[:1], unlike=OTHER_ROWS[1:2]),
    *ways(
        "a_field_that_is_not_shown",
        "return f'{Label(\"k\")}'",
        "line: str  # the first",
        alike=[ANOTHER_LINE],
        above=SHOWN,
    ),
    *ways(
        "a_field_in_a_repr", "return f'{Label(\"k\")!r}'", "line: str  # the first", unlike=[ANOTHER_LINE], above=SHOWN
    ),
    *ways(
        "a_field_in_a_list", "return f'{[Label(\"k\")]}'", "line: str  # the first", unlike=[ANOTHER_LINE], above=SHOWN
    ),
    *ways(
        "a_new_field_of_what_is_held",
        "label = Label('k')\nstop()\nreturn print_out(label)",
        ("line: str  # the first", "Label('k')"),
        alike=[(MARKS, "Label('k')  # as before")],
        unlike=[
            (MARKS, "Label('k', marks=1)"),
            (MARKS, "Label('k'); label.marks = 1"),
            (MARKS, "dataclasses.replace(Label('k'), marks=1)"),
            (
                MARKS.replace("int = 0", "list = dataclasses.field(default_factory=list)"),
                "Label('k'); label.marks.append(1)",
            ),
        ],
        above=SHOWN + PRINTING,
    ),
    *ways(
        "a_new_attribute_of_what_is_held",
        "box = Box()\nstop()\nreturn print_out(box)",
        ("def shown(self): return 2", "Box()"),
        unlike=[("marks = 0", "Box(); box.marks = 1")],
        above=BOX + PRINTING,
    ),
    *ways(
        "the_complement_of_a_flag",
        "return (~Perk.MEAL).value",
        "BUNK = 2",
        unlike=["BUNK = 2\nWIFI = 4"],
        above="class Perk(enum.Flag):\n    MEAL = 1\n    BUNK = 2",
    ),
    *ways("a_base_that_all_have", "return Box().size", "class Box:", alike=["class Box(object):"], above=BOX),
]
RESPELLINGS = [*LOGS, *AROUND, *SPELLINGS, *CLASSES, *TABLES, *HELD, *DISPATCHED]
