"""Edits ahead of a run that change nothing for it, each beside others that look the same and do.

A run stands at `stop()`, and its input is `ORDER`. The steps a, b and c give 1, 2 and 3.
"""

from textwrap import indent

from tests.support.table import row

ORDER = '{"tier": "basic", "rush": False, "size": 2, "coupon": None}'
WITH_A_HELPER = "review root-changed step-not-passed"
SAME, CHANGED = "migrate same-behaviour", "review root-changed"


def case(name, body, old, new, *, gives=CHANGED, above="", **more):
    lines = "".join(f"    {each}\n" for each in ["await stop()", *body.split("\n")])
    source = f"\n{above}\nasync def main():\n{lines}"
    return row(name, source=source, old=old, new=new, gives=gives, args=ORDER, **more)


def with_helper(name, body, old, new, helper, **more):
    return case(name, body, (old, "async def main"), (new, f"{helper}\nasync def main"), **more)


PAIR = "x = await a()\nawait b(x + 1)\nawait c(x)"
TAKEN = "todo = [1, 2]\nawait a(todo.pop())\nawait b(todo.pop())"
CAUGHT = "share = 6 // await a()\ntry:\n    await b(share)\nexcept Exception:\n    await c()"
KEYED = "try:\n    max([1, 2], key=rank)\nexcept Exception:\n    await b()"
LATER = "undo = []\nfor n in (1, 2):\n    undo.append(lambda: a(n))\nfor each in undo:\n    await each()"
KILN = """
class Base:
    pass
class Kiln(Base):
    def __init__(self):
        self.__code = 1
    def code(self): return self.__code"""
MOVED = ("def code(self): return self.__code", "pass"), ("", "def code(self): return self.__code")
REFACTORED = [
    with_helper("a_value_extracted", PAIR, "x + 1", "more(x)", "def more(n):\n    return n + 1", gives=SAME),
    with_helper("a_value_extracted_wrongly", PAIR, "x + 1", "more(x)", "def more(n):\n    return n + 2"),
    with_helper(
        "commands_extracted",
        PAIR,
        "await b(x + 1)\nawait c(x)",
        "await rest(x)",
        "async def rest(n):\n    await b(n + 1)\n    await c(n)",
        gives=SAME,
    ),
    with_helper(
        "extracted_in_another_order",
        TAKEN,
        "await a(todo.pop())\nawait b(todo.pop())",
        "await both(second=todo.pop(), first=todo.pop())",
        "async def both(first, second):\n    await a(first)\n    await b(second)",
    ),
    with_helper(
        "a_closure_extracted",
        LATER,
        "undo.append(lambda: a(n))",
        "note(undo, n)",
        "def note(undo, n):\n    n = n\n    undo.append(lambda: a(n))",
        gives=WITH_A_HELPER,
    ),
    with_helper(
        "a_list_made_a_default",
        "for n in (1, 2):\n    await a([])",
        "await a([])",
        "await send()",
        "async def send(seen=[]):\n    await a(seen)",
        on_temporal=WITH_A_HELPER,
    ),
    with_helper("a_constant_named", PAIR, "+ 1", "+ FEE", "FEE = 1", gives=SAME),
    with_helper("a_constant_named_as_a_float", PAIR, "+ 1", "+ FEE", "FEE = 1.0"),
    case("a_temporary", PAIR, "await b(x + 1)", "y = x + 1\nawait b(y)", gives=SAME),
    case("a_temporary_above_a_command", TAKEN, ("await a", "b(todo.pop())"), ("y = todo.pop()\nawait a", "b(y)")),
    case(
        "a_test_above_a_write",
        "todo = []\ntodo.append(1)\nif not todo:\n    await a()",
        ("todo.append", "if not todo"),
        ("is_empty = not todo\ntodo.append", "if is_empty"),
    ),
    case(
        "bound_on_one_branch",
        "if await a():\n    await b()\nawait c(5)",
        ("await b()", "c(5)"),
        ("n = 5\nawait b()", "c(n)"),
    ),
    case("moved_into_a_try", CAUGHT, ("share = 6 // await a()", "b(share)"), ("n = await a()", "b(6 // n)")),
    case(
        "a_private_name_moved_to_a_base", "await a(Kiln().code())", *MOVED, above=KILN, gives="review step-not-passed"
    ),
    case("a_handler_of_what_a_key_raises", KEYED, "b()", "b(1)", above="def rank(n):\n    raise ValueError"),
    case("the_order_of_a_dict", "await a(dict(x=1, y=2))", "x=1, y=2", "y=2, x=1"),
    case("the_result", "return await a()", "return await", "await"),
    case("the_cause_of_an_error", "raise ValueError('no')", "('no')", "('no') from KeyError()"),
]
DUE = "due = await a()\nif await b():\n    due = due + 2"
TAIL = "try:\n    paid = await c(due)\nexcept ValueError:\n    return 0\nreturn paid"
PAYING = "async def pay(due):\n    " + TAIL.replace("\n", "\n    ")
SHOW = "def shown(n):\n    return f'{n:.2f}'"
TICKET = "@dataclass\nclass Ticket:\n    size: int"
TIER = "class Tier(enum.Enum):\n    LOW = 1"
NOTE, MEMBER = ("size: int", "size: int\nnote: str = ''"), ("LOW = 1", "LOW = 1\nHIGH = 2")
SHOWN = "def show(one):\n    return one.size\n"
CHECKED = """import pydantic
class Slip(BaseModel):
    size: int
    @pydantic.field_validator('size')
    def same(cls, n): return n
"""
LOGGED = "return 1", "print(one.size)\nreturn 1"
BOX = "from typing import List, Optional\nclass Box(BaseModel):\n    sizes: Optional[List[int]]"
RESPELLED = "Optional[List[int]]", "list[int] | None"
FEES = f"{TIER}\nFEES = {{Tier.LOW: 5}}"
WITH_A_ROW = (MEMBER[0], "5}"), (MEMBER[1], "5, Tier.HIGH: 7}")
REDUCED = "fee = FEES[Tier.LOW]\nfee -= fee // 2\nawait a(fee)"
TALLY = "import collections\nSEEN = collections.Counter()"
INDEXED = "held = [Ticket(1)]\nfor n in range(1):\n    one = held[n]\n    await b(n)"
OF_TYPES = [
    case(
        "a_log_of_what_a_list_holds",
        "for each in [Slip(size=n) for n in (1, 2)]:\n    await a(show(each))",
        *LOGGED,
        above=CHECKED + SHOWN.replace("one.size", "1"),
        gives=SAME,
    ),
    case(
        "a_log_of_what_a_list_may_lack",
        "for each in [Slip(size=1), None]:\n    await a(show(each))",
        *LOGGED,
        above=CHECKED + SHOWN.replace("one.size", "1"),
        gives="review step-not-passed",
    ),
    case("a_log_of_an_item", INDEXED, "await b(n)", "print(n + 1, one.size)\nawait b(n)", above=TICKET, gives=SAME),
    case("a_log_of_a_slice", INDEXED.replace("[n]", "[n:]"), "await b(n)", "print(one.size)\nawait b(n)", above=TICKET),
    case("a_field", "await a(Ticket(1).size)", *NOTE, above=TICKET, gives=SAME),
    case("a_field_that_is_sent", "await a([Ticket(1)])", *NOTE, above=TICKET, gives=SAME),
    case("a_field_that_is_shown", "await a(str([Ticket(1)]))", *NOTE, above=TICKET),
    case("a_field_that_is_returned", "return Ticket(1)", *NOTE, above=TICKET),
    case("a_field_that_is_set", "await a(Ticket(1))", *zip(NOTE, ("t(1)", "t(1, 'x')"), strict=True), above=TICKET),
    case("a_type_respelled", "await a(str(Box([])))", *RESPELLED, above=BOX, gives="migrate unchanged"),
    case(
        "a_type_respelled_and_read",
        "await a(str(Box.model_fields))",
        *RESPELLED,
        above=BOX,
        gives="review step-not-passed",
    ),
    case("a_field_that_data_may_fill", "await a(Ticket(**{'size': 1}).size)", *NOTE, above=TICKET),
    case("a_type_narrowed", "await a(str(Box([])))", "List[int]", "List[str]", above=BOX),
    case("a_field_that_is_listed", "await a(len(vars(Ticket(1))))", *NOTE, above=TICKET),
    case(
        "a_field_in_front",
        "await a(Ticket(1).size)",
        "size: int = 0",
        "rank: int = 0\nsize: int = 0",
        above=f"{TICKET} = 0",
    ),
    case("a_default", "await a(Ticket().size)", "= 0", "= 1", above=f"{TICKET} = 0"),
    case("a_member", "await a(Tier.LOW.value)", *MEMBER, above=f"{TIER}\n    def rank(self): ...", gives=SAME),
    case("a_member_that_is_counted", "await a(len(Tier))", *MEMBER, above=TIER),
    case("a_member_that_is_met", "for each in Tier:\n    await a(each.value)", *MEMBER, above=TIER),
    case("a_row", "await a(FEES[Tier.LOW])", *WITH_A_ROW, above=FEES, gives=SAME),
    case("a_row_that_is_summed", "await a(sum(FEES.values()))", *WITH_A_ROW, above=FEES),
    case("a_row_and_an_old_one", "await a(FEES[Tier.LOW])", WITH_A_ROW[0], (MEMBER[1], "6, Tier.HIGH: 7}"), above=FEES),
    case("a_row_that_no_member_finds", "await a(FEES.get(Tier.LOW))", *WITH_A_ROW, above=FEES, gives=SAME),
    case("a_row_that_a_number_finds", "await a(FEES.get(await b()))", *WITH_A_ROW, above=FEES.replace(".E", ".IntE")),
    case("a_row_that_is_reduced", REDUCED, *WITH_A_ROW, above=FEES, gives=SAME),
    case("a_reduced_row_that_differs", REDUCED, WITH_A_ROW[0], (MEMBER[1], "6, Tier.HIGH: 7}"), above=FEES),
    with_helper("a_new_tally", "await a()", "await a()", "SEEN['a'] += 1\nawait a()", TALLY, gives=SAME),
    with_helper("a_new_tally_that_is_read", "await a(0)", "await a(0)", "SEEN['a'] += 1\nawait a(SEEN['a'])", TALLY),
    case("an_old_tally", "await a()", "await a()", "SEEN['a'] += 1\nawait a()", above=TALLY, gives=SAME),
    with_helper("a_new_table_of_counts", "await a()", "await a()", "SEEN['a'] += 1\nawait a()", "SEEN = {}"),
    case("a_member_that_is_made", "await a(Tier(await b()).value)", *MEMBER, above=TIER),
]


