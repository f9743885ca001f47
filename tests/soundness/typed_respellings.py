"""More rows like those of `respellings`: types that pass through containers, and values that move."""

from tests.soundness.respellings import logged, ways

BASKET = """
    import datetime, decimal, json
    from decimal import Decimal
    class Line(BaseModel):
        sku: str
        cents: int = Field(gt=0)
        cost: Decimal
        note: str | None = None
    class Basket(BaseModel):
        lines: list[Line] = Field(min_length=1)
        stock: dict[str, int]
        by_bay: dict[int, str]
        refunds: list[Decimal]
        day: datetime.date
        span: tuple[int, str]
    class Event(BaseModel):
        what: str
        size: int = 0
    @DBOS.step(name="NAME basket")
    def basket() -> Basket:
        lines = [Line(sku="a", cents=250, cost=Decimal("1.2345"))]
        return Basket(lines=lines, stock=dict(a=2), by_bay={1: "a"}, refunds=[], day=datetime.date.min, span=(1, "a"))
    def context(key): return {key: 1}
    def pounds(cents):
        whole, part = divmod(cents, 100)
        return f"{whole}.{part:02d}"
"""
HELD = "held = basket()"
FILLED = f"{HELD}\npaid, seen = {{}}, set()\npaid[order.name] = order.size\nseen.add(order.name)\nc(paid)"
MIXED = f"{HELD}\npaid = {{'a': 1}}\npaid[2] = order.note\nskus = sorted(held.stock)\nskus.insert(0, 1)\nc(paid, skus)"
EACH_LINE = f"{HELD}\nfor line in held.lines:\n    b(line.sku)\nreturn 1"
COUNTED = "for n, line in enumerate(held.lines, 1):\n    log.info('%d', n)"
EARLY = f"{HELD}\nheld.day = datetime.date.max\ntotal = 0\nfor line in held.lines:\n    total += line.cents\n"
READY = """
    def asked(): return b() > 1
    def is_ready(order):
        if order.size:
            return True
        return asked()
"""
TESTED = "maybe = quote(1)\nif maybe is None:\n    return 0\npass\nc()\nreturn maybe.cents"
QUOTE = """
    @dataclass
    class Quote:
        cents: int
    @DBOS.step(name="NAME quote")
    def quote(cents) -> Quote | None:
        return Quote(cents) if cents else None
"""


METER = """
    @dataclass
    class Meter:
        litres: float
        hours: float
    @DBOS.step(name="NAME meter")
    def meter() -> Meter: return Meter(3, float('inf'))
    @DBOS.step(name="NAME meters")
    def meters(): return [Meter(1.0, 2.0)]
    @DBOS.step(name="NAME untold")
    def untold(): return [b][0] and dict(size=[2], more=3)
    def grown(sizes):
        sizes.append(1)
        return 1
    def fee_for(order):
        if order.size:
            return c()
        return 0
"""
FEE = "fee = 0\nif order.size:\n    fee = c()"
UNTOLD = "told = untold()\nc(told['more'] // 2)"


WRAPPERS = """
    import functools
    def timed(step):
        @functools.wraps(step)
        def inner(*given): return step(*given)
        return inner
    def renamed(step):
        @functools.wraps(step)
        def inner(*given): return step(*given)
        inner.__qualname__ = "NAME other"
        return inner
    @DBOS.step()
    def priced_NAME(size): return size
"""


def respelled(name, old, alike=None, unlike=None):
    alike, unlike = ([each] if each else [] for each in (alike, unlike))
    return ways(name, f"{HELD}\nreturn {old}", old, alike=alike, unlike=unlike, above=BASKET)


def before_a_step(name, first, *, alike=(), unlike=()):
    alike, unlike = ([f"{each}\nb()" for each in edits] for edits in (alike, unlike))
    return ways(name, f"{first}\nb()\nreturn 1", "b()", alike=alike, unlike=unlike, above=BASKET)


