"""For each construct, a change that the frontier proof must clear, and one that it must not.

Every source begins with a command whose argument can safely change, since it is in the history.
"""

from tests.support.table import row

SAFE = {"gives": "migrate frontier"}
PAST = ("await a(0)", "await a(9)")


def flow(body, head=""):
    return f"{head}\nasync def main():\n    await a(0)\n" + "".join(
        f"    {line}\n" for line in body.strip("\n").split("\n")
    )


def pair(name, body, *unsafe, head="", says=""):
    source = flow(body, head)
    return [
        row(f"{name}_same", source, *PAST, **SAFE),
        row(f"{name}_differs", source, *unsafe, gives="review", says=says),
    ]


BOX = "class Box:\n    def __init__(self, size):\n        self.size = size\n"
HOSTILE = (
    BOX + "    def __repr__(self):\n        raise SystemExit\n    def __eq__(self, other):\n        raise SystemExit\n"
)
GUARD = """
class Guard:
    def __init__(self, name):
        self.name = name
    async def __aenter__(self):
        return None
    async def __aexit__(self, *error):
        await c(self.name)
"""
GATE = """
class Gate:
    def __init__(self, size):
        self.size = size
    async def __aenter__(self):
        {}
    async def __aexit__(self, *error):
        {}
        await c(self.size)
"""
ENTERING, LEAVING = GATE.format("await stop()", "pass"), GATE.format("pass", "await stop()")
TAKER = """
class Taker:
    def __init__(self, sizes):
        self.sizes = sizes
    async def __aenter__(self):
        return self.sizes.pop()
    async def __aexit__(self, *error):
        pass
"""
RATE = "import contextvars\nRATE = contextvars.ContextVar('rate')\n"
NAMESAKE = "class {}:\n    class Pricer:\n        def price(self):\n            return {}\n"
TALLY = """
def summing(function):
    seen = []
    return lambda n: seen.append(function(n)) or sum(seen)
@summing
def tally(n):
    return n
"""
HELPER = "async def helper(n):\n    doubled = n * 2\n    await stop()\n    return doubled\n"