def branch(name, test, *, first="pass", **more):
    return case(name, f"{first}\nawait a()", "await a()", f"if {test}:\n    await b()\nawait a()", **more)


RULED_OUT = [
    branch("a_flag", "order['rush']", gives=SAME),
    branch("another_text", "order['tier'] == 'gold' and await c()", gives=SAME),
    branch("other_texts", "order['tier'] in ('gold', 'silver')", gives=SAME),
    branch("nothing_given", "order['coupon'] is not None", gives=SAME),
    branch("the_runs_own_text", "order['tier'] == 'basic'"),
    branch("the_runs_own_number", "order['size'] == 2.0"),
    branch("a_key_that_it_lacks", "order['gift']"),
    branch("a_flag_that_is_set_later", "order['rush']", first="order['rush'] = await c()"),
    branch("a_flag_that_a_call_sets", "order['rush']", first="order.update(rush=await c())"),
]


def mixed(name, body, old, new, *, above="", gives="review root-changed input-drift", **more):
    """A real change to `a(0)`, which is in the history, with an edit further on. The body says where the run stands."""
    lines = "".join(f"    {each}\n" for each in ["await a(0)", *body.split("\n")])
    edits = [("a(0)", "a(9)"), *([(old, new)] if isinstance(old, str) else zip(old, new, strict=True))]
    old, new = zip(*edits, strict=True)
    source = f"\n{above}\nasync def main():\n{lines}"
    return row(name, source=source, old=old, new=new, gives=gives, args=ORDER, **more)


def extracted(name, body, old, new, helper, **more):
    return mixed(name, body, (old, "async def main"), (new, f"{helper}\nasync def main"), **more)


