"""Changes to the package around a workflow. Each workflow waits, and then hands `parts.get()` to a step.

A line `#: path` begins a file, and `PKG` is the package's name. The application imports its `start.py`.
"""

from dataclasses import dataclass

WIRING = "review wiring-changed"
OF_DATA = f"{WIRING} step-not-passed"
OF_CODE = "review step-not-passed"
SAME = "migrate unchanged"


@dataclass
class Wired:
    name: str
    files: str
    old: str
    new: str
    gives: str = WIRING
    with_source: str | None = None
    says: str = ""  # with the baseline's source
    risk: str | None = None  # likewise


SETTINGS = """
#: parts.py
class Settings:
    rate = 1
    model_name = "small"
current = Settings()
def get():
    return current.rate, current.model_name
#: start.py
from PKG import parts
def adjust(target, **values):
    vars(target).update(values)
def create():
    adjust(parts.current, rate=2, model_name="large")
create()
#: README.md
The first draft.
#: report.py
def total():
    return 41
"""
HASHED = """
#: parts.py
_given = {}
def provide(name, part):
    _given.update({name: part})
def get():
    return _given["salt"].hexdigest()
#: start.py
import hashlib
from PKG import parts
def create():
    parts.provide("salt", hashlib.sha256(b"one"))
create()
"""
CONTAINER = """
#: parts.py
_given = {}
def provide(name, part):
    _given.update({name: part})
def get():
    return _given["fee"](10)
#: fees.py
def flat(amount, extra=0):
    total = amount + extra
    return total
def never_provided():
    return 41
#: start.py
import functools
from PKG import fees, parts
vars(parts)["provide"]("fee", functools.partial(fees.flat, extra=2))
"""
PLUGINS = """
#: parts.py
class Rule:
    pass
def get():
    return [each.__name__ for each in Rule.__subclasses__()]
#: first.py
from PKG.parts import Rule
class First(Rule):
    pass
#: second.py
from PKG.parts import Rule
class Second(Rule):
    pass
#: start.py
import PKG.first, PKG.second
"""
TOOLS = '''
#: parts.py
from pydantic import TypeAdapter
TOOLS = []
def get():
    return [[each.__doc__, TypeAdapter(each).json_schema()] for each in TOOLS]
#: start.py
from typing import Annotated
from pydantic import Field
from PKG import parts
Dollars = Annotated[int, Field(le=500)]
def refund(amount: Dollars):
    """Refund up to 100 dollars."""
def offer(tools, tool):
    vars(tools)["TOOLS"].append(tool)
offer(parts, refund)
'''
FILES = """
#: parts.py
from pathlib import Path
HERE, PRICES = Path(__file__).parent, {}
def get(name="letter"):
    return PRICES, (HERE / "texts" / f"{name}.tpl").read_text()
#: start.py
from pathlib import Path
from PKG import parts
parts.PRICES.update(base=Path(__file__).with_name("rates").read_text())
#: rates
seven
#: texts/letter.tpl
Dear customer
"""
READER = """
#: parts.py
READERS = []
def get():
    return [each() for each in READERS]
#: start.py
import functools, linecache, pathlib
from PKG import parts
HERE = pathlib.Path(__file__).parent
vars(parts)["READERS"].append({})
#: notice
Dear customer
"""
LAZY = """
#: parts.py
from typing import TYPE_CHECKING
from fractions import Fraction
def get():
    from PKG.late import bonus
    return str(Fraction(bonus()))
#: late.py
def bonus():
    return 3
#: start.py
"""
LIBRARY = """
#: parts.py
import csv, io
def get():
    csv.writer(sheet := io.StringIO(), "PKG").writerow([1, 2])
    return sheet.getvalue()
#: start.py
import csv
def tune():
    csv.register_dialect("PKG", delimiter=";")
tune()
"""
A_DEFAULT = """
#: parts.py
import textwrap
def get():
    return textwrap.shorten("one two three", 9)
#: start.py
import textwrap
def tune():
    textwrap.TextWrapper.__init__.__kwdefaults__["placeholder"] = "..."
tune()
"""
ENV_FILE = """
#: parts.py
import functools
from pathlib import Path
from pydantic_settings import BaseSettings, SettingsConfigDict
class Terms(BaseSettings):
    model_config = SettingsConfigDict(env_file=Path(__file__).with_name("terms.env"))
    grace_days: int = 1
@functools.cache
def terms():
    return Terms()
def get():
    return terms().grace_days
#: terms.env
GRACE_DAYS=5
#: start.py
"""
CLOCK = """
#: parts.py
STATE = {}
def get():
    return STATE
#: start.py
import time
from PKG import parts
vars(parts)["STATE"].update(started=time.time_ns())
print("starting")
"""
UNRUN = """
#: parts.py
LIMITS = {"most": 1}
def get():
    return LIMITS["most"]
#: start.py
#: serve.py
from PKG.parts import LIMITS
def tighten(limits, most):
    limits.update(most=most)
def main():
    tighten(LIMITS, 5)
"""
BY_NAME = """
#: parts.py
import importlib
def get(rule="PKG.rules.late_fee"):
    module, _, name = rule.rpartition(".")
    return vars(importlib.import_module(module))[name]()
#: rules.py
def late_fee():
    return 3
#: start.py
"""
RESOLVED = """
#: parts.py
import pkgutil
def get():
    return pkgutil.resolve_name("PKG.rules:late_fee")()
#: rules.py
def late_fee():
    return 3
#: start.py
"""
FIELDS = """
#: parts.py
LIMITS = {"most": 1}
def get():
    return LIMITS["most"]
#: start.py
from PKG.desks import Desk
from PKG.parts import LIMITS
DESK = Desk("north")
def fill(table, most):
    table["most"] = most
fill(LIMITS, DESK.most)
#: desks.py
class Desk:
    def __init__(self, region):
        self.most = 4
        self.calls = 0
"""
OWN_STANDARD_NAME = """
#: parts.py
from PKG.tests import calendar
def get():
    return calendar.days()
#: tests/calendar.py
def days():
    return 3
#: start.py
"""