ROWS = [
    *pair("local", "total = 5 + await b()\nawait stop()\nawait c(total)", "5 +", "6 +", says="variable total"),
    row("dead_local", flow("total = 5\nawait b(total)\nawait stop()\ntotal = 1\nawait c(total)"), "= 5", "= 6", **SAFE),
    row("renamed_local", flow("total = 5\nawait stop()\nawait c(total)"), "total", "amount", *PAST, **SAFE),
    row("branch_not_taken", flow("if await b() == 2:\n    await stop()\nelse:\n    await c(1)"), "c(1)", "c(2)", **SAFE),
    *pair("code_ahead", "await stop()\nawait c(1)", "c(1)", "c(2)", says="can still reach code_ahead_differs"),
    *pair("helper_frame", "await c(await helper(4))", "n * 2", "n * 3", head=HELPER, says="variable doubled"),
    *pair("helper_ahead", "await stop()\nawait helper(4)", "n * 2", "n * 3", head=HELPER),
    *pair("iterator", "for n in [1, 2, 3]:\n    await stop(n)", "2, 3]", "2, 4]", says="an iterator"),
    *pair("loop_head", "for n in range(3):\n    await b(7)\n    await stop()", "b(7)", "b(8)"),
    *pair("while_test", "n = 0\nwhile n < 3:\n    await stop()\n    n += 1", "< 3", "< 4"),
    *pair("handler", "try:\n    await stop()\nexcept ValueError:\n    await c(1)", "c(1)", "c(2)"),
    *pair("finally", "try:\n    await stop()\nfinally:\n    await c(1)", "c(1)", "c(2)"),
    *pair("pending_return", "try:\n    return 1\nfinally:\n    await stop()", "return 1", "return 2"),
    *pair("pending_exception", "try:\n    raise ValueError(1)\nfinally:\n    await stop()", "ValueError(1)", "ValueError(2)"),
    *pair("pending_break", "for n in range(3):\n    try:\n        if n == 0:\n            break\n    finally:\n        await stop()", "n == 0", "n == 1"),
    *pair("reraise", "try:\n    raise ValueError(1)\nexcept ValueError:\n    await stop()\n    raise", "ValueError(1)", "ValueError(2)"),
    *pair("context", "async with Guard('one'):\n    await stop()", "'one'", "'two'", head=GUARD),
    *pair("entering", "async with Gate(1):\n    await c(1)", "c(1)", "c(2)", head=ENTERING),
    *pair("entering_second", "sizes = [1]\nasync with Taker(sizes) as size, Gate(0):\n    await c(size)", "[1]", "[2]", head=TAKER + ENTERING, says="variable size"),
    *pair("leaving", "async with Gate(1):\n    await b()", "Gate(1)", "Gate(2)", head=LEAVING),
    row("left_block", flow("async with Gate(1):\n    await b(1)\nawait c()", LEAVING), "b(1)", "b(2)", **SAFE),
    *pair("leaving_with_a_result", "async with Gate(1), Guard(0):\n    return 1", "return 1", "return 2", head=LEAVING + GUARD),
    *pair("leaving_with_an_error", "async with Gate(1):\n    raise ValueError(1)", "ValueError(1)", "ValueError(2)", head=LEAVING),
    *pair("leaving_a_loop", "for n in range(3):\n    async with Gate(1):\n        if n == 0:\n            break", "n == 0", "n == 1", head=LEAVING),
    *pair("walrus", "sizes = [1]\nif (size := sizes.pop()) and not await stop():\n    await c(size)", "[1]", "[2]", says="variable size"),
    row("nested_deeply", flow("async with " + ", ".join(["Guard(0)"] * 9) + ":\n    await stop()", GUARD), *PAST, gives="review", says="cannot be compared"),
    *pair("operand", "rate = 2\nawait c((rate := rate + 1) + await stop())", "rate = 2", "rate = 3"),
    *pair("augmented", "total = 2\ntotal += await stop()\nreturn total", "total = 2", "total = 3"),
    *pair("match", "match await b():\n    case 2 as n:\n        await stop()\n        await c(n, 1)\n    case _:\n        pass", "n, 1", "n, 2"),
    *pair("comprehension", "sizes = [1, 2]\nreturn [n + await stop() for n in sizes]", "[1, 2]", "[1, 3]"),
    *pair("generator", "numbers = count(4)\nnext(numbers)\nawait stop()\nreturn next(numbers)", "count(4)", "count(5)", head="def count(n):\n    while True:\n        yield n\n        n += 1\n"),
    *pair("dataclass", "item = Item([SECRET])\nawait stop()\nawait c(item.tags)", "[SECRET]", "[SECRET * 2]", head="@dataclass\nclass Item:\n    tags: list\n", says="variable item"),
    *pair("model", "item = Item(size=1)\nawait stop()\nawait c(item.size)", "size=1", "size=2", head="class Item(BaseModel):\n    size: int\n"),
    *pair("hostile_type", "box = Box(1)\nawait stop()\nawait c(box.size)", "Box(1)", "Box(2)", head=HOSTILE),
    *pair("cycle", "box = Box(1)\nbox.me = [box]\nawait stop()\nawait c(box.me[0].size)", "Box(1)", "Box(2)", head=BOX),
    *pair("sharing", "left = []\nright = left\nawait stop()\nleft.append(1)\nawait c(right)", "right = left", "right = []", says="shared"),
    *pair("dict_order", "rates = {'a': 1, 'b': 2}\nawait stop()\nawait c(list(rates))", "'a': 1, 'b': 2", "'b': 2, 'a': 1"),
    *pair("set", "seen = {'a', 'b', 'c', (1, 'd')}\nawait stop()\nawait c('a' in seen)", "{'a',", "{'z',"),
    *pair("number_type", "size = 1\nawait stop()\nawait c(str(size))", "size = 1", "size = 1.0"),
    *pair("enum", "size = Size.BIG\nawait stop()\nawait c(size.value)", "BIG = 1", "BIG = 2", head="class Size(enum.Enum):\n    BIG = 1\n"),
    *pair("closure", "undo = [undoing(1)]\nawait stop()\nawait undo[0]()", "undoing(1)", "undoing(2)", head="def undoing(n):\n    return lambda: c(n)\n"),
    *pair("closure_code", "undo = [lambda: c(1)]\nawait stop()\nawait undo[0]()", "c(1)", "c(2)"),
    *pair("local_class", "rate = 1\nclass Pricer:\n    def price(self):\n        return rate\npricer = Pricer()\nawait stop()\nawait c(pricer.price())", "rate = 1", "rate = 2"),
    *pair("local_property", "rate = 1\nclass Pricer:\n    @property\n    def price(self):\n        return rate\npricer = Pricer()\nawait stop()\nawait c(pricer.price)", "rate = 1", "rate = 2"),
    *pair("set_order", "seen = set([0, 8])\nawait stop()\nawait c(list(seen))", "0, 8", "8, 0"),
    *pair("class_state", "Box.size = 1\nawait stop()\nawait c(Box.size)", "size = 1", "size = 2", head="class Box:\n    size = 0\n"),
    *pair("class_holds_a_date", "Box.day = datetime.date(2020, 1, 1)\nawait stop()\nawait c(str(Box().day))", "2020", "2021", head="import datetime\nclass Box:\n    day = None\n"),
    *pair("class_holds_a_function", "Box.fee = fee(1)\nawait stop()\nawait c(Box().fee())", "fee(1)", "fee(2)", head="class Box:\n    pass\ndef fee(n):\n    return lambda self: n\n"),
    *pair("class_state_by_instance", "box = Box()\nbox.seen.append(1)\nawait stop()\nawait c(box.seen)", "append(1)", "append(2)", head="class Box:\n    seen = []\n"),
    *pair("function_attribute", "fee.rate = 1\nawait stop()\nawait c(fee())", "rate = 1", "rate = 2", head="def fee():\n    return fee.rate\n"),
    *pair("mutable_default", "note(1)\nawait stop()\nawait c(note(0))", "note(1)", "note(2)", head="def note(n, seen=[]):\n    seen.append(n)\n    return seen\n"),
    *pair("global_rebound", "global RATE\nRATE = 1\nawait stop()\nawait c(RATE)", "RATE = 1", "RATE = 2", head="RATE = 0\n"),
    row("global_made", flow("global RATE\nRATE = 1\nawait stop()\nawait c(RATE)"), "RATE = 1", "RATE = 2", gives="review"),
    *pair("alias_rebound", "global RATE\nRATE = 1\nawait stop()\nawait c(RATE)", "RATE = 1", "RATE = 2", head="USUAL = 0\nRATE = USUAL\n"),
    *pair("import_rebound", "global pi\npi = 1\nawait stop()\nawait c(pi)", "pi = 1", "pi = 2", head="from math import pi\n"),
    *pair("namesakes", "pricer = [Old.Pricer, New.Pricer][0]()\nawait stop()\nawait c(pricer.price())", "[0]", "[1]", head=NAMESAKE.format("Old", 1) + NAMESAKE.format("New", 2)),
    *pair("module_closure", "add(1)\nawait stop()\nawait c(add(0))", "add(1)", "add(2)", head="def adder():\n    total = 0\n    def add(n):\n        nonlocal total\n        total += n\n        return total\n    return add\nadd = adder()\n"),
    *pair("tuple_of_lists", "PAIR[0].append(1)\nawait stop()\nawait c(PAIR)", "append(1)", "append(2)", head="PAIR = ([], [])\n"),
    *pair("context_variable", "RATE.set(1)\nawait stop()\nawait c(RATE.get())", "set(1)", "set(2)", head=RATE),
    *pair("exception_context", "try:\n    try:\n        raise KeyError(1)\n    except KeyError:\n        raise ValueError\nexcept ValueError as error:\n    await stop()\n    await c(error.__context__.args)", "KeyError(1)", "KeyError(2)"),
    *pair("enum_attribute", "Size.BIG.seen = 1\nawait stop()\nawait c(Size.BIG.seen)", "seen = 1", "seen = 2", head="class Size(enum.Enum):\n    BIG = 1\n"),
    *pair("fields_set", "item = Item(size=0)\nawait stop()\nawait c(item.model_dump(exclude_unset=True))", "size=0)", ")", head="class Item(BaseModel):\n    size: int = 0\n"),
    *pair("lazy_map", "sizes = map(abs, [1, 2])\nnext(sizes)\nawait stop()\nawait c(list(sizes))", "1, 2]", "1, 3]"),
    row("lazy_expression", flow("rate = 1\nsizes = (n * rate for n in [1, 2])\nawait stop()\nawait c(list(sizes))"), "rate = 1", "rate = 2", gives="review"),
    *pair("context_token", "RATE.set(1)\ntoken = RATE.set(0)\nawait stop()\nRATE.reset(token)\nawait c(RATE.get())", "set(1)", "set(2)", head=RATE),
    *pair("inner_function", "rate = 1\ndef price():\n    return rate\nawait stop()\nawait c(price())", "rate = 1", "rate = 2"),
    *pair("bound_method", "add = [1].append\nawait stop()\nadd(0)\nawait c(add.__self__)", "[1]", "[2]"),
    *pair("cached_property", "box = Box()\nbox.sizes.append(1)\nawait stop()\nawait c(box.sizes)", "append(1)", "append(2)", head="class Box:\n    @functools.cached_property\n    def sizes(self):\n        return []\n"),
    *pair("private_attribute", "item = Item()\nitem._size = 1\nawait stop()\nawait c(item._size)", "size = 1", "size = 2", head="class Item(BaseModel):\n    _size: int = 0\n"),
    *pair("held_class", "kind = Box\nkind.size = 1\nawait stop()\nawait c(Box.size)", "size = 1", "size = 2", head="class Box:\n    size = 0\n"),
    *pair("function_by_alias", "other = fee\nother.rate = 1\nawait stop()\nawait c(fee())", "rate = 1", "rate = 2", head="def fee():\n    return fee.rate\n"),
    *pair("counter", "next(IDS)\nawait stop()\nawait c(next(IDS))", "next(IDS)\n    await stop", "pass\n    await stop", head="IDS = iter(range(9))\n"),
    *pair("own_dice", "dice = random.Random(1)\nawait stop()\nawait c(dice.random())", "Random(1)", "Random(2)", head="import random\n"),
    *pair("named_tuple", "item = Item(1)\nawait stop()\nawait c(item.size)", "Item(1)", "Item(2)", head="import typing\nclass Item(typing.NamedTuple):\n    size: int\n"),
    *pair("slots", "item = Item(1)\nawait stop()\nawait c(item.size)", "Item(1)", "Item(2)", head="@dataclass(slots=True, frozen=True)\nclass Item:\n    size: int\n"),
    *pair("counting", "seen = collections.Counter('a')\nawait stop()\nawait c(seen['a'])", "Counter('a')", "Counter('aa')", head="import collections\n"),
    *pair("pattern", "found = re.compile('a')\nawait stop()\nawait c(found.pattern)", "'a'", "'b'", head="import re\n"),
    *pair("exit_stack", "async with contextlib.AsyncExitStack() as undo:\n    undo.callback(print, 1)\n    await stop()", "print, 1", "print, 2"),
    *pair("generator_manager", "async with scope(1):\n    await stop()", "scope(1)", "scope(2)", head="@contextlib.asynccontextmanager\nasync def scope(n):\n    yield\n    await c(n)\n"),
    *pair("partial", "undo = [functools.partial(c, 1)]\nawait stop()\nawait undo[0]()", "c, 1", "c, 2"),
    *pair("module_value", "SEEN.append(1)\nawait stop()\nawait c(SEEN)", "append(1)", "append(2)", head="SEEN = []\n", says="SEEN"),
    *pair("cached", "rates().append(1)\nawait stop()\nawait c(rates())", "append(1)", "append(2)", head="@functools.cache\ndef rates():\n    return []\n"),
    *pair("cached_bounded", "rates()['a'] = 1\nawait stop()\nawait c(rates())", "= 1", "= 2", head="@functools.lru_cache\ndef rates():\n    return {}\n"),
    *pair("decorators_state", "tally(1)\nawait stop()\nawait c(tally(0))", "tally(1)", "tally(2)", head=TALLY),
    row("library_state", flow("decimal.getcontext().prec = 5\nawait stop()\nawait c(str(decimal.Decimal(1) / 3))", "import decimal"), "= 5", "= 6", gives="review", says="the state of decimal"),
    row("library_callback", flow("return sorted([1, 2], key=lambda n: n + await_(n))", "def await_(n):\n    return stop()\n"), *PAST, gives="review", says="cannot be compared"),
]  # fmt: skip

CONCURRENT = [
    *pair("task", "late = asyncio.create_task(helper(4))\nawait c(await late)", "helper(4)", "helper(5)", head=HELPER),
    *pair("gather", "await c(await asyncio.gather(give(1), stop()))", "give(1)", "give(2)", head="async def give(n):\n    return n\n"),
]  # fmt: skip

WAIT = "await workflow.wait_condition(lambda: False)"
TEMPORAL_ONLY = [
    *pair("predicate", "limit = 1\nawait workflow.wait_condition(lambda: limit > 5)", "limit = 1", "limit = 2"),
    *pair("attribute", f"self.total = 1\n{WAIT}\nawait c(self.total)", "= 1", "= 2", says="self.total"),
    *pair("draws", f"workflow.uuid4()\n{WAIT}\nawait c(workflow.random().random())", "workflow.uuid4()", "pass", says="random"),
    row("draws_behind", flow(f"workflow.uuid4()\n{WAIT}\nawait c()"), "workflow.uuid4()", "pass", **SAFE),
    *pair("late_handler", f"size = 1\nworkflow.set_signal_handler('go', lambda: b(size))\n{WAIT}", "size = 1", "size = 2"),
]  # fmt: skip
