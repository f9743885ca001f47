"""Edits, the compatibility that each must get, and whether the engine really replays a run that has passed the edit.

A run passes everything before `stop()`. The steps a, b and c give 1, 2 and 3.
"""

from dataclasses import dataclass

from tests.support.table import builds_of


@dataclass
class Edit:
    name: str
    source: str
    candidate: str
    gives: str
    says: str
    replays: bool
    engines: tuple[str, ...]


def edit(name, source, old, new, *, gives, says="", replays=None, on=None):
    """Only an undecided edit has to say whether it replays."""
    assert (replays is None) != (gives == "undecided")
    replays = gives == "compatible" if replays is None else replays
    return Edit(name, *builds_of(source, old, new), gives, says, replays, (on,) if on else ("dbos", "temporal"))


def main(body, above=""):
    """DBOS records a step when it ends, so one more stands before `stop()`."""
    return f"{above}\nasync def main():\n" + "".join(
        f"    {line}\n" for line in [*body.split("\n"), "await b(0)", "await stop()"]
    )


USED_UP = main(
    "rows = iter([1, 2])\npass\nfor each in rows:\n    await a(each)",
    "import pydantic\nclass Sheet(BaseModel):\n    rows: list[int] = []\n    size: int = pydantic.Field(1, le=5)",
)
STRAIGHT = main("await a(1)\nawait b(2)")
GUARDED = main("count = await b()\nif count > LIMIT:\n    await a(count)\nawait c(FEE)", "LIMIT = 1\nFEE = 5")
PATCHED = main("await a()\nif await gate('rush'):\n    await b()\nawait c()")
ASKED_AGAIN = "await c(2 if await gate('rush') else 1)"
HELPED = main(
    "await charge(await a())",
    "async def charge(amount, notify=False):\n    await b(amount)\n    if notify:\n        await c()",
)
ALIASED = main(
    "todo, log = [1], []\nnote(log)\nfor each in todo:\n    await a(each)\nawait b(log)",
    "def note(into):\n    into.append(2)",
)
CAUGHT = main("try:\n    share = 10 // await a()\n    await b(share)\nexcept ZeroDivisionError:\n    await c()")
RECORD = main(
    "order = Order(await a())\nif order.is_rush:\n    await b()\nawait c(order.note)",
    "@dataclass\nclass Order:\n    size: int\n    is_rush: bool = False\n    note: str = ''",
)
BEHIND = "if await gate('new'):\n    await c()\nawait b(2)"
ACTIVITY = main("await workflow.execute_activity(one, 1, **T)")
TIMED = "with contextlib.suppress(asyncio.TimeoutError):\n    await workflow.wait_condition(lambda: False, timeout=0.1)"
CHILD = """
@workflow.defn(name="NAME_first")
class First:
    @workflow.run
    async def run(self): ...
@workflow.defn(name="NAME_second")
class Second:
    @workflow.run
    async def run(self): ...
"""
DBOS_CHILD = """
@DBOS.workflow(name="NAME_first")
async def first(): ...
@DBOS.workflow(name="NAME_second")
async def second(): ...
"""