AHEAD = "migrate frontier"
TWO = "x, y = await b(), await c()\nawait stop()\nawait b(x + 1)\nawait c(y)"
MORE = "def more(n):\n    return n + 1"
INSIDE = "await stop()\nawait b(x + 1)", "await rest({})", "async def rest(n):\n    await stop()\n    await b(n + 1)"
TURNS = "total = 0\nfor n in (1, 2, 3):\n    await stop()\n    total += n + 1\nawait b(total)"
GUARDED = "x = await b()\ntry:\n    await stop()\n    await b(x + 1)\nexcept KeyError:\n    await c(4)"
ALIASED = "x = [await b()]\ny = x\nawait stop()\nx.append(await b() + 1)\nawait c(y)"
SHARED = "x = 1\nread = lambda: x\nawait stop()\nx = await b() + 1\nawait c(read())"
RANKED = f"{TICKET}\n    def __lt__(self, other): return self.size < other.size"
LOOKED_UP = (
    "def tool(): return 1\ndef find(name):\n    if name == 'basic':\n        return tool\nTOOLS = {'basic': tool}"
)
TRACED = "@contextlib.contextmanager\ndef traced():\n    try:\n        yield\n    finally:\n        pass"
BOUND_INSIDE = "with traced():\n    x = await a()\nawait b()", "await b()", "print(x)\nawait b()"
ASKED = "for n in (1, 2):\n    if await b(n):\n        return await c()\nawait a()"
ASKING = "if {}await all_pass():\n    return await c()\nawait a()"
ANSWER = (
    "async def all_pass():\n    for n in (1, 2):\n        if await b(n):\n            return False\n    return True"
)
ADDING_UP = [
    extracted("ahead", TWO, "x + 1", "more(x)", MORE, gives=AHEAD),
    extracted("ahead_of_another_value", TWO, "x + 1", "more(y)", MORE),
    extracted("around_the_run", TWO, INSIDE[0], INSIDE[1].format("x"), INSIDE[2], gives=AHEAD),
    extracted(
        "around_the_run_wrongly",
        TWO,
        INSIDE[0],
        INSIDE[1].format("y"),
        INSIDE[2],
        on_temporal="review root-changed value-drift input-drift",
    ),
    extracted("in_a_loop", TURNS, "n + 1", "more(n)", MORE, gives=AHEAD),
    mixed("in_a_loop_from_another_total", TURNS, ("= 0", "n + 1"), ("= 5", "(m := n) + 1")),
    mixed("in_a_longer_loop", TURNS, ("2, 3", "n + 1"), ("2, 4", "(m := n) + 1")),
    extracted("in_a_try", GUARDED, "x + 1", "more(x)", MORE, gives=AHEAD),
    mixed("in_a_try_with_another_handler", GUARDED, ("c(4)", "x + 1"), ("c(5)", "(m := x) + 1")),
    extracted("beside_an_alias", ALIASED, "await b() + 1", "more(await b())", MORE, gives=AHEAD),
    mixed("beside_a_copy", ALIASED, ("y = x", "await b() + 1"), ("y = list(x)", "(m := await b()) + 1")),
    mixed(
        "beside_a_closure", SHARED, "x = await b() + 1", "z = await b() + 1", gives="review root-changed input-drift"
    ),
    mixed(
        "a_hook_behind",
        "Ticket(1) < Ticket(2)\nawait stop()",
        "size < other",
        "size > other",
        above=RANKED,
        gives=AHEAD,
    ),
    mixed(
        "a_hook_of_what_is_held",
        "held = [Ticket(1), Ticket(2)]\nawait stop()\nawait b(min(held).size)",
        "size < other",
        "size > other",
        above=RANKED,
        gives="review root-changed input-drift step-not-passed",
    ),
    *(
        case(name, body, "return 1", "return 2", above=LOOKED_UP, gives=gives)
        for name, body, gives in (
            (
                "a_tool_that_is_found",
                "found = find(order['tier'])\nif found is None:\n    await a()",
                "migrate unchanged",
            ),
            ("a_tool_that_is_listed", "await a(order['tier'] in TOOLS)", "migrate unchanged"),
            (
                "a_tool_that_is_run",
                "found = find(order['tier'])\nif found:\n    await a(found())",
                "review step-not-passed",
            ),
            ("a_listed_tool_that_is_run", "if TOOLS[order['tier']]() > 1:\n    await a()", "review step-not-passed"),
        )
    ),
    with_helper("an_answer_extracted", ASKED, ASKED, ASKING.format("not "), ANSWER, gives=SAME),
    with_helper("a_tail_extracted", f"{DUE}\n{TAIL}", TAIL, "return await pay(due)", PAYING, gives=SAME),
    with_helper(
        "a_tail_with_another_result",
        f"{DUE}\n{TAIL}",
        TAIL,
        "return await pay(due)",
        PAYING.replace("0", "1"),
        on_temporal=WITH_A_HELPER,
    ),
    with_helper(
        "a_variable_captured_too_early",
        f"{DUE}\ndue = due + 1\nawait b(due)",
        "due = due + 1\nawait b(due)",
        "show = keep(due)\ndue = due + 1\nawait b(show())",
        "def keep(due):\n    return lambda: due",
    ),
    with_helper(
        "a_formatted_number", "await a(f'{await b():.2f}')", "f'{await b():.2f}'", "shown(await b())", SHOW, gives=SAME
    ),
    with_helper("another_format", "await a(f'{await b():.3f}')", "f'{await b():.3f}'", "shown(await b())", SHOW),
    with_helper("an_answer_inverted", ASKED, ASKED, ASKING.format(""), ANSWER, on_temporal=WITH_A_HELPER),
    case("a_log_after_a_manager", *BOUND_INSIDE, above=TRACED, gives="migrate unchanged"),
    case("a_log_after_one_that_swallows", *BOUND_INSIDE, above=TRACED.replace("finally", "except Exception")),
    case(
        "a_template_as_an_f_string",
        "await a('{}!'.format(order))",
        "'{}!'.format(order)",
        "f'{order}!'",
        gives="migrate unchanged",
    ),
]
CLERK = """class Clerk:
    def __init__(self, order):
        self.order, self.seen = order, 0
    async def note(self):
        self.seen += await b()
        return self.seen
"""
NOTING = "clerk = Clerk(order)\nawait clerk.note()\nawait stop()\nawait c(await clerk.note() + 1)"
RECOUNTED = ("self.seen = o", "self.seen +=", "n self.seen"), ("self.count = o", "self.count +=", "n self.count")
SIZED = "clerk = Clerk(order)\nawait stop()\nawait c(order['size'])"
THROUGH_THE_CLERK = "c(order[", "c(clerk.order["
GATHERED = "x, y = [await b()], [await c()]\nx.append(await stop())\nawait c(len(x) + 1, y)"
ADDED_UP = "total = await b()\ntotal += await stop() or 0\nawait c(total + 1)"
LISTED = "x = [await stop() for n in (1, 2)]\nawait c(len(x) + 1)"
TEXTS = "TEXTS = {'hello': 'Hello', 'bye': 'Bye'}"
NEW_TEXT, SAID = ("'Bye'", "'Bye', 'again': 'Again'"), "await b(TEXTS['hello'])\nawait stop()\nawait c(TEXTS['bye'])"
SHOWN_BY_A_CLASS = f"{TEXTS}\n{TICKET}\n    def __str__(self): return TEXTS['hello']"
DRIFTED = "review root-changed input-drift step-not-passed"
BOTH = "x = await a()\nif x and await b():\n    await c()"
CAPTURED = ("if x and await b():", "a(True)"), ("ok = x and await b()\nif ok:", "a((lambda: ok)())")
SHORT = "x = {}\nif x < 2:\n    await b()\nelse:\n    await c()"
TURNED = "if x < 2:\n    await b()\nelse:\n    await c()", "if x >= 2:\n    await c()\nelse:\n    await b()"
RATES = "from typing import NamedTuple\nclass Rate(NamedTuple):\n    fee: int\nRATES: dict[int, Rate] = {1: Rate(5)}"
CHARGED, HOISTED = "rate = RATES[await a()]\nawait b()\nawait c(rate.fee)", ("await b()", "c(rate.fee)")
METER = f"{TALLY}\ndef count(name):\n    SEEN[name] += 1\ndef total():\n    return sum(SEEN.values())\n"
COUNTING_MORE = "count('a')\nawait a()", "await a()", "await a()\ncount('b')"
CACHED = "import functools\n@functools.lru_cache(maxsize=None)\ndef fee():\n    return 1"
SETTINGS = f"import functools\n{TICKET}\n@functools.cache\ndef settings():\n    return Ticket(1)"
AS_AN_F_STRING = "'{:,}.{:02d}'.format(n // 100, n % 100)", "f'{n // 100:,}.{n % 100:02d}'"
PRICED = f"n = await b()\nawait a({AS_AN_F_STRING[0]})"
WITH_HALF = f"{CLERK}    @property\n    def half(self): return 0.5 * self.seen\n"
HALVED = (*RECOUNTED[0], "* self.seen"), (*RECOUNTED[1], "* self.count")
AWAITING = "[await b() for _ in (1, 2)]"
OF_OBJECTS = [
    case("a_sum_that_waits_as_a_generator", f"await a(sum({AWAITING}))", AWAITING, AWAITING[1:-1]),
    mixed("a_helpers_attribute_renamed", NOTING, *RECOUNTED, above=CLERK, gives=AHEAD),
    mixed(
        "a_helpers_attribute_renamed_and_listed",
        f"{NOTING}\nawait b(vars(clerk))",
        *RECOUNTED,
        above=CLERK,
        gives=DRIFTED,
    ),
    mixed(
        "a_helpers_attribute_from_another_start",
        NOTING,
        (*RECOUNTED[0], "order, 0"),
        (*RECOUNTED[1], "order, 1"),
        above=CLERK,
        gives=DRIFTED,
    ),
    mixed(
        "read_through_a_helper",
        SIZED.replace("stop()", "stop()\nawait b(clerk.order)"),
        *THROUGH_THE_CLERK,
        above=CLERK,
        gives=AHEAD,
    ),
    mixed(
        "read_through_a_helper_that_is_reset",
        SIZED.replace("stop()", "stop()\nclerk.order = {'size': await b(clerk.order)}"),
        *THROUGH_THE_CLERK,
        above=CLERK,
    ),
    extracted("amid_a_call", GATHERED, "len(x) + 1", "more(len(x))", MORE, gives=AHEAD),
    mixed("amid_a_call_on_another_list", GATHERED, ("x.append", "len(x) + 1"), ("y.append", "(m := len(x)) + 1")),
    extracted("amid_a_sum", ADDED_UP, "total + 1", "more(total)", MORE, gives=AHEAD),
    mixed("amid_another_sum", ADDED_UP, ("await b()", "total + 1"), ("await b() + 1", "(m := total) + 1")),
    extracted("amid_a_comprehension", LISTED, "len(x) + 1", "more(len(x))", MORE, gives=AHEAD),
    mixed("amid_a_longer_comprehension", LISTED, ("1, 2", "len(x) + 1"), ("1, 2, 3", "(m := len(x)) + 1")),
    case("a_text_that_is_not_looked_up", "await a(TEXTS['bye'])", *NEW_TEXT, above=TEXTS, gives=SAME),
    case("a_text_that_is_counted", "await a(TEXTS['bye'], len(TEXTS))", *NEW_TEXT, above=TEXTS),
    case("a_text_that_data_may_name", "await a(TEXTS.get(await b()))", *NEW_TEXT, above=TEXTS),
    case(
        "a_text_that_the_input_does_not_name", "await a(TEXTS.get(order['tier']))", *NEW_TEXT, above=TEXTS, gives=SAME
    ),
    mixed("a_text_behind", SAID, "'Hello'", "'Hi'", above=TEXTS, gives=AHEAD),
    mixed("a_text_ahead", SAID, "'Bye'", "'Ciao'", above=TEXTS, gives="review root-changed input-drift"),
    mixed(
        "a_text_behind_that_a_class_shows",
        f"{SAID}\nawait b(str(Ticket(1)))",
        "'Hello'",
        "'Hi'",
        above=SHOWN_BY_A_CLASS,
        gives=DRIFTED,
    ),
    case("a_test_nested", BOTH, "if x and await b():", "if not x:\n    return\nif await b():", gives=SAME),
    case("a_test_named", BOTH, "if x and await b():", "ok = x and await b()\nif ok:", gives=SAME),
    case("a_named_test_that_is_captured", f"{BOTH}\nawait a(True)", *CAPTURED),
    case("a_test_with_another_word", BOTH, "if x and await b():", "ok = x or await b()\nif ok:"),
    case("a_guard_turned_round", SHORT.format("len([await a()])"), *TURNED, gives=SAME),
    case("a_guard_on_a_float_turned_round", SHORT.format("float(await a())"), *TURNED),
    case(
        "a_frozen_field_read_early", CHARGED, HOISTED, ("fee = rate.fee\nawait b()", "c(fee)"), above=RATES, gives=SAME
    ),
    case(
        "a_shared_field_read_early",
        CHARGED,
        HOISTED,
        ("fee = rate.fee\nawait b()", "c(fee)"),
        above=RATES.replace("class Rate(NamedTuple)", "@dataclass\nclass Rate"),
    ),
    case("a_guard_on_a_setting_turned_round", SHORT.format("settings().size"), *TURNED, above=SETTINGS, gives=SAME),
    case("one_more_count", *COUNTING_MORE, above=METER, gives=SAME),
    case("one_more_count_that_is_read", f"{COUNTING_MORE[0]}\nawait b(total())", *COUNTING_MORE[1:], above=METER),
    case(
        "a_cache_switched_off",
        "await a(fee())",
        "maxsize=None",
        "maxsize=0",
        above=CACHED,
        gives="review step-not-passed",
    ),
    case("a_format_as_an_f_string", PRICED, *AS_AN_F_STRING, gives="migrate unchanged"),
    case("a_format_with_another_width", PRICED, AS_AN_F_STRING[0], AS_AN_F_STRING[1].replace("02d", "2d")),
    case(
        "a_format_whose_value_alters_another",
        "x = [1]\nawait a('{} {}'.format(x, x.pop()))",
        "'{} {}'.format(x, x.pop())",
        "f'{x} {x.pop()}'",
    ),
    mixed(
        "an_attribute_renamed_in_a_property", f"{NOTING}\nawait b(clerk.half)", *HALVED, above=WITH_HALF, gives=AHEAD
    ),
    case("a_cache_respelled", "await a(fee())", "lru_cache(maxsize=None)", "cache", above=CACHED, gives=SAME),
]
ROWS = [*REFACTORED, *OF_TYPES, *RULED_OUT, *ADDING_UP, *OF_OBJECTS]