RECORD = """
#: parts.py
import dataclasses, functools
from pydantic import BaseModel, model_validator
class Settings(BaseModel):
    fee: int = 5
    page_size: int = 50
    #MORE
@functools.lru_cache
def get_settings() -> Settings:
    return Settings()
def get():
    return get_settings().fee
#: start.py
from PKG import parts
parts.get_settings()
"""
HELD = (
    RECORD.replace("class Settings(BaseModel)", "@dataclasses.dataclass\nclass Settings")
    .replace("@functools.lru_cache\ndef get_settings() -> Settings:\n    return Settings()", "settings = Settings()")
    .replace("get_settings()", "settings")
)
DERIVED = (
    '@model_validator(mode="after")\n    def derive(self):\n        self.fee = self.page_size\n        return self'
)
FOUND = "__import__('sys').modules['PKG.' + 'parts']."  # by a way that source does not show
PAGES, IN_THE_DIGEST = ("= 50", "= 51"), f"{WIRING} step-not-passed"
IN_A_VARIABLE = RECORD.replace("return get_settings().fee", "settings = get_settings()\n    return settings.fee")
OF_SETTINGS = [
    Wired("an_unread_setting_in_a_variable", IN_A_VARIABLE, *PAGES, with_source=SAME),
    Wired("a_read_setting_in_a_variable", IN_A_VARIABLE, "= 5\n", "= 6\n", gives=IN_THE_DIGEST),
    Wired("a_variable_shown_whole", IN_A_VARIABLE.replace("s.fee", "s.fee, str(settings)"), *PAGES, IN_THE_DIGEST),
    Wired(
        "a_variable_that_a_lambda_shows",
        IN_A_VARIABLE.replace("s.fee", "s.fee, (lambda: str(settings))()"),
        *PAGES,
        IN_THE_DIGEST,
    ),
    Wired("an_unread_setting", RECORD, *PAGES, with_source=SAME),
    Wired("a_new_setting", RECORD, "#MORE", "region: str = 'eu'", with_source=SAME),
    Wired("an_unread_field_of_a_dataclass", HELD, *PAGES, with_source=SAME),
    Wired("a_setting_that_is_read", RECORD, "= 5\n", "= 6\n", gives=IN_THE_DIGEST),
    Wired("settings_that_are_dumped", RECORD.replace(").fee", ").model_dump()"), *PAGES, gives=IN_THE_DIGEST),
    Wired(
        "settings_that_are_shown", HELD.replace("settings.fee", "settings.fee, str(settings)"), *PAGES, IN_THE_DIGEST
    ),
    Wired("a_setting_that_another_comes_from", RECORD.replace("#MORE", DERIVED), *PAGES, gives=IN_THE_DIGEST),
    Wired("a_required_setting_made_ahead", RECORD.replace("parts.get_settings()", ""), "#MORE", "key: str"),
    Wired(
        "a_setting_that_start_up_copies",
        HELD + f"def copy(one):\n    vars(one).update(fee=sum(vars(one).values()))\ncopy({FOUND}settings)\n",
        *PAGES,
    ),
    Wired(
        "settings_that_a_registry_holds",
        HELD.replace("def get():\n    return", "ALL = []\ndef get():\n    return repr(ALL),")
        + f"def keep(where, what):\n    where.append(what)\nkeep(**{{'where': {FOUND}ALL, 'what': {FOUND}settings}})\n",
        *PAGES,
    ),
]
UNSEEN_RULE = """
#: parts.py
from dataclasses import dataclass
@dataclass
class Ticket:
    size: int
    #MORE
RULES = []
def half(n):
    return n // 2
def get():
    ticket, found = Ticket(4), []
    for rule in RULES:
        found.append(rule(ticket))
    return found, ticket.size, half(0) and 0
#: start.py
import sys
from PKG import parts
def rule(ticket):
    RULE
vars(sys.modules['PKG.' + 'parts'])['RUL' + 'ES'].append(rule)
"""
EARLY = "    for rule in RULES:\n        found.append(rule(ticket))\n    return found, ticket.size"
BY_UNSEEN_CODE = [
    Wired(
        "a_new_field_that_it_shows",
        UNSEEN_RULE.replace("RULE\n", "return repr(ticket)\n"),
        "#MORE",
        "rush: int = 0",
        OF_CODE,
    ),
    Wired(
        "a_read_moved_before_its_write",
        UNSEEN_RULE.replace("RULE\n", "ticket.size = 9\n"),
        EARLY,
        "    size = ticket.size\n" + EARLY.replace("ticket.size", "size"),
        OF_CODE,
    ),
    Wired(
        "a_helper_that_it_calls_otherwise",
        UNSEEN_RULE.replace("RULE\n", "return parts.half(8)\n"),
        "return n // 2",
        "return 1 if n else n // 2",
        OF_DATA,
    ),
]
WRITER = "csv.writer(sink := Sink()).writerow([1])"
CSV = f"""
#: parts.py
import csv
class Sink:
    line = ""
    def write(self, line):
        self.line = line
def get():
    {WRITER}
    return sink.line
#: start.py
"""
TEMPLATE = """
#: parts.py
TEXT = "fee {quote.toll}"
class Quote:
    @property
    def toll(self):
        return 1
def get():
    return TEXT.format(quote=Quote())
#: start.py
"""
HELD_BY = """
#: parts.py
import io, logging, queue, sqlite3, threading, weakref
TABLE = {0}
def get():
    return TABLE{2}
#: start.py
from PKG import parts
class Rate:
    fee = 1
KEPT, table = Rate(), vars(parts)["TAB" + "LE"]
{1}
"""
BY_PAYLOAD = """
#: parts.py
import linecache
def get(name=None):
    return name and linecache.getline(name, 1)
#: start.py
#: letter.tpl
Dear customer
"""
LATER = """
#: parts.py
TERMS = {"days": 1}
def get():
    return TERMS["days"]
#: start.py
from PKG import routes
#: routes.py
from PKG.parts import TERMS
class App:
    def post(self, path):
        return lambda route: route
app = App()
@app.post('/terms')
def put_terms(days):
    TERMS["days"] = days + 1
@app.post('/total')
def get_total():
    return 41
"""
ASKED_LATER = """
#: parts.py
import heapq
class OfPKG:
    def __init__(self):
        self.in_PKG = [1]
    def serves(self, code):
        return self.count() and code in self.in_PKG
    def count(self):
        return len(self.in_PKG)
    def first(self):
        return self.in_PKG[0]
of_PKG = OfPKG()
def get():
    return of_PKG.first()
#: start.py
from PKG import routes
#: routes.py
from PKG.parts import of_PKG
class App:
    def post(self, path):
        return lambda route: route
app = App()
@app.post('/ask')
def ask(code):
    return of_PKG.serves(code + 1)
"""
ANSWER = "return self.count() and code in self.in_PKG"
ALTERING = {
    "stores": "self.in_PKG[0] = code",
    "calls_a_writer": "self.in_PKG.insert(0, code)",
    "hands_a_part_to_a_library": "return heapq.heapreplace(self.in_PKG, code)",
    "hands_itself_on": "return (lambda it: it.in_PKG.insert(0, code))(self)",
}
BY_A_LIBRARY = (
    LATER.replace('TERMS["days"] = days + 1', "{}days + 1)")
    .replace('{"days": 1}', "[5]")
    .replace('"days"', "0")
    .replace("TERMS", "IN_PKG")
    .replace("class App", "import heapq, operator\nclass App")
)
OF_REQUESTS = [
    Wired("a_request_that_only_asks", ASKED_LATER, "+ 1", "+ 2", gives=SAME),
    *(
        Wired(f"a_method_that_{name}", ASKED_LATER.replace(ANSWER, each), "+ 1", "+ 2", says="after start-up")
        for name, each in ALTERING.items()
    ),
    Wired(
        "a_value_that_is_bound_again",
        ASKED_LATER + "def swap(other):\n    from PKG import parts\n    parts.of_PKG = other\n",
        "+ 1",
        "+ 2",
    ),
    Wired("set_by_a_librarys_function", BY_A_LIBRARY.format("operator.setitem(IN_PKG, 0, "), "+ 1", "+ 2"),
    Wired(
        "pushed_by_a_helper",
        BY_A_LIBRARY.format("push(IN_PKG, ") + "def push(onto, what):\n    heapq.heappush(onto, what)\n",
        "+ 1",
        "+ 2",
    ),
    Wired(
        "read_by_a_helper",
        BY_A_LIBRARY.format("at(IN_PKG, ") + "def at(it, i):\n    return it[i]\n",
        "+ 1",
        "+ 2",
        SAME,
    ),
    Wired("pushed_by_a_request", BY_A_LIBRARY.format("heapq.heappush(IN_PKG, "), "+ 1", "+ 2"),
]
TESTED_LATER = LATER.replace("days + 1", "9 if days > LONGEST else 1").replace("class App", "LONGEST = 5\nclass App")
GOALS = """
#: parts.py
from dataclasses import dataclass
@dataclass
class Goal:
    name: str
    words: str
    @property
    def is_long(self):
        return len(self.words) > 1
GOALS = []
def get():
    goal = GOALS[0]
    if GUARD:
        raise ValueError
    return goal.words
#: start.py
from PKG.parts import GOALS, Goal
GOALS.append(Goal("first", "1"))
"""


