"""For each construct, a change that the frontier proof must clear, and one that it must not.

Every source begins with `a(0)`, whose argument can safely change, since it is in the history.
`says` is the obstacle that stops the proof, in the words of the async dialect.
"""

from tests.support.table import row


def pair(name, *, source, old, new, gives, says, above="", on_temporal=None):
    return [
        row(f"{name}_same", above=above, source=source, old="await a(0)", new="await a(9)", gives="migrate frontier"),
        row(
            f"{name}_differs",
            above=above,
            source=source,
            old=old,
            new=new,
            gives=gives,
            says=says,
            on_temporal=on_temporal,
        ),
    ]


CODE_AHEAD = "the run can still reach ..., where the code ahead differs"
HIDDEN = "an iterator, context manager, operand or exception in main differs"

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
HELPER = """
async def helper(n):
    doubled = n * 2
    await stop()
    return doubled
"""

ROWS = [
    *pair(
        "attribute_named_like_pydantics",
        source="""
            class Agent:
                pass
            async def main():
                await a(0)
                agent = Agent()
                agent.model_name = "small"
                await stop()
                await c(agent.model_name)
        """,
        old='"small"',
        new='"large"',
        gives="review root-changed",
        says="variable agent of main differs",
    ),
    *pair(
        "state_that_only_a_step_reads",
        above="import contextvars\nTENANT = contextvars.ContextVar('tenant')\n",
        source="""
            async def main():
                await a(0)
                TENANT.set("north")
                await stop()
                await c()
        """,
        old='"north"',
        new='"south"',
        on_temporal="migrate frontier",  # an activity does not inherit the workflow's context
        gives="review root-changed",
        says="differs",
    ),
    *pair(
        "local",
        source="""
            async def main():
                await a(0)
                total = 5 + await b()
                await stop()
                await c(total)
        """,
        old="5 +",
        new="6 +",
        gives="review root-changed",
        says="variable total of main differs",
    ),
    row(
        "dead_local",
        source="""
            async def main():
                await a(0)
                total = 5
                await b(total)
                await stop()
                total = 1
                await c(total)
        """,
        old="= 5",
        new="= 6",
        gives="migrate frontier",
    ),
    row(
        "renamed_local",
        source="""
            async def main():
                await a(0)
                total = 5
                await stop()
                await c(total)
        """,
        old=("total", "await a(0)"),
        new=("amount", "await a(9)"),
        gives="migrate frontier",
    ),
    row(
        "branch_not_taken",
        source="""
            async def main():
                await a(0)
                if await b() == 2:
                    await stop()
                else:
                    await c(1)
        """,
        old="c(1)",
        new="c(2)",
        gives="migrate frontier",
    ),
    *pair(
        "code_ahead",
        source="""
            async def main():
                await a(0)
                await stop()
                await c(1)
        """,
        old="c(1)",
        new="c(2)",
        gives="review root-changed",
        says="the run can still reach code_ahead_differs..., where the code ahead differs",
    ),
    *pair(
        "helper_frame",
        above=HELPER,
        source="""
            async def main():
                await a(0)
                await c(await helper(4))
        """,
        old="n * 2",
        new="n * 3",
        gives="review value-drift",
        says="variable doubled of helper differs",
    ),
    *pair(
        "helper_ahead",
        above=HELPER,
        source="""
            async def main():
                await a(0)
                await stop()
                await c(await helper(4))
        """,
        old="n * 2",
        new="n * 3",
        gives="review step-not-passed",
        says="the run can still reach ..., where helper differs",
    ),
    *pair(
        "iterator",
        source="""
            async def main():
                await a(0)
                for n in [1, 2, 3]:
                    await stop(n)
        """,
        old="2, 3]",
        new="2, 4]",
        gives="review root-changed",
        says=HIDDEN,
    ),
    *pair(
        "loop_head",
        source="""
            async def main():
                await a(0)
                for n in range(3):
                    await b(7)
                    await stop()
        """,
        old="b(7)",
        new="b(8)",
        gives="review root-changed input-drift",
        says=CODE_AHEAD,
    ),
    *pair(
        "while_test",
        source="""
            async def main():
                await a(0)
                n = 0
                while n < 3:
                    await stop()
                    n += 1
        """,
        old="< 3",
        new="< 4",
        gives="review root-changed",
        says=CODE_AHEAD,
    ),
    *pair(
        "handler",
        source="""
            async def main():
                await a(0)
                try:
                    await stop()
                except ValueError:
                    await c(1)
        """,
        old="c(1)",
        new="c(2)",
        gives="review root-changed",
        says=CODE_AHEAD,
    ),
    *pair(
        "finally",
        source="""
            async def main():
                await a(0)
                try:
                    await stop()
                finally:
                    await c(1)
        """,
        old="c(1)",
        new="c(2)",
        gives="review root-changed",
        says=CODE_AHEAD,
    ),
    *pair(
        "pending_return",
        source="""
            async def main():
                await a(0)
                try:
                    return 1
                finally:
                    await stop()
        """,
        old="return 1",
        new="return 2",
        gives="review root-changed",
        says=HIDDEN,
    ),
    *pair(
        "pending_exception",
        source="""
            async def main():
                await a(0)
                try:
                    raise ValueError(1)
                finally:
                    await stop()
        """,
        old="ValueError(1)",
        new="ValueError(2)",
        gives="review root-changed",
        says=HIDDEN,
    ),
    *pair(
        "pending_break",
        source="""
            async def main():
                await a(0)
                for n in range(3):
                    try:
                        if n == 0:
                            break
                    finally:
                        await stop()
        """,
        old="n == 0",
        new="n == 1",
        gives="review root-changed",
        says=CODE_AHEAD,
    ),
    *pair(
        "pending_break_alone",
        source="""
            async def main():
                await a(0)
                flags = [True]
                for n in range(3):
                    try:
                        if flags and flags.pop():
                            break
                    finally:
                        await stop()
        """,
        old="[True]",
        new="[False]",
        gives="review root-changed",
        says=HIDDEN,
    ),
    *pair(
        "reraise",
        source="""
            async def main():
                await a(0)
                try:
                    raise ValueError(1)
                except ValueError:
                    await stop()
                    raise
        """,
        old="ValueError(1)",
        new="ValueError(2)",
        gives="review root-changed",
        says=HIDDEN,
    ),
    *pair(
        "context",
        above=GUARD,
        source="""
            async def main():
                await a(0)
                async with Guard('one'):
                    await stop()
        """,
        old="'one'",
        new="'two'",
        gives="review root-changed",
        says=HIDDEN,
    ),
    *pair(
        "entering",
        above=ENTERING,
        source="""
            async def main():
                await a(0)
                async with Gate(1):
                    await c(1)
        """,
        old="c(1)",
        new="c(2)",
        gives="review root-changed",
        says=CODE_AHEAD,
    ),
    *pair(
        "entering_second",
        above=TAKER + ENTERING,
        source="""
            async def main():
                await a(0)
                sizes = [1]
                async with Taker(sizes) as size, Gate(0):
                    await c(size)
        """,
        old="[1]",
        new="[2]",
        gives="review root-changed",
        says="variable size of main differs",
    ),
    *pair(
        "leaving",
        above=LEAVING,
        source="""
            async def main():
                await a(0)
                async with Gate(1):
                    await b()
        """,
        old="Gate(1)",
        new="Gate(2)",
        gives="review root-changed",
        says="variable self of __aexit__ differs",
    ),
    row(
        "left_block",
        above=LEAVING,
        source="""
            async def main():
                await a(0)
                async with Gate(1):
                    await b(1)
                await c()
        """,
        old="b(1)",
        new="b(2)",
        gives="migrate frontier",
    ),
    *pair(
        "leaving_with_a_result",
        above=LEAVING + GUARD,
        source="""
            async def main():
                await a(0)
                async with Gate(1), Guard(0):
                    return 1
        """,
        old="return 1",
        new="return 2",
        gives="review root-changed",
        says=HIDDEN,
    ),
    *pair(
        "leaving_with_an_error",
        above=LEAVING,
        source="""
            async def main():
                await a(0)
                async with Gate(1):
                    raise ValueError(1)
        """,
        old="ValueError(1)",
        new="ValueError(2)",
        gives="review root-changed",
        says=HIDDEN,
    ),
    *pair(
        "leaving_a_loop",
        above=LEAVING,
        source="""
            async def main():
                await a(0)
                for n in range(3):
                    async with Gate(1):
                        if n == 0:
                            break
        """,
        old="n == 0",
        new="n == 1",
        gives="review root-changed",
        says=CODE_AHEAD,
    ),
    *pair(
        "leaving_a_loop_alone",
        above=LEAVING,
        source="""
            async def main():
                await a(0)
                flags = [True]
                for n in range(3):
                    async with Gate(1):
                        if flags and flags.pop():
                            break
        """,
        old="[True]",
        new="[False]",
        gives="review root-changed",
        says=HIDDEN,
    ),
    *pair(
        "walrus",
        source="""
            async def main():
                await a(0)
                sizes = [1]
                if (size := sizes.pop()) and not await stop():
                    await c(size)
        """,
        old="[1]",
        new="[2]",
        gives="review root-changed",
        says="variable size of main differs",
    ),
    row(
        "nested_deeply",
        above=GUARD,
        source="""
            async def main():
                await a(0)
                async with (
                    Guard(0), Guard(0), Guard(0),
                    Guard(0), Guard(0), Guard(0),
                    Guard(0), Guard(0), Guard(0),
                ):
                    await stop()
        """,
        old="await a(0)",
        new="await a(9)",
        gives="review root-changed input-drift",
        says="cannot be compared: ... in something other than a plain call",
    ),
    *pair(
        "operand",
        source="""
            async def main():
                await a(0)
                rate = 2
                await c((rate := rate + 1) + await stop())
        """,
        old="rate = 2",
        new="rate = 3",
        gives="review root-changed",
        says="variable rate of main differs",
    ),
    *pair(
        "operand_alone",
        source="""
            async def main():
                await a(0)
                rates = [2]
                await c(rates.pop() + await stop())
        """,
        old="[2]",
        new="[3]",
        gives="review root-changed",
        says=HIDDEN,
    ),
    *pair(
        "augmented",
        source="""
            async def main():
                await a(0)
                total = 2
                total += await stop()
                return total
        """,
        old="total = 2",
        new="total = 3",
        gives="review root-changed",
        says="variable total of main differs",
    ),
    *pair(
        "match",
        source="""
            async def main():
                await a(0)
                match await b():
                    case 2 as n:
                        await stop()
                        await c(n, 1)
                    case _:
                        pass
        """,
        old="n, 1",
        new="n, 2",
        gives="review root-changed",
        says=CODE_AHEAD,
    ),
    *pair(
        "comprehension",
        source="""
            async def main():
                await a(0)
                sizes = [1, 2]
                return [n + await stop() for n in sizes]
        """,
        old="[1, 2]",
        new="[1, 3]",
        gives="review root-changed",
        says="variable sizes of main differs",
    ),
    *pair(
        "comprehension_alone",
        source="""
            async def main():
                await a(0)
                batches = [[1, 2]]
                return [n + await stop() for n in batches.pop()]
        """,
        old="[1, 2]",
        new="[1, 3]",
        gives="review root-changed",
        says=HIDDEN,
    ),
    *pair(
        "generator",
        source="""
            def count(n):
                while True:
                    yield n
                    n += 1
            async def main():
                await a(0)
                numbers = count(4)
                next(numbers)
                await stop()
                return next(numbers)
        """,
        old="count(4)",
        new="count(5)",
        gives="review root-changed",
        says="variable n of count differs",
    ),
    *pair(
        "dataclass",
        source="""
            @dataclass
            class Item:
                tags: list
            async def main():
                await a(0)
                item = Item([SECRET])
                await stop()
                await c(item.tags)
        """,
        old="[SECRET]",
        new="[SECRET * 2]",
        gives="review root-changed",
        says="variable item of main differs",
    ),
    *pair(
        "model",
        source="""
            class Item(BaseModel):
                size: int
            async def main():
                await a(0)
                item = Item(size=1)
                await stop()
                await c(item.size)
        """,
        old="size=1",
        new="size=2",
        gives="review root-changed",
        says="variable item of main differs",
    ),
    *pair(
        "hostile_type",
        source="""
            class Box:
                def __init__(self, size):
                    self.size = size
                def __repr__(self):
                    raise SystemExit
                def __eq__(self, other):
                    raise SystemExit
            async def main():
                await a(0)
                box = Box(1)
                await stop()
                await c(box.size)
        """,
        old="Box(1)",
        new="Box(2)",
        gives="review root-changed",
        says="variable box of main differs",
    ),
    *pair(
        "cycle",
        source="""
            class Box:
                def __init__(self, size):
                    self.size = size
            async def main():
                await a(0)
                box = Box(1)
                box.me = [box]
                await stop()
                await c(box.me[0].size)
        """,
        old="Box(1)",
        new="Box(2)",
        gives="review root-changed",
        says="variable box of main differs",
    ),
    *pair(
        "sharing",
        source="""
            async def main():
                await a(0)
                left = []
                right = left
                await stop()
                left.append(1)
                await c(right)
        """,
        old="right = left",
        new="right = []",
        gives="review root-changed",
        says="variable right of main is shared with other values under one build than under the other",
    ),
    *pair(
        "dict_order",
        source="""
            async def main():
                await a(0)
                rates = {'a': 1, 'b': 2}
                await stop()
                await c(list(rates))
        """,
        old="'a': 1, 'b': 2",
        new="'b': 2, 'a': 1",
        gives="review root-changed",
        says="variable rates of main differs",
    ),
    *pair(
        "set",
        source="""
            async def main():
                await a(0)
                seen = {'a', 'b', 'c', (1, 'd')}
                await stop()
                await c('a' in seen)
        """,
        old="{'a',",
        new="{'z',",
        gives="review root-changed",
        says="variable seen of main differs",
    ),
    *pair(
        "number_type",
        source="""
            async def main():
                await a(0)
                size = 1
                await stop()
                await c(str(size))
        """,
        old="size = 1",
        new="size = 1.0",
        gives="review root-changed",
        says="variable size of main differs",
    ),
    *pair(
        "enum",
        source="""
            class Size(enum.Enum):
                BIG = 1
            async def main():
                await a(0)
                size = Size.BIG
                await stop()
                await c(size.value)
        """,
        old="BIG = 1",
        new="BIG = 2",
        gives="review root-changed",
        says=CODE_AHEAD,
    ),
    *pair(
        "closure",
        source="""
            def undoing(n):
                return lambda: c(n)
            async def main():
                await a(0)
                undo = [undoing(1)]
                await stop()
                await undo[0]()
        """,
        old="undoing(1)",
        new="undoing(2)",
        gives="review root-changed",
        says="variable undo of main differs",
    ),
    *pair(
        "closure_code",
        source="""
            async def main():
                await a(0)
                undo = [lambda: c(1)]
                await stop()
                await undo[0]()
        """,
        old="c(1)",
        new="c(2)",
        gives="review step-not-passed",
        says="the run can still reach ..., where ...<lambda> differs",
    ),
    *pair(
        "local_class",
        source="""
            async def main():
                await a(0)
                rate = 1
                class Pricer:
                    def price(self):
                        return rate
                pricer = Pricer()
                await stop()
                await c(pricer.price())
        """,
        old="rate = 1",
        new="rate = 2",
        gives="review root-changed",
        says="variable pricer of main differs",
    ),
    *pair(
        "local_property",
        source="""
            async def main():
                await a(0)
                rate = 1
                class Pricer:
                    @property
                    def price(self):
                        return rate
                pricer = Pricer()
                await stop()
                await c(pricer.price)
        """,
        old="rate = 1",
        new="rate = 2",
        gives="review root-changed",
        says="variable pricer of main differs",
    ),
    *pair(
        "set_order",
        source="""
            async def main():
                await a(0)
                seen = set([0, 8])
                await stop()
                await c(list(seen))
        """,
        old="0, 8",
        new="8, 0",
        gives="review root-changed",
        says="variable seen of main differs",
    ),
    *pair(
        "class_state",
        source="""
            class Box:
                size = 0
            async def main():
                await a(0)
                Box.size = 1
                await stop()
                await c(Box.size)
        """,
        old="size = 1",
        new="size = 2",
        gives="review root-changed",
        says="Box.size differs",
    ),
    *pair(
        "class_holds_a_date",
        source="""
            import datetime
            class Box:
                day = None
            async def main():
                await a(0)
                Box.day = datetime.date(2020, 1, 1)
                await stop()
                await c(str(Box().day))
        """,
        old="2020",
        new="2021",
        gives="review root-changed",
        says="Box... differs",
    ),
    *pair(
        "class_holds_a_function",
        source="""
            class Box:
                pass
            def fee(n):
                return lambda self: n
            async def main():
                await a(0)
                Box.fee = fee(1)
                await stop()
                await c(Box().fee())
        """,
        old="fee(1)",
        new="fee(2)",
        gives="review root-changed",
        says="Box differs",
    ),
    *pair(
        "class_state_by_instance",
        source="""
            class Box:
                seen = []
            async def main():
                await a(0)
                box = Box()
                box.seen.append(1)
                await stop()
                await c(box.seen)
        """,
        old="append(1)",
        new="append(2)",
        gives="review root-changed",
        says="variable box of main differs",
    ),
    *pair(
        "function_attribute",
        source="""
            def fee():
                return fee.rate
            async def main():
                await a(0)
                fee.rate = 1
                await stop()
                await c(fee())
        """,
        old="rate = 1",
        new="rate = 2",
        gives="review root-changed",
        says="fee differs",
    ),
    *pair(
        "mutable_default",
        source="""
            def note(n, seen=[]):
                seen.append(n)
                return seen
            async def main():
                await a(0)
                note(1)
                await stop()
                await c(note(0))
        """,
        old="note(1)",
        new="note(2)",
        gives="review root-changed",
        says="note differs",
    ),
    *pair(
        "global_rebound",
        source="""
            RATE = 0
            async def main():
                await a(0)
                global RATE
                RATE = 1
                await stop()
                await c(RATE)
        """,
        old="RATE = 1",
        new="RATE = 2",
        gives="review root-changed",
        says="RATE differs",
    ),
    row(
        "global_made",
        source="""
            async def main():
                await a(0)
                global RATE
                RATE = 1
                await stop()
                await c(RATE)
        """,
        old="RATE = 1",
        new="RATE = 2",
        gives="review root-changed unknown-boundary",
        says="the run can still reach it",
    ),
    row(
        "hash_object",
        source="""
            import hashlib
            async def main():
                checksum = hashlib.sha256(b"one")
                await stop()
                await c(checksum.hexdigest())
        """,
        old='b"one"',
        new='b"two"',
        gives="review root-changed",
        says="variable checksum of main cannot be compared",
    ),
    *pair(
        "match_object",
        source="""
            import re
            async def main():
                await a(0)
                found = re.compile("a|ab").match("ab")
                await stop()
                await c(found.group())
        """,
        old=".match(",
        new=".fullmatch(",
        gives="review root-changed",
        says="variable found of main differs",
    ),
    *pair(
        "large_state",
        source="""
            async def main():
                await a(0)
                lines = [{"number": str(n), "sizes": [n % 7]} for n in range(3000)]
                lines[1500]["sizes"].append(1)
                await stop()
                await c(sum(sum(each["sizes"]) for each in lines))
        """,
        old="append(1)",
        new="append(2)",
        gives="review root-changed",
        says="variable lines of main differs",
    ),
    *pair(
        "sharing_inside_a_large_state",
        source="""
            async def main():
                await a(0)
                lines = [{"sizes": [0]} for n in range(3000)]
                last = lines[5]["sizes"]
                await stop()
                last.append(1)
                await c(lines[5]["sizes"])
        """,
        old='last = lines[5]["sizes"]',
        new='last = lines[6]["sizes"]',
        gives="review root-changed",
        says="variable lines of main differs",
    ),
    *pair(
        "alias_rebound",
        source="""
            USUAL = 0
            RATE = USUAL
            async def main():
                await a(0)
                global RATE
                RATE = 1
                await stop()
                await c(RATE)
        """,
        old="RATE = 1",
        new="RATE = 2",
        gives="review root-changed",
        says="RATE differs",
    ),
    *pair(
        "import_rebound",
        source="""
            from math import pi
            async def main():
                await a(0)
                global pi
                pi = 1
                await stop()
                await c(pi)
        """,
        old="pi = 1",
        new="pi = 2",
        gives="review root-changed",
        says="pi differs",
    ),
    *pair(
        "namesakes",
        source="""
            class Old:
                class Pricer:
                    def price(self):
                        return 1
            class New:
                class Pricer:
                    def price(self):
                        return 2
            async def main():
                await a(0)
                pricer = [Old.Pricer, New.Pricer][0]()
                await stop()
                await c(pricer.price())
        """,
        old="[0]",
        new="[1]",
        gives="review root-changed",
        says="variable pricer of main differs",
    ),
    *pair(
        "module_closure",
        source="""
            def adder():
                total = 0
                def add(n):
                    nonlocal total
                    total += n
                    return total
                return add
            add = adder()
            async def main():
                await a(0)
                add(1)
                await stop()
                await c(add(0))
        """,
        old="add(1)",
        new="add(2)",
        gives="review root-changed",
        says="add differs",
    ),
    *pair(
        "tuple_of_lists",
        source="""
            PAIR = ([], [])
            async def main():
                await a(0)
                PAIR[0].append(1)
                await stop()
                await c(PAIR)
        """,
        old="append(1)",
        new="append(2)",
        gives="review root-changed",
        says="PAIR differs",
    ),
    *pair(
        "context_variable",
        source="""
            import contextvars
            RATE = contextvars.ContextVar('rate')
            async def main():
                await a(0)
                RATE.set(1)
                await stop()
                await c(RATE.get())
        """,
        old="set(1)",
        new="set(2)",
        gives="review root-changed",
        says="RATE differs",
    ),
    *pair(
        "exception_context",
        source="""
            async def main():
                await a(0)
                try:
                    try:
                        raise KeyError(1)
                    except KeyError:
                        raise ValueError
                except ValueError as error:
                    await stop()
                    await c(error.__context__.args)
        """,
        old="KeyError(1)",
        new="KeyError(2)",
        gives="review root-changed",
        says="variable error of main differs",
    ),
    *pair(
        "enum_attribute",
        source="""
            class Size(enum.Enum):
                BIG = 1
            async def main():
                await a(0)
                Size.BIG.seen = 1
                await stop()
                await c(Size.BIG.seen)
        """,
        old="seen = 1",
        new="seen = 2",
        gives="review root-changed",
        says="Size.BIG differs",
    ),
    *pair(
        "fields_set",
        source="""
            class Item(BaseModel):
                size: int = 0
            async def main():
                await a(0)
                item = Item(size=0)
                await stop()
                await c(item.model_dump(exclude_unset=True))
        """,
        old="size=0)",
        new=")",
        gives="review root-changed",
        says="variable item of main differs",
    ),
    *pair(
        "lazy_map",
        source="""
            async def main():
                await a(0)
                sizes = map(abs, [1, 2])
                next(sizes)
                await stop()
                await c(list(sizes))
        """,
        old="1, 2]",
        new="1, 3]",
        gives="review root-changed",
        says="variable sizes of main differs",
    ),
    row(
        "lazy_expression",
        source="""
            async def main():
                await a(0)
                rate = 1
                sizes = (n * rate for n in [1, 2])
                await stop()
                await c(list(sizes))
        """,
        old="rate = 1",
        new="rate = 2",
        gives="review root-changed",
        says="variable sizes of main cannot be compared: <genexpr> at ... cannot be told apart in the source",
    ),
    *pair(
        "context_token",
        source="""
            import contextvars
            RATE = contextvars.ContextVar('rate')
            async def main():
                await a(0)
                RATE.set(1)
                token = RATE.set(0)
                await stop()
                RATE.reset(token)
                await c(RATE.get())
        """,
        old="set(1)",
        new="set(2)",
        gives="review root-changed",
        says="variable token of main differs",
    ),
    *pair(
        "inner_function",
        source="""
            async def main():
                await a(0)
                rate = 1
                def price():
                    return rate
                await stop()
                await c(price())
        """,
        old="rate = 1",
        new="rate = 2",
        gives="review root-changed",
        says="variable price of main differs",
    ),
    *pair(
        "bound_method",
        source="""
            async def main():
                await a(0)
                add = [1].append
                await stop()
                add(0)
                await c(add.__self__)
        """,
        old="[1]",
        new="[2]",
        gives="review root-changed",
        says="variable add of main differs",
    ),
    *pair(
        "cached_property",
        source="""
            class Box:
                @functools.cached_property
                def sizes(self):
                    return []
            async def main():
                await a(0)
                box = Box()
                box.sizes.append(1)
                await stop()
                await c(box.sizes)
        """,
        old="append(1)",
        new="append(2)",
        gives="review root-changed",
        says="variable box of main differs",
    ),
    *pair(
        "private_attribute",
        source="""
            class Item(BaseModel):
                _size: int = 0
            async def main():
                await a(0)
                item = Item()
                item._size = 1
                await stop()
                await c(item._size)
        """,
        old="size = 1",
        new="size = 2",
        gives="review root-changed",
        says="variable item of main differs",
    ),
    *pair(
        "held_class",
        source="""
            class Box:
                size = 0
            async def main():
                await a(0)
                kind = Box
                kind.size = 1
                await stop()
                await c(Box.size)
        """,
        old="size = 1",
        new="size = 2",
        gives="review root-changed",
        says="Box.size differs",
    ),
    *pair(
        "function_by_alias",
        source="""
            def fee():
                return fee.rate
            async def main():
                await a(0)
                other = fee
                other.rate = 1
                await stop()
                await c(fee())
        """,
        old="rate = 1",
        new="rate = 2",
        gives="review root-changed",
        says="fee differs",
    ),
    *pair(
        "counter",
        source="""
            IDS = iter(range(9))
            async def main():
                await a(0)
                next(IDS)
                await stop()
                await c(next(IDS))
        """,
        old="""
            next(IDS)
            await stop
        """,
        new="""
            pass
            await stop
        """,
        gives="review root-changed",
        says="IDS differs",
    ),
    *pair(
        "own_dice",
        source="""
            import random
            async def main():
                await a(0)
                dice = random.Random(1)
                await stop()
                await c(dice.random())
        """,
        old="Random(1)",
        new="Random(2)",
        gives="review root-changed",
        says="variable dice of main differs",
    ),
    *pair(
        "named_tuple",
        source="""
            import typing
            class Item(typing.NamedTuple):
                size: int
            async def main():
                await a(0)
                item = Item(1)
                await stop()
                await c(item.size)
        """,
        old="Item(1)",
        new="Item(2)",
        gives="review root-changed",
        says="variable item of main differs",
    ),
    *pair(
        "slots",
        source="""
            @dataclass(slots=True, frozen=True)
            class Item:
                size: int
            async def main():
                await a(0)
                item = Item(1)
                await stop()
                await c(item.size)
        """,
        old="Item(1)",
        new="Item(2)",
        gives="review root-changed",
        says="variable item of main differs",
    ),
    *pair(
        "counting",
        source="""
            import collections
            async def main():
                await a(0)
                seen = collections.Counter('a')
                await stop()
                await c(seen['a'])
        """,
        old="Counter('a')",
        new="Counter('aa')",
        gives="review root-changed",
        says="variable seen of main differs",
    ),
    *pair(
        "pattern",
        source="""
            import re
            async def main():
                await a(0)
                found = re.compile('a')
                await stop()
                await c(found.pattern)
        """,
        old="'a'",
        new="'b'",
        gives="review root-changed",
        says="variable found of main differs",
    ),
    *pair(
        "exit_stack",
        source="""
            async def main():
                await a(0)
                async with contextlib.AsyncExitStack() as undo:
                    undo.callback(print, 1)
                    await stop()
        """,
        old="print, 1",
        new="print, 2",
        gives="review root-changed",
        says=HIDDEN,
    ),
    *pair(
        "generator_manager",
        source="""
            @contextlib.asynccontextmanager
            async def scope(n):
                yield
                await c(n)
            async def main():
                await a(0)
                async with scope(1):
                    await stop()
        """,
        old="scope(1)",
        new="scope(2)",
        gives="review root-changed",
        says="variable n of scope differs",
    ),
    *pair(
        "partial",
        source="""
            async def main():
                await a(0)
                undo = [functools.partial(c, 1)]
                await stop()
                await undo[0]()
        """,
        old="c, 1",
        new="c, 2",
        gives="review root-changed",
        says="variable undo of main differs",
    ),
    *pair(
        "module_value",
        source="""
            SEEN = []
            async def main():
                await a(0)
                SEEN.append(1)
                await stop()
                await c(SEEN)
        """,
        old="append(1)",
        new="append(2)",
        gives="review root-changed",
        says="SEEN differs",
    ),
    *pair(
        "cached",
        source="""
            @functools.cache
            def rates():
                return []
            async def main():
                await a(0)
                rates().append(1)
                await stop()
                await c(rates())
        """,
        old="append(1)",
        new="append(2)",
        gives="review root-changed",
        says="rates differs",
    ),
    *pair(
        "cached_bounded",
        source="""
            @functools.lru_cache
            def rates():
                return {}
            async def main():
                await a(0)
                rates()['a'] = 1
                await stop()
                await c(rates())
        """,
        old="= 1",
        new="= 2",
        gives="review root-changed",
        says="rates differs",
    ),
    *pair(
        "decorators_state",
        source="""
            def summing(function):
                seen = []
                return lambda n: seen.append(function(n)) or sum(seen)
            @summing
            def tally(n):
                return n
            async def main():
                await a(0)
                tally(1)
                await stop()
                await c(tally(0))
        """,
        old="tally(1)",
        new="tally(2)",
        gives="review root-changed",
        says="tally differs",
    ),
    row(
        "library_state",
        source="""
            import decimal
            async def main():
                await a(0)
                decimal.getcontext().prec = 5
                await stop()
                await c(str(decimal.Decimal(1) / 3))
        """,
        old="= 5",
        new="= 6",
        gives="review root-changed",
        says="sets the state of decimal, which cannot be compared",
    ),
    row(
        "library_callback",
        source="""
            def await_(n):
                return stop()
            async def main():
                await a(0)
                return sorted([1, 2], key=lambda n: n + await_(n))
        """,
        old="await a(0)",
        new="await a(9)",
        gives="review root-changed input-drift",
        says="what a task waits for cannot be compared: ... waits at ... in a library call that calls back",
    ),
]