def flow(name, old, new, *, body="await a()", rest="", gives=CHANGED, **more):
    """`rest` is more of the workflow's class."""
    members = f"def __init__(self):\n    self.turns, self.tier = 0, None\n{rest}"
    found = case(name, f"{body}\n#MEMBERS\n{members}", old, new, gives=gives, **more)
    found.source, found.candidate = (
        each.replace("await stop()", "self.tier = order['tier']\n    await stop()")
        for each in (found.source, found.candidate)
    )
    return found


def handler(body, decorator="signal", parameters="text: str"):
    return "def __init__", f"@workflow.{decorator}\ndef note(self, {parameters}):\n    {body}\ndef __init__"


ADDED = "review step-not-passed"
GOLD = "await a()", "if self.tier == 'gold':\n    await b()\nawait a()"
COUNTED = "await a()", "self.turns += 1\nawait a()"
SENT = "await workflow.execute_activity(one, 1, **T)"
PATCHED = "if workflow.patched('NAME'):\n    await a()\nelse:\n    await b()"
DEPRECATED = "workflow.deprecate_patch('NAME')\nawait a()"
OWN_STEP = "from temporalio import activity\n@activity.defn(name='NAME')\nasync def ship(size: {}): ..."
DISPATCH, TOOL = "await a(1)\nawait b(getattr(self, f'tool_{await c()}')())", "def tool_3(self):\n    return 1"
VALIDATED = "@workflow.update\ndef go(self): ...\n@go.validator\ndef check(self):\n    assert self.turns"
SHIP = "await workflow.execute_activity(ship, 1, **T)"
TIP = "@workflow.signal\ndef tip(self, cents: int):\n    self.turns += cents"
SHADOWING = "@workflow.signal(name='hint')\ndef tip(self, text: str):\n    print(text)"
DOUBLED, SPENT = ("+= cents", "+= cents * 2"), "await b(self.turns)"
# The worker is down when the wait ends, so a signal can still arrive before the next line runs.
WOKEN = {"rest": TIP, "later": "await finish(run, '1', 0)"}
COUNTS = "self.turns += 2\nawait a(self.turns)"
RENAMED = ("turns += 2", "a(self.turns)", "turns, self"), ("laps += 2", "a(self.laps)", "laps, self")
NOTED = "@workflow.signal\ndef note(self, text: str):\n    workflow.logger.info(text)", ""
COUNTING = NOTED[0].replace("workflow.logger.info(text)", "self.turns += 1")
LIMIT = "from datetime import timedelta\nLIMIT_OF_NAME = timedelta(seconds=30)"
TIMED = "await workflow.execute_activity(one, 1, start_to_close_timeout=LIMIT_OF_NAME)"
OPTIONS = "OPTIONS = {'start_to_close_timeout': LIMIT_OF_NAME}\n"
SHARING = ("start_to_close_timeout=LIMIT_OF_NAME", "async def main"), ("**OPTIONS", f"{OPTIONS}async def main")
WAITING = "await b(1)\nawait workflow.wait_condition(lambda: self.turns > 1)\nawait c(self.turns)"
READING_STEP = "from temporalio import activity\n@activity.defn(name='NAME')\nasync def report():\n    return total()"