OF_COMMANDS = [
    edit("an_argument", STRAIGHT, "a(1)", "a(7)", gives="compatible"),
    edit(
        "added", STRAIGHT, "await b(2)", "await c()\nawait b(2)", gives="breaking", says="adds ... with no patch. Put"
    ),
    edit("removed", STRAIGHT, "await a(1)", "pass", gives="breaking", says="removes"),
    edit("replaced", STRAIGHT, "await a(1)", "await c(1)", gives="breaking", says="replaces"),
    edit("swapped", STRAIGHT, "await a(1)\nawait b(2)", "await b(2)\nawait a(1)", gives="breaking", says="moves"),
    edit("added_where_it_could_only_end", STRAIGHT, "await stop()", "await stop()\nawait c()", gives="compatible"),
    edit(
        "extracted",
        STRAIGHT,
        ("await a(1)", "async def main"),
        ("await hold(1)", "async def hold(n):\n    return await a(n)\nasync def main"),
        gives="compatible",
    ),
    edit("added_in_a_helper", HELPED, "await b(amount)", "await a()\nawait b(amount)", gives="breaking", says="adds"),
    edit("a_default_that_guards", HELPED, "notify=False", "notify=True", gives="breaking", says="adds"),
]
OF_PATCHES = [
    edit("behind_a_patch", STRAIGHT, "await b(2)", BEHIND, gives="compatible"),
    edit(
        "patch_through_a_local_and_a_parameter",
        HELPED,
        "await charge(await a())",
        "is_new = await gate('new')\nawait charge(await a(), is_new)",
        gives="compatible",
    ),
    edit(
        "patch_through_a_wrapper",
        STRAIGHT,
        ("await b(2)", "async def main"),
        (
            "if await is_new():\n    await c()\nawait b(2)",
            "async def is_new():\n    return await gate('new')\nasync def main",
        ),
        gives="compatible",
    ),
    edit(
        "old_command_behind_a_patch",
        STRAIGHT,
        "await b(2)",
        "if await gate('new'):\n    await b(2)",
        gives="breaking",
        says="behind a new patch",
    ),
    edit("patch_the_wrong_way_round", STRAIGHT, "await b(2)", BEHIND.replace("if ", "if not "), gives="breaking"),
    edit("patch_deleted", PATCHED, "await gate('rush')", "True", gives="breaking", says="patch rush...deprecate_patch"),
    edit("added_inside_an_old_patch", PATCHED, "await b()", "await a()\nawait b()", gives="breaking", says="adds"),
]
CHOSEN = main(
    "action = first if await a() == 1 else b\nawait action()",
    "async def first():\n    await c()\nasync def second():\n    await b()",
)
OF_GUARDS = [
    edit("a_constant_that_feeds_no_guard", GUARDED, "FEE = 5", "FEE = 6", gives="compatible"),
    edit("a_constant_given_a_name", GUARDED, ("> LIMIT", "LIMIT = 1"), ("> MOST", "MOST = 1"), gives="compatible"),
    edit("a_constant_that_guards", GUARDED, "LIMIT = 1", "LIMIT = 9", gives="undecided", replays=False, says="guard"),
    edit("a_list_that_feeds_no_loop", ALIASED, "append(2)", "append(3)", gives="compatible"),
    edit("a_loops_list_through_an_alias", ALIASED, "note(log)", "note(todo)", gives="undecided", replays=False),
    edit("raises_into_a_handler", CAUGHT, "// await a()", "// (await a() - 1)", gives="undecided", replays=False),
    edit("a_field_that_feeds_no_guard", RECORD, "note: str = ''", "note: str = '-'", gives="compatible"),
    edit("a_field_that_guards", RECORD, "bool = False", "bool = True", gives="undecided", replays=False),
    edit("which_step_is_chosen", CHOSEN.replace("first if", "c if"), "== 1", "== 2", gives="undecided", replays=False),
    edit(
        "which_helper_is_chosen",
        CHOSEN.replace("else b", "else second"),
        "== 1",
        "== 2",
        gives="undecided",
        replays=False,
    ),
    edit(
        "a_variable_read_too_early", STRAIGHT, "await a(1)", "await a(late)\nlate = 1", gives="undecided", replays=False
    ),
    edit(
        "the_same_behind_a_new_patch",
        STRAIGHT,
        "await a(1)",
        "if await gate('new'):\n    await c(late)\nlate = await a(1)",
        gives="undecided",
        says="reads late before it is bound",
        replays=True,
    ),
    edit(
        "a_log_line_with_a_reserved_extra",
        main("await a(1)", "import logging\nlog = logging.getLogger('shop')"),
        "await a(1)",
        "log.critical('paid', extra={'name': 1})\nawait a(1)",
        gives="undecided",
        says="an extra named name",
        replays=False,
    ),
    edit("a_sum_before_a_loop", USED_UP, "pass", "total = sum(rows)", gives="undecided", replays=False),
    edit("a_model_before_a_loop", USED_UP, "pass", "Sheet(rows=rows)", gives="undecided", replays=False),
    edit(
        "a_limit_of_a_field", USED_UP.replace("pass", "Sheet(size=3)"), "le=5", "le=2", gives="undecided", replays=False
    ),
    edit(
        "a_conversion",
        main("await b(f'n{await a()}')"),
        "f'n{await a()}'",
        "int(f'n{await a()}')",
        gives="undecided",
        replays=False,
    ),
    edit("an_unbound_name", STRAIGHT, "a(1)", "a(missing)", gives="undecided", replays=False),
]
KEYED = main(
    "key = Key(shop=1, order=2)\nif str(key) == '1/2' and key < Key(shop=2, order=1):\n    await a()",
    "@dataclass(order=True)\nclass Key:\n    shop: int\n    order: int\n    def __str__(self):\n        return '1/2'",
)
TIERED = main("if len(f'{Tier.GOLD}') > 4:\n    await a()", "class Tier(str, enum.Enum):\n    GOLD = 'gold'")
COUNTED = main(
    "counts = defaultdict(int)\nawait c(0)\nfor each in counts:\n    await a()", "from collections import defaultdict"
)
COUPON = main("order = Order()\nawait a(order.coupon)", "@dataclass\nclass Order:\n    coupon: str | None = None")
OF_WHAT_PYTHON_DOES_UNASKED = [
    edit("how_a_class_shows", KEYED, "return '1/2'", "return '1-2'", gives="undecided", replays=False, says="Key"),
    edit(
        "how_a_class_sorts", KEYED, "shop: int\norder: int", "order: int\nshop: int", gives="undecided", replays=False
    ),
    edit("how_a_member_shows", TIERED, "str, enum.Enum", "enum.StrEnum", gives="undecided", replays=False),
    edit(
        "a_member_of_an_enum_that_is_gone_through",
        main("for each in Tier:\n    await a()", "class Tier(enum.Enum):\n    GOLD = 1"),
        "GOLD = 1",
        "GOLD = 1\nIRON = 2",
        gives="undecided",
        replays=False,
    ),
    edit(
        "a_test_above_a_write",
        main("todo = []\ntodo.append(1)\nif not todo:\n    await a()"),
        ("todo.append", "if not todo"),
        ("is_empty = not todo\ntodo.append", "if is_empty"),
        gives="undecided",
        replays=False,
    ),
    edit(
        "a_write_through_a_bound_method",
        main("todo = []\nadd = todo.append\nadd(1)\nif todo[0] == 1:\n    await a()"),
        "add(1)",
        "add(2)",
        gives="undecided",
        replays=False,
    ),
    edit(
        "what_a_local_class_captures",
        main(
            "rate = 1\nclass Pricer:\n    def get(self):\n        return rate\nif Pricer().get() == 1:\n    await a()"
        ),
        "rate = 1",
        "rate = 2",
        gives="undecided",
        replays=False,
    ),
    edit("a_read_that_adds_a_key", COUNTED, "c(0)", "c(counts['gift'])", gives="undecided", replays=False),
    edit("a_division", GUARDED, "c(FEE)", "c(FEE / (count - 2))", gives="undecided", replays=False, says="a division"),
    edit("a_field_that_may_be_none", COUPON, "order.coupon", "order.coupon.upper()", gives="undecided", replays=False),
]
FLOORED = main("await a(floor(1.5))", "from typing import TYPE_CHECKING\nfrom math import floor")
LAZY = main("from kit import SECRET as word\nawait a(len(word))")
OF_IMPORTS = [
    edit(
        "an_import_left_to_the_type_checker",
        FLOORED,
        "from math import floor",
        "if TYPE_CHECKING:\n    from math import floor",
        gives="undecided",
        replays=False,
        says="floor, which only a type checker",
    ),
    edit(
        "an_import_for_an_annotation",
        FLOORED,
        ("from math import floor", "await a("),
        ("from math import floor\nif TYPE_CHECKING:\n    from numbers import Real", "size: Real = await a("),
        gives="compatible",
    ),
    edit("a_lazy_import_of_a_lost_name", LAZY, "import SECRET", "import GONE", gives="undecided", replays=False),
    edit("a_lazy_import_of_a_lost_module", LAZY, "kit import", "gone import", gives="undecided", replays=False),
    edit("a_lazy_import_added", STRAIGHT, "await a(1)", "from kit import SECRET\nawait a(SECRET)", gives="compatible"),
]
MARKED = main(
    "note = f'### {await a()} sent'\nif note.startswith('###'):\n    await b(note)",
)
TOLD = main(
    "todo = []\ntodo.append(f'### step {await a()} is done')\n"
    "note = todo.pop()\nif note.startswith('###'):\n    await b(note)"
)
REWORDED = "is done", "went well"
CALLED_BACK = main(
    "check = refuse if await a() == 1 else accept\ntry:\n    check('')\nexcept Exception:\n    await c()",
    "def refuse(_):\n    raise ValueError\ndef accept(_): ...",
)
QUEUED = main(
    "todo = deque()\ntodo.extend([1, 2])\nwhile todo:\n    await a(todo.popleft())", "from collections import deque"
)
POPPED = main("due = {1: 'a', 2: 'b'}\ndue.pop(1)\nif 1 in due:\n    await a()")
OF_WHAT_A_GUARD_READS = [
    edit("text_that_a_guard_reads", MARKED, "f'### ", "f'## ", gives="undecided", replays=False),
    edit("text_after_a_tested_prefix", TOLD, *REWORDED, gives="compatible"),
    *(
        edit(
            f"text_after_a_prefix_{name}",
            TOLD.replace("'):", f"') and {test}:"),
            *REWORDED,
            gives="undecided",
            replays=False,
        )
        for name, test in {
            "that_is_searched": "'ne' in note",
            "that_is_measured": "len(note) < 19",
            "that_is_indexed": "note[-1] == 'e'",
            "and_a_longer_one": "note.startswith('### step 1 i')",
            "among_several": "note.startswith(('### step 1 i', '!'))",
        }.items()
    ),
    edit("a_handler_of_what_a_callback_raises", CALLED_BACK, "await c()", "await a()", gives="breaking"),
    edit("what_a_queue_holds", QUEUED, "[1, 2]", "[1, 3]", gives="compatible"),
    edit("how_much_a_queue_holds", QUEUED, "[1, 2]", "[1]", gives="undecided", replays=False),
    edit(
        "the_end_that_a_guard_takes_from",
        QUEUED.replace("await a(todo.popleft())", "await (a if todo.popleft() == 1 else b)()"),
        "popleft",
        "pop",
        gives="undecided",
        replays=False,
    ),
    edit("which_key_is_taken_out", POPPED, "pop(1)", "pop(2)", gives="undecided", replays=False),
]
CANCELLED = main("held = workflow.start_activity(parked, **T)\nawait a()\nheld.cancel()")
TIMED_STEP = "def timed(step):\n    async def inner():\n        return await step()\n    return inner\n"
DECLINED = main(
    "try:\n    await pay()\nexcept ValueError as error:\n    await a(0)",
    "class Declined(ValueError):\n    def __init__(self, why):\n        super().__init__(why)\n"
    "@DBOS.step(name='NAME')\nasync def pay():\n    raise Declined('no')",
)
CART = main(
    "await a(repr(await fetch()))",
    "@dataclass\nclass Cart:\n    size: int = 1\n@DBOS.step(name='NAME')\nasync def fetch():\n    return Cart()",
)
AWAITED = main("todo = []\ntodo.append(await a())\nawait workflow.wait_condition(lambda: todo)\nawait c()")
ROUTED = main(
    "name = 'one' if await a() else 'two'\nif name == 'two':\n"
    "    await workflow.execute_activity(name.lower(), 1, **T)\nawait b(2)"
)
OF_TEMPORAL = [
    edit(
        "added_beside_a_computed_name",
        ROUTED,
        "await b(2)",
        "await c()\nawait b(2)",
        gives="breaking",
        says="adds",
        on="temporal",
    ),
    edit("a_patch_asked_again", PATCHED, "await c()", ASKED_AGAIN, gives="compatible", on="temporal"),
    edit("patched_beside_a_computed_name", ROUTED, "await b(2)", BEHIND, gives="compatible", on="temporal"),
    edit(
        "a_name_that_becomes_computed",
        ACTIVITY,
        "(one,",
        "('ONE'.lower(),",
        gives="undecided",
        replays=True,
        on="temporal",
    ),
    edit("what_a_condition_does_not_read", AWAITED, "(await a())", "(-await a())", gives="compatible", on="temporal"),
    edit(
        "what_a_condition_reads",
        AWAITED.replace("lambda: todo", "lambda: todo[0]"),
        "(await a())",
        "(await a() - 1)",
        gives="undecided",
        replays=False,
        on="temporal",
    ),
    edit(
        "how_an_activity_is_cancelled",
        CANCELLED,
        "**T",
        "cancellation_type=workflow.ActivityCancellationType.ABANDON, **T",
        gives="undecided",
        replays=False,
        on="temporal",
    ),
    edit(
        "a_timeout",
        ACTIVITY,
        "**T",
        "heartbeat_timeout=T['start_to_close_timeout'], **T",
        gives="compatible",
        on="temporal",
    ),
    edit("an_activity_by_its_name", ACTIVITY, "(one,", "('one',", gives="compatible", on="temporal"),
    edit("an_activity_id", ACTIVITY, "**T", "activity_id='x', **T", gives="undecided", replays=False, on="temporal"),
    edit("made_local", ACTIVITY, "execute_activity", "execute_local_activity", gives="breaking", on="temporal"),
    edit(
        "a_timers_length", main("await workflow.sleep(0.1)\nawait a()"), "0.1", "0.2", gives="compatible", on="temporal"
    ),
    edit(
        "a_timer_added", STRAIGHT, "await b(2)", "await asyncio.sleep(1)\nawait b(2)", gives="breaking", on="temporal"
    ),
    edit("a_waits_timeout_dropped", main(f"{TIMED}\nawait a()"), ", timeout=0.1", "", gives="breaking", on="temporal"),
    edit(
        "a_memo_added",
        STRAIGHT,
        "await b(2)",
        "workflow.upsert_memo({'a': 1})\nawait b(2)",
        gives="breaking",
        on="temporal",
    ),
    edit(
        "a_childs_type",
        main("await workflow.execute_child_workflow(First.run, id='NAME-1')", CHILD),
        "(First.run",
        "(Second.run",
        gives="breaking",
        on="temporal",
    ),
    edit(
        "a_childs_id",
        main("await workflow.execute_child_workflow(First.run, id='NAME-1')", CHILD),
        "NAME-1",
        "NAME-2",
        gives="undecided",
        replays=False,
        on="temporal",
    ),
    edit(
        "a_draw_before_a_childs_id",
        main("await workflow.execute_child_workflow(First.run)", CHILD),
        "await workflow.execute_child",
        "workflow.uuid4()\nawait workflow.execute_child",
        gives="undecided",
        replays=False,
        on="temporal",
    ),
]
OF_DBOS = [
    edit(
        "a_wrapper_under_a_step",
        main("await tax()", f"{TIMED_STEP}@DBOS.step()\nasync def tax(): ..."),
        "async def tax",
        "@timed\nasync def tax",
        gives="undecided",
        replays=False,
        on="dbos",
    ),
    edit("an_errors_class_renamed", DECLINED, "Declined", "Refused", gives="undecided", replays=False, on="dbos"),
    edit(
        "an_errors_constructor", DECLINED, "self, why", "self, why, code", gives="undecided", replays=False, on="dbos"
    ),
    edit("an_errors_attribute", DECLINED, "a(0)", "a(error.code)", gives="undecided", replays=False, on="dbos"),
    edit(
        "a_field_with_a_default", CART, "size: int = 1", "size: int = 1\nnote: str = ''", gives="compatible", on="dbos"
    ),
    edit(
        "a_field_with_a_factory",
        CART,
        "size: int = 1",
        "size: int = 1\ntags: list = field(default_factory=list)",
        gives="undecided",
        replays=False,
        on="dbos",
    ),
    edit(
        "a_sleeps_length",
        main("await DBOS.sleep_async(0.01)\nawait a()"),
        "0.01",
        "0.02",
        gives="compatible",
        on="dbos",
    ),
    edit(
        "an_events_key", main("await DBOS.set_event_async('at', 1)"), "'at'", "'stage'", gives="compatible", on="dbos"
    ),
    edit(
        "an_event_added",
        STRAIGHT,
        "await b(2)",
        "await DBOS.set_event_async('at', 1)\nawait b(2)",
        gives="breaking",
        on="dbos",
    ),
    edit(
        "a_child_started_and_not_called",
        main("await first()\nawait a()", DBOS_CHILD),
        "await first()",
        "await DBOS.start_workflow_async(first)",
        gives="breaking",
        on="dbos",
    ),
    edit(
        "a_step_renamed",
        main("await hold()", "@DBOS.step(name='NAME_hold')\nasync def hold(): ..."),
        "_hold'",
        "_reserve'",
        gives="breaking",
        on="dbos",
    ),
    edit(
        "a_steps_function_renamed",
        main("await hold()", "@DBOS.step(name='NAME')\nasync def hold(): ..."),
        "hold",
        "reserve",
        gives="compatible",
        on="dbos",
    ),
]
RATED = main(
    "if RATES_NAME[await a()] > 5:\n    await c()\nawait c(WORDS_NAME[await a()])",
    "RATES_NAME = {1: 9}\nWORDS_NAME = {1: 'one', 2: 'two'}",
)
UNRATED = main("if not RATES_NAME.get(await b()):\n    await c()", "RATES_NAME = {1: 9}")
MISSING = main("try:\n    await a(RATES_NAME[await b()])\nexcept KeyError:\n    await c()", "RATES_NAME = {1: 9}")
TALLY = main(
    "tally = Tally()\ntally.add(await b())\nif tally.seen > 1:\n    await c(7)",
    "class Tally:\n    def __init__(self):\n        self.seen = 0\n    def add(self, n):\n        self.seen += n",
)
TUNED = main(
    "if await b() > tuning_NAME.most:\n    await c(tuning_NAME.label)",
    "@dataclass\nclass Tuning:\n    most: int = 1\n    label: str = 'x'\ntuning_NAME = Tuning()",
)
GENERIC = main(
    "if weigh([await a(), 'xy']) > 2:\n    await c(show(await a()))",
    """import functools
@functools.singledispatch
def weigh(value):
    return 1
@weigh.register
def _(value: list):
    return sum(weigh(each) for each in value)
@weigh.register(str)
def _(value):
    return len(value)
@functools.singledispatch
def show(value):
    return value
@show.register
def _(value: int):
    return f"number {value}"
""",
)
SPELLED = main("rows = [await a()]\nif rows:\n    await c()")
GRADED = "class Grade(enum.StrEnum):\n    LOW = 'low'\n    TOP = 'top'\n"
PASSES = main("if PASSES_NAME[Grade.TOP] > 1:\n    await c()", GRADED + "PASSES_NAME = {Grade.TOP: 2}")
NAMED = main("await a(HEAT_NAME[Grade.TOP.name])", GRADED + "HEAT_NAME = {'TOP': 2}")
ZIPPED = main("await a(len(list(zip(Grade, 'ab', strict=True))))", GRADED)
ASKED_FOR = main("await a(Grade('lo' + 'w' * await a()).value)", GRADED)
BY_NAME = main("if Grade('lo' + 'w' * await a()).name == 'LOW':\n    await c()", GRADED)
SWAPPED = ("LOW = 'low'", "TOP = 'top'"), ("LOW = 'top'", "TOP = 'low'")
ONE_MORE = "TOP = 'top'", "TOP = 'top'\nMID = 'mid'"
FLAGGED = main("if len(~Extra.SEAT) > 1:\n    await c()", "class Extra(enum.Flag):\n    SEAT = 1\n    BOX = 2")
EITHER = main(
    "if isinstance(await graded(), Grade):\n    await c()",
    GRADED + "from temporalio import activity\n@activity.defn(name='graded_NAME')\n"
    "async def grade_NAME() -> Grade | str:\n    return 'mid'\n"
    "def graded():\n    return workflow.execute_activity(grade_NAME, **T)",
)
LABELLED = "LINE_NAME = 'seen: {0.seen}'\n" + TALLY.replace("c(7)", "c(LINE_NAME.format(tally))")
FLATTENED = main(
    "await c(flat([await a(), 'x']))",
    "def flat(value):\n    return sum(flat(each) for each in value) if isinstance(value, list) else 1",
)
HALVED = main("left = await b()\nwhile left > 1:\n    left -= 1\nawait c(left)")
OF_VALUES = [
    edit("a_row_under_an_equal_key", PASSES, "TOP: 2}", "TOP: 2, 'top': 1}", gives="undecided", replays=False),
    edit(
        "a_member_that_takes_a_name",
        NAMED,
        "TOP =",
        "BEST = 'top'\nTOP =",
        gives="undecided",
        replays=False,
    ),
    edit("a_member_too_many_for_a_zip", ZIPPED, *ONE_MORE, gives="undecided", replays=False),
    edit("members_that_swap_values", BY_NAME, *SWAPPED, gives="undecided", replays=False),
    edit("a_member_that_no_run_asked_for", ASKED_FOR, *ONE_MORE, gives="compatible"),
    edit("a_new_flag", FLAGGED, "BOX = 2", "BOX = 2\nRACK = 4", gives="undecided", replays=False),
    edit("a_member_for_what_was_a_text", EITHER, *ONE_MORE, gives="undecided", replays=False, on="temporal"),
    edit(
        "an_attribute_renamed_but_in_a_template",
        LABELLED,
        ("self.seen", "tally.seen"),
        ("self.count", "tally.count"),
        gives="undecided",
        replays=False,
    ),
    edit(
        "a_recursion_without_an_end", FLATTENED, "value, list)", "value, (list, str))", gives="undecided", replays=False
    ),
    edit("a_loop_that_may_not_end", HALVED, "left > 1", "left != 1", gives="undecided", replays=True),
    edit("a_new_row", RATED, "{1: 9}", "{1: 9, 2: 3}", gives="compatible"),
    edit("a_row_that_no_guard_reads", RATED, "'one'", "'first'", gives="compatible"),
    edit("a_row_that_a_guard_reads", RATED, "{1: 9}", "{1: 4}", gives="undecided", replays=False),
    edit("a_row_removed", RATED, "1: 'one', ", "", gives="undecided", replays=False),
    edit("a_new_row_for_get", UNRATED, "{1: 9}", "{1: 9, 2: 3}", gives="undecided", replays=False),
    edit("a_new_row_for_a_handler", MISSING, "{1: 9}", "{1: 9, 2: 3}", gives="undecided", replays=False),
    edit("an_attribute_renamed", TALLY, (".seen", "c(7)"), (".count", "c(8)"), gives="compatible"),
    edit(
        "an_attribute_half_renamed",
        TALLY,
        ("self.seen += n", "self.seen = 0"),
        ("self.count += n", "self.seen = self.count = 0"),
        gives="undecided",
        replays=False,
    ),
    edit(
        "an_attribute_renamed_and_listed",
        TALLY.replace("tally.seen > 1", "'seen' in vars(tally)"),
        ".seen",
        ".count",
        gives="undecided",
        replays=False,
    ),
    edit("a_setting_that_no_guard_reads", TUNED, "'x'", "'y'", gives="compatible"),
    edit("a_setting_that_a_guard_reads", TUNED, "int = 1", "int = 2", gives="undecided", replays=False),
    edit("an_implementation_that_no_guard_reads", GENERIC, "number {", "no. {", gives="compatible"),
    edit("an_implementation_that_a_guard_reads", GENERIC, "len(value)", "1", gives="undecided", replays=False),
    edit("an_implementation_for_another_type", GENERIC, "(str)", "(bytes)", gives="undecided", replays=False),
    edit("a_guard_respelled", SPELLED, "if rows", "if len(rows) > 0", gives="compatible"),
    edit("a_guard_misspelled", SPELLED, "if rows", "if len(rows) > 1", gives="undecided", replays=False),
]
SENT = main(
    "price, days = Decimal(await a()), timedelta(await a())\nawait b(str(price))\nawait c(days.days)",
    "import enum\nfrom datetime import timedelta\nfrom decimal import Decimal\nFEES = {1: Decimal(2)}\n"
    "class Size(enum.Enum):\n    BIG = 1\nclass Tag(str, enum.Enum):\n    NEW = 'new'\nclass Slip: ...\n"
    "@dataclass\nclass Lease:\n    term: timedelta = timedelta(7)",
)
UNENCODED = {
    "a_decimal": "price",
    "a_rounded_decimal": "[round(price * 2, 2)]",
    "a_decimal_from_a_table": "list(FEES.values())",
    "a_duration": "{'wait': days}",
    "a_difference_of_times": "workflow.now() - workflow.now()",
    "a_date": "workflow.now().date()",
    "a_plain_enum": "Size.BIG",
    "a_plain_object": "Slip()",
    "keys_of_two_kinds": "{'size': 1, 2: 'floor'}",
    "a_records_default": "Lease()",
}
ENCODED = {
    "a_text": "[f'{price}', price > 1]",
    "a_later_time": "workflow.now() + days",
    "an_enum_of_texts": "Tag.NEW",
    "a_members_value": "Size.BIG.value",
}
RETRIED = main(
    "await workflow.execute_activity(one, 1, retry_policy=RetryPolicy(maximum_attempts=3), **T)\n"
    "await workflow.execute_activity(one, 1, retry_policy=POLICIES['slow'], start_to_close_timeout=timedelta(1))",
    "from datetime import timedelta\nfrom temporalio.common import RetryPolicy\n"
    "POLICIES = {'slow': RetryPolicy(timedelta(seconds=5), maximum_interval=timedelta(seconds=60))}",
)
REFUSED = {"gives": "undecided", "replays": False, "on": "temporal"}
OF_WHAT_THE_ENGINE_REFUSES = [
    *(edit(f"{name}_sent", SENT, "str(price)", each, says="converter", **REFUSED) for name, each in UNENCODED.items()),
    *(edit(f"{name}_sent", SENT, "str(price)", it, gives="compatible", on="temporal") for name, it in ENCODED.items()),
    edit("a_decimal_for_a_step", SENT, "str(price)", "price", gives="compatible", on="dbos"),
    edit("more_attempts", RETRIED, "attempts=3", "attempts=5", gives="compatible", on="temporal"),
    edit("a_longer_interval", RETRIED, "seconds=5", "seconds=50", gives="compatible", on="temporal"),
    edit("attempts_below_zero", RETRIED, "attempts=3", "attempts=-1", says="RetryPolicy", **REFUSED),
    edit("attempts_from_a_value", RETRIED, "attempts=3", "attempts=len('a') - 2", says="RetryPolicy", **REFUSED),
    edit("intervals_out_of_order", RETRIED, "seconds=5", "seconds=90", says="RetryPolicy", **REFUSED),
    edit("a_timeout_of_zero", RETRIED, "timeout=timedelta(1)", "timeout=timedelta(0)", says="without", **REFUSED),
    edit("no_timeout", RETRIED, "start_to_close_timeout", "heartbeat_timeout", says="without", **REFUSED),
]
SHARED_OUT = main("total, parts = await c(), await a()\nawait b(total // parts)")
READ_TWICE = main(
    "order = Order(Box(await c()))\nif order.box.size > 1:\n    pass\n    if order.box.size > 2:\n        await a()",
    "@dataclass\nclass Box:\n    size: int\n@dataclass\nclass Order:\n    box: Box\n"
    "def empty(order):\n    order.box = Box(0)",
)
READ_ONCE = ("if order.box.size > 1", "order.box.size > 2"), ("box = order.box\nif box.size > 1", "box.size > 2")
IN_A_LOOP = main("size = await a()\nfor _ in range(2):\n    pass\n    if size < 2:\n        await b()\nawait c(7)")
OF_WHAT_IS_READ = [
    edit("another_dividend", SHARED_OUT, "total //", "(total + 1) //", gives="compatible"),
    edit("another_divisor", SHARED_OUT, "// parts", "// (parts - 1)", gives="undecided", replays=False),
    edit(
        "a_field_read_once",
        READ_TWICE,
        (*READ_ONCE[0], "c()"),
        (*READ_ONCE[1], "c(8)"),
        gives="compatible",
    ),
    edit(
        "a_field_read_before_a_write",
        READ_TWICE.replace("pass", "empty(order)"),
        *READ_ONCE,
        gives="undecided",
        replays=False,
    ),
    edit(
        "a_variable_bound_behind_a_patch",
        IN_A_LOOP,
        ("pass", "c(7)"),
        ("if await gate('new'):\n            size = 5", "c(8)"),
        gives="compatible",
    ),
    edit("a_variable_bound_with_no_patch", IN_A_LOOP, "pass", "size = 5", gives="undecided", replays=False),
]
TYPED = main(
    "day, span = workflow_day(), timedelta(90)\npass\nawait a(day.isoformat())\nawait c(span // timedelta(30))",
    "from datetime import date, timedelta\ndef workflow_day():\n    return date.fromisoformat('2020-01-02')",
)
MISTYPED = {
    "an_attribute_of_a_text": ("pass", "if not await gate('new'):\n    day = '2020-01-02'"),
    "a_number_over_a_duration": ("span //", "span.days //"),
    "a_text_and_a_number": ("day.isoformat()", "'#' + span.days"),
    "the_length_of_a_number": ("day.isoformat()", "len(span.days)"),
}
SLOTTED = main(
    "hold = await held()\nawait a(hold.serial.upper())",
    "@dataclass(frozen=True, slots=True)\nclass Hold:\n    serial: str\n"
    "@DBOS.step(name='NAME_held')\nasync def held() -> Hold:\n    return Hold(serial='x')",
)
ECHOED = main(
    "pack = await echo(Pack())\nawait a(pack.title)",
    "class Pack:\n    def __init__(self):\n        self.title = 1\n"
    "@DBOS.step(name='NAME_echo')\nasync def echo(it):\n    return it",
)
IMPORTED = main("pass\nawait a(json.dumps(1))", "import json")
HELD = main(
    "bill = Bill()\nif bill.hold is not None:\n    pass\n    bill.settle()\n    await a(7)",
    "class Bill:\n    def __init__(self):\n        self.hold = 'x'\n    def settle(self):\n        self.hold = None",
)
UNPACKED = main(
    "width, depth = await plot()\nawait a(width)",
    "from typing import NamedTuple\nclass Plot(NamedTuple):\n    width: int\n    depth: int\n"
    "@DBOS.step(name='NAME_plot')\nasync def plot() -> Plot:\n    return Plot(1, 2)",
)
SERIAL = main(
    "held, size = Serial(-await a()), await b()\npass\nawait c(7)",
    "import logging\nclass Serial:\n    def __init__(self, number):\n        self.number = number\n"
    "    def __repr__(self):\n        if self.number < 0:\n            raise ValueError\n        return 'x'",
)
PARSED = main("size = await a()\nif size:\n    text = '1'\n    await b(int(text * size))\nawait c(int(str(size)))")
TAGGED = main("box = Box()\nbox.tally = 1\nawait a(box.tally)", "class Box:\n    pass")
FAILING = {"gives": "undecided", "replays": False}
OF_ERRORS = [
    *(edit(name, TYPED, *each, says="sure to raise", **FAILING) for name, each in MISTYPED.items()),
    edit("a_duration_in_days", TYPED, "span // timedelta(30)", "span.days // 30", gives="compatible"),
    edit("a_use_after_its_check", HELD, ("pass", "a(7)"), ("label = bill.hold.upper()", "a(8)"), gives="compatible"),
    edit("a_use_after_it_is_cleared", HELD, "a(7)", "a(bill.hold.upper())", says="may be None", **FAILING),
    edit("a_longer_tuple", UNPACKED, "depth: int", "depth: int\nslope: int = 0", on="dbos", **FAILING),
    edit("a_new_slot", SLOTTED, "serial: str", "bay: int = 0\nserial: str = ''", on="dbos", **FAILING),
    edit("an_echoed_attribute_renamed", ECHOED, ".title", ".heading", on="dbos", **FAILING),
    edit("a_text_of_what_refuses_to_be_shown", SERIAL, "c(7)", "c(f'{held}')", says="may raise", **FAILING),
    edit("a_log_of_what_refuses_to_be_shown", SERIAL, "pass", "logging.info(f'{held}')", says="may raise", **FAILING),
    edit("a_log_beside_what_refuses_to_be_shown", SERIAL, "pass", "logging.info(f'{size}')", gives="compatible"),
    edit("one_of_two_conversions_dropped", PARSED, "int(text * size)", "text", gives="compatible"),
    edit("an_attribute_that_is_still_read", TAGGED, "tally = 1", "count = 1", says="nothing sets", **FAILING),
    edit("an_import_behind_a_patch", IMPORTED, "pass", "if await gate('new'):\n    import json", **FAILING),
    edit("an_import_after_a_use", IMPORTED, "await b(0)", "import json\nawait b(0)", **FAILING),
    edit("an_import_before_a_use", IMPORTED, "pass", "import json", gives="compatible"),
]
EDITS = [
    *OF_ERRORS,
    *OF_WHAT_THE_ENGINE_REFUSES,
    *OF_WHAT_IS_READ,
    *OF_VALUES,
    *OF_COMMANDS,
    *OF_PATCHES,
    *OF_GUARDS,
    *OF_WHAT_A_GUARD_READS,
    *OF_WHAT_PYTHON_DOES_UNASKED,
    *OF_IMPORTS,
    *OF_TEMPORAL,
    *OF_DBOS,
]