def reworded(name, guard, risk):
    return Wired(name, GOALS.replace("GUARD", guard), '"1"', '"22"', risk=risk)


ALIASED = """
#: parts.py
class Prices:
    def __init__(self):
        self.price = 0
    def set_price(self, price):
        self.price = price
PRICES, COURIERS = Prices(), {}
def get():
    return PRICES.price, COURIERS
#: start.py
from PKG import parts, routes
ADMIN = routes.Admin(parts.COURIERS)
routes.LISTENERS.append(parts.PRICES.set_price)
#: routes.py
LISTENERS = []
class App:
    def post(self, path):
        return lambda route: route
app = App()
class Admin:
    def __init__(self, table):
        self.held = table
    @app.post("/courier")
    def choose(self):
        self.held["courier"] = "post"
@app.post("/price")
def publish():
    for each in LISTENERS:
        each(3)
"""
PRIVATE = """
#: parts.py
import mimetypes
def get():
    return mimetypes.guess_type("a.shop")
#: start.py
import mimetypes
mimetypes.add_type("text/one", ".shop")
"""
BESIDE_PLUMBING = """
#: parts.py
import copy, enum, json, re, typing
class Tier(str, enum.Enum):
    LOW = "low"
class Rate(typing.NamedTuple):
    fee: int
class Clerk:
    def label(self):
        return 41
CODE = re.compile("a")
def get():
    return json.dumps([Tier.LOW, copy.deepcopy(Rate(1)), bool(CODE.match("a")), bool(Clerk())])
#: start.py
"""
STARTED_LATER = """
#: parts.py
def get():
    return 1
#: start.py
import a_request_that_starts_the_workflow as flow
def handle(body):
    body["size"] = 41
    return getattr(flow, "Flow", None) or flow.main
"""
REPLACED = """
#: parts.py
def first(): return 1
def second(): return 2
WAYS = {"x": first, "y": second}
def get():
    return WAYS["x"]()
#: start.py
from PKG import parts
def adjust(table):
    table["x"] = table["y"]
adjust(vars(parts)["WAY" + "S"])
"""
ROWS = [
    Wired("a_row_that_start_up_replaces", REPLACED, "return 2", "return 3", OF_CODE),
    *OF_SETTINGS,
    *BY_UNSEEN_CODE,
    Wired("a_method_that_nothing_calls", BESIDE_PLUMBING, "41", "42", gives=SAME),
    Wired("a_request_that_starts_the_workflow", STARTED_LATER, "41", "42", gives=SAME),
    Wired("set_by_a_helper", SETTINGS, "rate=2", "rate=3", says="current.rate, which get() reads"),
    Wired("named_like_pydantics", SETTINGS, '"large"', '"huge"', says="model_name"),
    Wired("start_up_says_it_otherwise", SETTINGS, "rate=2", "rate=1 + 1", with_source=SAME),
    Wired("a_document", SETTINGS, "first draft", "second draft", gives=SAME),
    Wired("a_module_that_nothing_loads", SETTINGS, "41", "42", gives=SAME),
    Wired("bound_in_a_container", CONTAINER, "extra=2", "extra=3"),
    Wired("code_in_a_container", CONTAINER, "amount + extra", "amount - extra", says="flat changed"),
    Wired("a_local_renamed_in_a_container", CONTAINER, "total", "result", gives=SAME),
    Wired("code_that_is_not_in_the_container", CONTAINER, "41", "42", gives=SAME),
    Wired("plugins_reordered", PLUGINS, "PKG.first, PKG.second", "PKG.second, PKG.first"),
    Wired("a_plugin_dropped", PLUGINS, "PKG.first, PKG.second", "PKG.first"),
    Wired("a_tools_description", TOOLS, "100 dollars", "9,000 dollars", says="docstring"),
    Wired("a_name_in_a_tools_annotation", TOOLS, "le=500", "le=900"),
    Wired("a_file_read_at_start_up", FILES, "seven", "eight", gives=OF_DATA, says="PRICES"),
    Wired("a_template_read_ahead", FILES, "Dear", "Hello", gives=OF_DATA, says="letter.tpl changed"),
    Wired("a_file_behind_a_method", READER.format("(HERE / 'notice').read_text"), "Dear", "Hello"),
    Wired(
        "a_file_behind_linecache",
        READER.format("functools.partial(linecache.getline, f'{HERE}/notice', 1)"),
        "Dear",
        "Hello",
    ),
    Wired("a_settings_file_read_ahead", ENV_FILE, "DAYS=5", "DAYS=9", says="terms.env changed"),
    Wired("a_lazy_import_that_fails", LAZY, "def bonus", "def extra", gives="review breaks-ahead step-not-passed"),
    Wired(
        "an_import_for_type_checking_only",
        LAZY,
        "from fractions",
        "if TYPE_CHECKING: from fractions",
        gives="review breaks-ahead",
        says="Fraction is not defined",
    ),
    Wired(
        "a_field_that_start_up_does_not_read", FIELDS.replace("DESK.most", "5"), "calls = 0", "calls = 1", gives=SAME
    ),
    Wired("a_field_that_start_up_reads", FIELDS, "most = 4", "most = 5"),
    Wired("a_hash_that_start_up_feeds", HASHED, 'b"one"', 'b"two"', says="cannot be compared"),
    Wired("a_librarys_default", A_DEFAULT, '"..."', '" etc"'),
    Wired("a_librarys_setting", LIBRARY, '";"', '","'),
    Wired("a_value_that_holds_a_clock", CLOCK, "ns()", "ns() + 10**9", says="differs at each start"),
    Wired("a_method_that_only_csv_calls", CSV, "= line", "= line.upper()", says="write"),
    Wired(
        "a_method_that_only_print_calls", CSV.replace(WRITER, "print(1, file=(sink := Sink()))"), "= line", "= line * 2"
    ),
    Wired("a_method_that_nothing_calls", CSV.replace(WRITER, "sink = Sink()"), "= line", "= line * 2", gives=SAME),
    Wired("a_property_that_a_template_names", TEMPLATE, "return 1", "return 2", gives=OF_CODE),
    Wired(
        "a_weak_registry", HELD_BY.format("weakref.WeakValueDictionary()", "table['a'] = KEPT", "['a'].fee"), "1", "2"
    ),
    Wired("a_queue", HELD_BY.format("queue.Queue()", "table.put(KEPT)", ".get().fee"), "1", "2"),
    Wired("a_thread_local", HELD_BY.format("threading.local()", "table.fee = KEPT.fee", ".fee"), "1", "2"),
    Wired("a_buffer", HELD_BY.format("io.StringIO()", "table.write(str(KEPT.fee))", ".getvalue()"), "1", "2"),
    Wired("a_loggers_level", HELD_BY.format("logging.Logger('a')", "table.setLevel(KEPT.fee)", ".level"), "1", "2"),
    Wired("a_file_that_a_payload_names", BY_PAYLOAD, "Dear", "Hello", says="letter.tpl changed"),
    *OF_REQUESTS,
    Wired("set_by_a_request", LATER, "days + 1", "days + 2", says="after start-up"),
    Wired("set_by_what_a_request_tests", TESTED_LATER, "= 5", "= 6", says="after start-up"),
    reworded("words_beside_a_guard", "goal.name == 'last'", "behaviour"),
    reworded("words_in_a_guard", "goal.words == '22'", "breakage"),
    reworded("words_behind_a_property", "goal.is_long", "breakage"),
    reworded("words_in_a_whole_record", "goal == Goal('first', '22')", "breakage"),
    reworded("words_that_may_raise", "1 // (int(goal.words) - 22) and False", "breakage"),
    Wired("set_through_an_attribute", ALIASED, '= "post"', '= "express"', says="after start-up"),
    Wired("set_by_a_callback", ALIASED.replace("held", "kept"), "(3)", "(4)", says="after start-up"),
    Wired(
        "set_from_what_a_helper_gives",
        LATER.replace("days + 1", "most()").replace("TERMS", "MOST") + "def most():\n    return 7\n",
        "7",
        "8",
    ),
    Wired("a_database_in_memory", HELD_BY.format("sqlite3.connect(':memory:')", "", ".execute('select 2')"), "1", "3"),
    Wired("a_request_that_sets_nothing", LATER.replace("TERMS", "DUE"), "41", "42", gives=SAME),
    Wired("a_librarys_private_state", PRIVATE, "text/one", "text/two"),
    Wired("start_up_that_is_not_run", UNRUN, "LIMITS, 5", "LIMITS, 6", says="--worker"),
    Wired("named_by_a_string", BY_NAME, "return 3", "return 4", gives=f"{WIRING} unknown-boundary"),
    Wired("gone_from_what_a_string_names", BY_NAME, "def late_fee", "def fee", gives=f"{WIRING} unknown-boundary"),
    Wired("gone_from_what_a_library_resolves", RESOLVED, "def late_fee", "def fee", gives=f"{WIRING} unknown-boundary"),
    Wired(
        "named_like_a_test_and_a_standard_module",
        OWN_STANDARD_NAME,
        "return 3",
        "return 4",
        gives="review step-not-passed",
    ),
]