def waiting(name, condition, **more):
    edits = (
        ("b(1)", "self.turns > 1", "c(self.turns)", "turns, self"),
        ("b(2)", condition, "c(self.laps)", "laps, self"),
    )
    return with_no_stop(flow(name, *edits, body=WAITING, **more))


def waiting_on_a_method(name, condition, **more):
    edits = (
        ("b(1)", "self.turns > 1", "c(self.turns)", "turns, self"),
        ("b(2)", condition, "c(self.laps)", "laps, self"),
    )
    body, method = WAITING.replace("lambda: self.turns > 1", "self.is_due"), "def is_due(self): return self.turns > 1"
    return with_no_stop(flow(name, *edits, body=body, rest=method, **more))


def with_no_stop(found):
    found.source, found.candidate = (each.replace("await stop()", "pass") for each in (found.source, found.candidate))
    return found


def noted_behind(name, noted, **more):
    """The run has written to a module value through another name, and the code that reads it is refactored."""
    body = "book = SEEN\nbook['size'] = 1\nawait workflow.wait_condition(lambda: self.turns > 1)\nawait a(SEEN['size'])"
    edits = ("['size'] = 1", "await a(SEEN['size'])"), (f"['size'] = {noted}", "size = SEEN['size']\nawait a(size)")
    return with_no_stop(flow(name, *edits, body=body, above="SEEN = {}", **more))