TYPED = [
    *logged(
        "items_of_a_payload",
        alike=[
            "len(held.lines), sum(held.stock.values()), ', '.join(held.stock), max(held.stock.values(), default=0)",
            "[pounds(each.cents) for each in list(held.lines[:2])]",
            "{key.upper(): size + 1 for key, size in held.stock.items()}, held.day.year, held.span[1].upper()",
            "[f'{n + 1} {each.sku}' for n, each in enumerate(held.lines)], held.stock.get(order.name, 0) + 1",
        ],
        unlike=[
            "', '.join(held.by_bay)",
            "sum(held.by_bay.values())",
            "max(held.refunds)",
            "sum(held.refunds).quantize(held.lines[0].cost)",
            "[each.note.upper() for each in list(held.lines)]",
            "held.stock.get(order.name) + 1",
            "held.day.hour",
            "held.span[2]",
            "[key for key, size, bay in held.stock.items()]",
            "divmod(1, order.size)",
            "sorted((1, each) for each in [held.lines[0], held])",
        ],
        first=HELD,
        above=BASKET,
    ),
    *logged(
        "items_that_the_run_stores",
        alike=["sum(paid.values()), sorted(paid), ', '.join(sorted(seen)), order.name in seen"],
        unlike=["sum(paid)", "order.tags in seen", "seen[:1]"],
        first=FILLED,
        above=BASKET,
    ),
    *logged(
        "what_a_division_gave",
        alike=["f'{share:.2f}', cost + 1"],
        unlike=["f'{share:d}'", "cost + share"],
        first=f"{HELD}\nshare = 1 / len(held.lines)\ncost = held.lines[0].cost.quantize(1, rounding=decimal.ROUND_UP)",
        above=BASKET,
    ),
    *logged(
        "a_declared_float",
        alike=["f'{read.litres:.2f}', round(read.hours, 1), len(all_read), [each.hours for each in all_read]"],
        unlike=["f'{read.litres:.3}'", "round(read.hours)"],
        first="read, all_read = meter(), meters()",
        above=METER,
    ),
    *logged(
        "what_the_code_has_worked_out",
        alike=["told['more'] // 2"],
        unlike=["told['size'] // 2"],
        first=UNTOLD,
        above=METER,
    ),
    *logged(
        "what_has_changed_since", unlike=["told['more'] // 2"], first=f"{UNTOLD}\ntold['more'] = None", above=METER
    ),
    *logged(
        "what_one_way_works_out",
        unlike=["told['size'] // 2"],
        first="told = untold()\nif order.size:\n    c(told['size'] // 2)",
        above=METER,
    ),
    *ways(
        "what_the_code_works_out_next",
        "told = untold()\npass\nreturn told['more'] // 2",
        "pass",
        alike=["log.info('%s', told['more'] // 2)"],
        above=METER,
    ),
    *ways(
        "a_template_with_a_later_call",
        "return '{} {}'.format(order.name, grown(order.tags))",
        "'{} {}'.format(order.name, grown(order.tags))",
        alike=["f'{order.name} {grown(order.tags)}'", "'%s %s' % (order.name, grown(order.tags))"],
        above=METER,
    ),
    *ways(
        "a_template_that_a_later_call_alters",
        "return '{} {}'.format(order.tags, grown(order.tags))",
        "'{} {}'.format(order.tags, grown(order.tags))",
        unlike=["f'{order.tags} {grown(order.tags)}'", "'%s %s' % (order.tags, grown(order.tags))"],
        above=METER,
    ),
    *ways(
        "a_default_and_a_test",
        f"{FEE}\nreturn fee",
        FEE,
        alike=["fee = fee_for(order)", "fee = c() if order.size else 0"],
        unlike=["fee = c() if order.size else None"],
        above=METER,
    ),
    *before_a_step(
        "a_logger",
        "log.setLevel(logging.INFO)",
        alike=[
            "own = logging.LoggerAdapter(log, {'ref': order.name})\nown.info('x')",
            "if log.isEnabledFor(logging.DEBUG):\n    log.debug('%s', order)",
            "log.log(logging.INFO, '%s %s', '%d of %s' % (order.size, order.name), (order.note or '-').upper())",
        ],
        unlike=[
            "if log.isEnabledFor('DEBUG'):\n    log.debug('%s', order)",
            "log.log('INFO', 'x')",
            "own = log.bind(ref=order.name)",
            "log.bind(ref=order.name).info('x')",
            "log.log(logging.INFO, 'x', extra=context('name'))",
            "log.info('%d of %s' % (order.name, order.size))",
            "log.info((order.note and '-').upper())",
            "own = logging.getLogger(order.size + 1)",
        ],
    ),
    *logged(
        "a_document",
        alike=["json.dumps({'n': order.name, 'tags': order.tags})"],
        unlike=["json.dumps({'n': order.tier})", "json.dumps({'day': held.day})"],
        first=HELD,
        above=BASKET,
    ),
    *respelled(
        "keys", "sorted(list(held.stock.keys())), 'a' in held.stock.keys()", "sorted(held.stock), 'a' in held.stock"
    ),
    *ways(
        "a_decorator_inside_a_step",
        "return priced_NAME(2)",
        "def priced",
        alike=["@timed\ndef priced"],
        unlike=["@renamed\ndef priced"],
        above=WRAPPERS,
    ),
    *respelled("keys_as_a_result", "str(held.stock.keys())", unlike="str(held.stock)"),
    *respelled("a_range", "[n for n in range(0, 2)]", "[n for n in range(2)]", unlike="[n for n in range(1, 2)]"),
    *respelled("a_chain", "0 <= order.size < 5", "0 <= order.size and order.size < 5", unlike="0 < order.size < 5"),
    *respelled("a_fallback", "order.note if order.note else 1", "order.note or 1", unlike="order.note and 1"),
    *respelled("a_set", "order.name in ['a', 'x']", "order.name in {'a', 'x'}"),
    *respelled("a_set_of_lists", "order.tags in ['a', 'x']", unlike="order.tags in {'a', 'x'}"),
    *respelled("a_whole_number", "'%d left' % order.size", "f'{order.size} left'"),
    *respelled("a_fraction", "'%d left' % (order.size + 0.5)", unlike="f'{order.size + 0.5} left'"),
    *respelled("a_dump", "held.dict(), held.stock.get('z', None)", "held.model_dump(), held.stock.get('z')"),
    *logged(
        "items_of_several_kinds",
        unlike=["sorted(paid)", "sum(paid.values())", "', '.join(skus)", "[each.upper() for each in skus[:1]]"],
        first=MIXED,
        above=BASKET,
    ),
    *before_a_step(
        "state_that_nothing_reads",
        HELD,
        alike=[
            "seen = set()\nseen.add(order.name)",
            "events = []\nevents.append(Event(what=order.name))",
            "for key, size in held.stock.items():\n    log.info('%s', key)",
        ],
        unlike=[
            "seen = set()\nseen.add(order.tags)",
            "seen = set()\nseen.append(1)",
            "events = []\nevents.append(Event(what=order.note))",
            "events = []\nevents.append(Event(order.name))",
            "events = []\nevents.append(Event(what='x', size=order.name))",
            "sizes = {'a': 1}\nfor key in sizes:\n    sizes[key + 'x'] = 1",
        ],
    ),
    *ways(
        "an_iterator_that_a_log_uses_up",
        f"{HELD}\npairs = enumerate(held.lines)\npass\nreturn len(list(pairs))",
        "pass",
        unlike=["for n, line in pairs:\n    log.info('%s', n)"],
        above=BASKET,
    ),
    *ways("a_count_for_a_log", EACH_LINE, "for line in held.lines:", alike=[COUNTED], above=BASKET),
    *ways(
        "a_count_that_hides_a_variable",
        EACH_LINE.replace(HELD, f"{HELD}\nn = 7").replace("return 1", "return n"),
        "for line in held.lines:",
        unlike=[COUNTED],
        above=BASKET,
    ),
    *ways(
        "a_read_beside_a_loop",
        f"{EARLY}return held.day, total",
        ("total = 0", "return held.day"),
        alike=[("day = held.day\ntotal = 0", "return day")],
        above=BASKET,
    ),
    *ways(
        "a_read_above_a_step",
        "order.size += 1\npass\nb()\nreturn order.size",
        ("return order.size", "pass"),
        alike=[("return size", "size = order.size")],
    ),
    *ways(
        "a_read_above_a_write_that_fails_after",
        "pass\ntry:\n    order.size = 3\n    b(1 // len(order.tags))\nexcept ZeroDivisionError:\n    return order.size",
        ("return order.size", "pass"),
        unlike=[("return size", "size = order.size")],
    ),
    *ways(
        "a_read_above_a_write",
        f"{EARLY}    held.day = datetime.date.min\nreturn held.day, total",
        ("total = 0", "return held.day"),
        unlike=[("day = held.day\ntotal = 0", "return day")],
        above=BASKET,
    ),
    *ways(
        "a_product_above_a_step",
        "pass\nb()\nreturn f'{order.name}: {order.size * 2}'",
        ("f'{order.name}: {order.size * 2}'", "pass"),
        alike=[("label", "label = f'{order.name}: {order.size * 2}'")],
        unlike=[("label", "label = f'{order.name}: {order.size + 2}'")],
    ),
    *ways(
        "a_product_outside_its_context",
        f"{HELD}\ncost = held.lines[0].cost\nwith decimal.localcontext(prec=2):\n    return cost * 2",
        ("with decimal", "return cost * 2"),
        unlike=[("twice = cost * 2\nwith decimal", "return twice")],
        above=BASKET,
    ),
    *ways(
        "a_test_that_returns_a_call",
        "if order.size or asked():\n    c()\n    return 1\nreturn 2",
        "if order.size or asked()",
        alike=["if is_ready(order)"],
        unlike=["if not is_ready(order)"],
        above=READY,
    ),
    *ways("an_assertion_after_a_test", TESTED, "pass", alike=["assert maybe is not None"], above=QUOTE),
    *ways(
        "an_assertion_of_more",
        TESTED,
        "pass",
        unlike=["assert maybe is not None and order.note is not None"],
        above=QUOTE,
    ),
    *ways(
        "an_assertion_after_a_test_on_one_way",
        TESTED.replace("quote(1)", "quote(0)")
        .replace("if maybe is", "if order.size and maybe is")
        .replace(".cents", ""),
        "pass",
        unlike=["assert maybe is not None"],
        above=QUOTE,
    ),
    *ways(
        "a_sum_of_decimals",
        f"{HELD}\ntotal = Decimal('0')\nfor each in held.lines:\n    total += each.cost\nreturn total",
        "total = Decimal('0')\nfor each in held.lines:\n    total += each.cost",
        alike=["total = sum((each.cost for each in held.lines), Decimal('0'))"],
        above=BASKET,
    ),
]
