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