GROWING = ("await workflow.exec", "args=[1]"), ("given = [1]\ngiven.append(2)\nawait workflow.exec", "args=given")
AWAITED, SIZE_LOGGED = (
    "await workflow.wait_condition(lambda: self.held is not None)",
    "print(self.held.size)\nawait a()",
)
HOLDING = "    self.held = None\n@workflow.signal\ndef give(self, one: Ticket):\n    self.held = one"
TICKETED = {"above": TICKET, "rest": HOLDING}
MODEL = "class Mail(BaseModel):\n    size: int"
SORTED = f"class Tier(str, enum.Enum):\n    LOW = 'low'\n{CHECKED}    tier: Tier\n"
HIGH = "LOW = 'low'", "LOW = 'low'\nHIGH = 'high'"
LOOSE = "class Tier(enum.Enum):\n    LOW = 'low'\n@dataclass\nclass Slip:\n    tier: Tier | str"
READ_LOOSELY = "slip = await workflow.execute_activity('one', result_type=Slip, **T)\nawait a(slip.tier == 'high')"
OFFICE = "def note(self): ...", "def note(self): ...\n@workflow.query\ndef office(self): return 1"
DESK, UNCHANGED = "class Desk:\n    def __init__(self): self.office = 2", "migrate unchanged"
ASKS = "def asks(it):\n    return hasattr(it, 'office') and it.office()"
BY_TIER = "class Tier(str, enum.Enum):\n    LOW = 'low'\n@dataclass\nclass Slip:\n    tier: Tier\n    size: int"
TAKING = "@workflow.signal\ndef take(self, given: {}):\n    self.turns += 1"
MACHINE = """while self.turns != 3:
    if self.turns == 0:
        await b(1)
        self.turns = 1
    elif self.turns == 1:
        await workflow.wait_condition(lambda: self.tier is None)
        self.turns = 2
    else:
        self.turns = 3"""
GOING_BACK = "@workflow.signal\ndef again(self, turn: int):\n    self.turns = {}"
CALLING = f"""from temporalio import activity
{TICKET}
ALL = []
def listed(step):
    ALL.append(activity.defn(step))
    return step
@activity.defn(name='NAME weigh')
async def weigh(one: Ticket): ...
async def call(step, *given):
    return await workflow.execute_activity(step, args=given, **T)"""
WEIGHED = "if order['size'] + 1 == 0:\n    await call(weigh, {'size': 1})"
BEFORE_A_WAIT = "{}\nawait workflow.wait_condition(lambda: self.turns > 1)\n{}\nawait call(one, 1)"
REQUIRED = "size: int", "size: int\nkilos: int"
LISTED_STEPS = f"{CALLING}\n@listed\nasync def ship_NAME(size: int): ...\n@listed\nasync def pack_NAME(kilos: int): ..."
SHIPPING = SHIP.replace("ship", "ship_NAME")
CRATE = """from temporalio import activity
@dataclass
class Lid:
    kilos: int = 1
@dataclass
class Crate:
    lid: Lid
@activity.defn(name='NAME')
async def weigh(one: Crate): ..."""
READ_AT_ONCE = "self.turns = 1\nawait b(self.held.size)"
HEALTH = "class Health(str, enum.Enum):\n    WELL = 'well'\n    LATE = 'late'"
NAMING = "@workflow.signal\ndef again", "@workflow.signal(name='{}')\ndef once_more"
STATIC = "def double(self, size):", "@staticmethod\ndef double(size):"
DOUBLING = {"body": "await a(self.double(2))", "rest": "def double(self, size):\n    return size * 2"}
LETTER = "from pydantic import BaseModel\nclass Letter(BaseModel):\n    size: int"
POST = """@workflow.defn(name='NAME_post')
class Post:
    @workflow.run
    async def run(self, letter: Letter): ..."""
DETAILS = "workflow.set_current_details(f'{self.turns}')\nawait a()"
CRATED = "await workflow.execute_activity(weigh, {'lid': {}}, **T)"
TOGETHER = """import asyncio
from temporalio import activity
@activity.defn(name='NAME')
async def fetch() -> Ticket: ..."""
GATHERING = "first, second = await asyncio.gather(workflow.execute_activity(fetch, **T), b(){})\nawait a()"


def in_a_stage(name, **more):
    return with_no_stop(flow(name, "b(1)", "b(2)", body=MACHINE, **more))


def weighing(name, *places, **more):
    return with_no_stop(flow(name, *REQUIRED, body=BEFORE_A_WAIT.format(*places), above=CALLING, **more))


def metered(name, counts, gives=CHANGED):
    helper = "def count(name, by=1, **labels):\n    workflow.metric_meter().create_counter('n_' + name).add(by, labels)"
    return with_helper(name, "await a()", "await a()", f"{counts}\nawait a()", helper, gives=gives)


def counted(name, stored, **more):
    rest = f"@workflow.signal\ndef fill(self, form: dict):\n    self.photos = {stored}"
    body = "self.photos: list[str] = []\nawait a()"
    return flow(name, "await a()", "print(len(self.photos))\nawait a()", body=body, rest=rest, **more)


def asserted(name, body, **more):
    edit = "self.turns = 1", "assert self.held is not None\nself.turns = 1"
    rest = "@workflow.signal\ndef hold(self, one: Ticket):\n    self.held = one"
    return flow(name, *edit, body=f"self.held = None\nawait a()\n{body}", rest=rest, above=TICKET, **more)


def for_a_query(name, start, line, *, above="", **more):
    """More state, which only a query reads."""
    old = "self.turns, self.tier = 0, None", "await a()", "async def main"
    new = f"{old[0]}\nself.shown = {start}", f"{line}\nawait a()", f"{above}\nasync def main"
    return flow(name, old, new, rest="@workflow.query\ndef show(self):\n    return self.shown", **more)


def gathered(name, option, logged, **more):
    edit = "await a()", f"print({logged})\nawait a()"
    return case(name, GATHERING.format(option), *edit, above=f"{TICKET}\n{TOGETHER}", **more)