CONCURRENT = [
    *pair(
        "task",
        above=HELPER,
        source="""
            async def main():
                await a(0)
                late = asyncio.create_task(helper(4))
                await c(await late)
        """,
        old="helper(4)",
        new="helper(5)",
        gives="review root-changed",
        says="variable doubled of helper differs",
    ),
    *pair(
        "gather",
        source="""
            async def give(n):
                return n
            async def main():
                await a(0)
                await c(await asyncio.gather(give(1), stop()))
        """,
        old="give(1)",
        new="give(2)",
        gives="review root-changed",
        says="what a task waits for differs",
    ),
]

TEMPORAL_ONLY = [
    *pair(
        "finished_and_not_yet_consumed",
        source="""
            async def give(n):
                return n
            async def main():
                await a(0)
                for each in workflow.as_completed([give(0), give(1)]):
                    await stop(await each)
        """,
        old="give(1)",
        new="give(2)",
        gives="review root-changed",
        says="differs",
    ),
    *pair(
        "predicate",
        source="""
            async def main():
                await a(0)
                limit = 1
                await workflow.wait_condition(lambda: limit > 5)
        """,
        old="limit = 1",
        new="limit = 2",
        gives="review root-changed",
        says="the condition that the run waits for differs",
    ),
    *pair(
        "attribute",
        source="""
            async def main():
                await a(0)
                self.total = 1
                await workflow.wait_condition(lambda: False)
                await c(self.total)
        """,
        old="= 1",
        new="= 2",
        gives="review root-changed",
        says="self.total differs",
    ),
    *pair(
        "draws",
        source="""
            async def main():
                await a(0)
                workflow.uuid4()
                await workflow.wait_condition(lambda: False)
                await c(workflow.random().random())
        """,
        old="workflow.uuid4()",
        new="pass",
        gives="review root-changed",
        says="the random generator differs",
    ),
    row(
        "draws_behind",
        source="""
            async def main():
                await a(0)
                workflow.uuid4()
                await workflow.wait_condition(lambda: False)
                await c()
        """,
        old="workflow.uuid4()",
        new="pass",
        gives="migrate frontier",
    ),
    *pair(
        "late_handler",
        source="""
            async def main():
                await a(0)
                size = 1
                workflow.set_signal_handler('go', lambda: b(size))
                await workflow.wait_condition(lambda: False)
        """,
        old="size = 1",
        new="size = 2",
        gives="review root-changed",
        says="a handler set at run time differs",
    ),
]