ON_TEMPORAL = [
    in_a_stage("a_stage_left_behind", rest=GOING_BACK.format(2), gives=AHEAD),
    in_a_stage("a_stage_that_a_signal_brings_back", rest=GOING_BACK.format(0), gives="review root-changed input-drift"),
    in_a_stage("a_stage_that_a_signal_names", rest=GOING_BACK.format("turn"), gives="review root-changed input-drift"),
    weighing("an_input_behind_a_shared_helper", WEIGHED, "pass", gives=AHEAD),
    weighing("an_input_ahead_in_a_shared_helper", "pass", WEIGHED, gives=WITH_A_HELPER),
    case("a_default_that_a_step_fills_in", CRATED, "kilos: int = 1", "kilos: int = 2", above=CRATE),
    for_a_query("a_record_for_a_query", "[]", "self.shown.append(Ticket(1))", above=TICKET, gives=SAME),
    for_a_query("a_record_that_does_not_fit", "[]", "self.shown.append(Ticket())", above=TICKET),
    for_a_query("a_new_enum_for_a_query", "{}", "self.shown[Health.LATE] = workflow.now()", above=HEALTH, gives=SAME),
    for_a_query("a_new_enum_for_a_guard", "Health.LATE", "if self.shown is Health.LATE: return", above=HEALTH),
    flow(
        "a_log_of_the_time_taken",
        "await a()",
        "print(workflow.now() - workflow.info().start_time)\nawait a()",
        gives=SAME,
    ),
    flow("details_for_the_ui", "await a()", DETAILS, gives=SAME),
    flow("details_that_are_read", "await a()", DETAILS, body="await a()\nawait b(workflow.get_current_details())"),
    flow("a_signal_that_keeps_its_name", NAMING[0], NAMING[1].format("again"), rest=GOING_BACK.format(2), gives=SAME),
    flow("a_method_made_static", *STATIC, gives=SAME, **DOUBLING),
    flow(
        "a_static_method_that_differs",
        (STATIC[0], "* 2"),
        (STATIC[1], "* 3"),
        gives="review step-not-passed",
        **DOUBLING,
    ),
    case(
        "a_list_that_a_model_gains",
        "await a(Letter(size=1))",
        "size: int",
        "size: int\ncopies: list[str] = []",
        above=LETTER,
        gives=SAME,
    ),
    case(
        "a_list_that_a_childs_input_gains",
        "await workflow.execute_child_workflow(Post.run, Letter(size=1))",
        "size: int",
        "size: int\ncopies: list[str] = []",
        above=f"{LETTER}\n{POST}",
        gives=WITH_A_HELPER,
    ),
    metered("a_count_through_a_helper", "count('runs', kind='new')\ncount('tags', len([1]))", gives=SAME),
    metered("a_count_below_zero", "count('runs', -1)"),
    metered("a_count_with_no_label", "count('runs', kind=None)"),
    asserted("an_assert_before_a_read", READ_AT_ONCE, gives=SAME),
    asserted("an_assert_before_a_command", "self.turns = 1\nawait b()\nawait b(self.held.size)"),
    asserted(
        "an_assert_before_a_read_that_is_caught",
        f"try:\n{indent(READ_AT_ONCE, '    ')}\nexcept AttributeError:\n    await c()",
    ),
    counted("a_log_of_the_length_of_a_list", "[form]", gives="migrate unchanged"),
    counted("a_log_of_the_length_of_what_a_signal_may_clear", "form.get('photos')"),
    case("what_another_listed_step_takes", SHIPPING, "kilos: int", "kilos: str", above=LISTED_STEPS, gives=UNCHANGED),
    case("what_a_listed_step_takes", SHIPPING, "NAME(size: int", "NAME(size: str", above=LISTED_STEPS),
    gathered("a_log_of_a_gathered_result", "", "first.size", gives=SAME),
    gathered("a_log_of_another_gathered_result", "", "second.size"),
    gathered("a_log_of_what_may_be_an_error", ", return_exceptions=True", "first.size"),
    flow("a_member_that_a_signal_may_bring", *HIGH, body=SPENT, rest=TAKING.format("Slip"), above=BY_TIER, gives=ADDED),
    flow(
        "a_member_that_no_signal_brings",
        *HIGH,
        body=f"{SPENT}\nawait a(Slip(Tier.LOW, 1))",
        rest=TAKING.format("int"),
        above=BY_TIER,
        gives=SAME,
    ),
    case("a_member_that_a_result_may_bring", READ_LOOSELY, *HIGH, above=BY_TIER),
    case("a_member_for_what_was_a_text", READ_LOOSELY, *HIGH, above=LOOSE),
    case("a_models_field_that_is_sent", "await a(Mail(size=1))", *NOTE, above=MODEL, gives=SAME),
    case("a_member_beside_a_validator", "await a(Slip(size=1, tier=Tier.LOW))", *HIGH, above=SORTED, gives=SAME),
    case("a_member_that_data_may_name", "await a(Slip(size=1, tier=order['tier']))", *HIGH, above=SORTED),
    waiting("a_condition_on_state_renamed", "self.laps > 1", gives=AHEAD),
    waiting("another_condition_on_state_renamed", "self.laps > 2", gives=DRIFTED),
    waiting_on_a_method("a_method_on_state_renamed", "self.laps > 1", gives=AHEAD),
    waiting_on_a_method("another_method_on_state_renamed", "self.laps > 2", gives=f"{DRIFTED} step-not-passed"),
    noted_behind("a_module_value_written_alike", 1, gives=SAME),
    noted_behind("a_module_value_written_otherwise", 2),
    case("one_more_count_that_a_step_reads", *COUNTING_MORE, above=METER + READING_STEP),
    flow("a_handler_that_sets_a_field", *DOUBLED, body=SPENT, rest=TIP, gives=ADDED),
    flow("a_log_with_a_keyword", "await a()", "workflow.logger.warning('x', size=1)\nawait a()"),
    flow(
        "a_log_that_fits", "await a()", "workflow.logger.warning('x %s', order)\nawait a()", gives="migrate unchanged"
    ),
    flow("a_log_with_a_reserved_extra", "await a()", "workflow.logger.warning('x', extra={'name': 1})\nawait a()"),
    flow(
        "a_log_of_what_is_only_annotated",
        "await a()",
        "print(one.size)\nawait a()",
        body="one: Ticket = await workflow.execute_activity('two', **T)\nawait a()",
        above=TICKET,
    ),
    flow("a_setter_before_a_pending_task", *DOUBLED, body=SPENT, gives=ADDED, **WOKEN),
    flow("a_branch_in_a_pending_task", "b(1)", "b(2)", body="if self.turns:\n    await b(1)\nawait a()", **WOKEN),
    flow("an_update_with_a_validator", "def __init__", f"{VALIDATED}\ndef __init__", gives=SAME),
    flow("a_handler_that_shadows_another", TIP, f"{TIP}\n{SHADOWING}", body=SPENT, rest=TIP, gives=ADDED),
    flow("a_handler", *handler("self.turns += 1"), gives=SAME),
    flow(
        "a_handler_with_a_signal_waiting",
        *handler("self.turns += 1"),
        then="await signal(run, 'note', 'x')",
        gives=ADDED,
    ),
    flow(
        "a_handler_for_any_name", *handler("self.turns += 1", "signal(dynamic=True)", "name: str, *texts"), gives=ADDED
    ),
    flow("state_for_a_query", *COUNTED, rest="@workflow.query\ndef count(self):\n    return self.turns", gives=SAME),
    flow(
        "a_field_that_a_result_may_have",
        *NOTE,
        body="await workflow.execute_activity('two', result_type=Ticket, **T)",
        above=TICKET,
    ),
    flow(
        "the_time_for_a_query",
        "await a()",
        "self.since = workflow.now().isoformat()\nawait a()",
        gives=SAME,
    ),
    flow(
        "a_query_named_like_a_field",
        *OFFICE,
        rest=OFFICE[0],
        body="await a([Desk()][0].office)",
        above=DESK,
        gives=UNCHANGED,
    ),
    flow("a_query_that_a_helper_asks", *OFFICE, rest=OFFICE[0], body="await a(asks(self))", above=ASKS, gives=ADDED),
    flow("state_renamed", *RENAMED, body=COUNTS, gives=SAME),
    flow("state_renamed_in_part", RENAMED[0][::2], RENAMED[1][::2], body=COUNTS),
    flow("state_renamed_and_listed", *RENAMED, body=f"{COUNTS}\nawait b(list(vars(self)))"),
    flow("a_handler_that_only_logged", *NOTED, rest=NOTED[0], then="await signal(run, 'note', 'x')", gives=SAME),
    flow(
        "a_handler_that_counted",
        COUNTING,
        "",
        rest=COUNTING,
        body="await a(self.turns)",
        then="await signal(run, 'note', 'x')",
        gives="pin message-lost step-not-passed",
    ),
    flow("state_for_an_update", *COUNTED, rest="@workflow.update\ndef count(self):\n    return self.turns"),
    flow("state_for_a_validator", *COUNTED, rest=VALIDATED),
    flow(
        "state_that_a_list_names",
        *COUNTED,
        body="await a()\nawait b([getattr(self, each) for each in TOLD])",
        above="TOLD = ('turns',)",
    ),
    flow(
        "state_that_no_list_names",
        *COUNTED,
        body="await a()\nawait b([getattr(self, each) for each in TOLD])",
        above="TOLD = ('tier',)",
        gives=SAME,
    ),
    flow("a_temporary_beside_a_dispatch", "await a(1)", "n = 1\nawait a(n)", body=DISPATCH, rest=TOOL, gives=SAME),
    flow(
        "a_method_that_a_dispatch_finds",
        "return 1",
        "return 2",
        body=DISPATCH,
        rest=TOOL,
        gives="review unknown-boundary",
    ),
    flow(
        "state_that_is_asked_for",
        "await a()",
        "self.stage = 1\nawait a()",
        body="await a()\nawait b(hasattr(self, 'stage'))",
    ),
    flow("state_that_was_never_set", "await a()", "self.tries += 1\nawait a()"),
    flow("state_that_is_no_number", "await a()", "self.turns += self.tier\nawait a()"),
    flow("a_guard_on_an_attribute", *GOLD, gives=SAME),
    flow("a_guard_that_a_handler_flips", *GOLD, rest="@workflow.signal\ndef upgrade(self):\n    self.tier = 'gold'"),
    flow(
        "a_guard_that_a_new_handler_flips",
        *zip(GOLD, handler("self.tier = text"), strict=True),
        gives=WITH_A_HELPER,
    ),
    flow(
        "a_guard_that_is_carried_on", *GOLD, body="await a()\nworkflow.continue_as_new({'tier': self.tier})", gives=SAME
    ),
    flow(
        "a_guard_that_the_next_run_passes",
        *GOLD,
        body="await a()\nworkflow.continue_as_new({'tier': 'gold'})",
        gives=WITH_A_HELPER,
    ),
    flow("shared_options", *SHARING, body=TIMED, above=LIMIT, gives=SAME),
    flow(
        "other_shared_options",
        SHARING[0],
        (SHARING[1][0], SHARING[1][1].replace("}", ", 'task_queue': 'q'}")),
        body=TIMED,
        above=LIMIT,
    ),
    flow("the_only_argument_in_a_list", "1, **T", "args=[1], **T", body=SENT, gives=SAME),
    flow("two_arguments_out_of_their_list", "args=[1, 2]", "1, 2", body=SENT.replace("1,", "args=[1, 2],")),
    flow("arguments_that_grow", *GROWING, body=SENT.replace("1,", "args=[1],")),
    flow(
        "a_log_once_a_signal_has_come", "await a()", SIZE_LOGGED, body=f"{AWAITED}\nawait a()", **TICKETED, gives=SAME
    ),
    flow("a_log_before_a_signal_has_come", AWAITED, f"print(self.held.size)\n{AWAITED}", body=AWAITED, **TICKETED),
    flow(
        "a_log_of_what_a_signal_clears",
        "await a()",
        SIZE_LOGGED,
        body=f"{AWAITED}\nawait b()\nawait a()",
        above=TICKET,
        rest=f"{TICKETED['rest']}\n@workflow.signal\ndef clear(self):\n    self.held = None",
    ),
    flow("a_clock_in_the_sandbox", "await a()", "print(time.monotonic())\nawait a()", above="import time"),
    flow("a_summary", "1, **T", "1, summary='One', **T", body=SENT, gives=SAME),
    flow("a_priority", "1, **T", "1, task_queue=None, **T", body=SENT),
    flow("a_patch_deprecated", PATCHED, DEPRECATED, body=PATCHED, gives=SAME),
    flow("a_deprecation_as_the_test", "workflow.patched", "workflow.deprecate_patch", body=PATCHED),
    flow("a_patch_deleted", PATCHED, "await a()", body=PATCHED, gives=CHANGED),
    flow(
        "an_optional_parameter",
        "size: int",
        "size: int, rush: bool = False",
        body=SHIP,
        above=OWN_STEP.format("int"),
        gives=SAME,
    ),
    flow(
        "an_optional_parameter_after_a_class",
        "size: Ticket",
        "size: Ticket, rush: bool = False",
        body=SHIP,
        above=f"{TICKET}\n{OWN_STEP.format('Ticket')}",
    ),
]
