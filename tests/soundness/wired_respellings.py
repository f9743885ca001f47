"""More rows like those of `respellings`, about what start-up makes and about functions that are values."""

from tests.soundness.respellings import ways

HOUSE = """
    from collections.abc import Callable
    @dataclass(frozen=True)
    class Rules:
        share: int
        form: Callable
    class Card:
        def __init__(self): self.uses = 0
        def total(self, size): return size + self.uses
    class House:
        def __init__(self):
            self.terms, self.rules, self.card = {}, {}, None
    HOUSE, WIDTHS = House(), {"short": 1}
    def short(title): return title[: WIDTHS["short"]]
    def loud(title): return title.upper()
    def start():
        HOUSE.terms.update(early=1, late=2)
        HOUSE.card = Card()
        HOUSE.rules["x"] = Rules(10, short)
        HOUSE.rules["y"] = Rules(20, loud)
    start()
"""
CARD = "card: Card = HOUSE.card\nreturn card.total(HOUSE.terms['late']), HOUSE.rules[order.name].share"
HELD = "rules = HOUSE.rules['x']\nb(HOUSE.terms['early'])\nstop()\nreturn rules.form('abc'), HOUSE.terms['late']"
TAKEN = "form = HOUSE.rules['x'].form\nstop()\nreturn form('abc')"
NEW_ROW = (
    ("def start():", 'HOUSE.rules["y"]'),
    ("def quiet(title): return title.lower()\ndef start():", 'HOUSE.rules["z"] = Rules(5, quiet)\nHOUSE.rules["y"]'),
)
SWAPPING = HOUSE.replace("return title.upper()", "HOUSE.terms['late'] = HOUSE.terms['early']")
AS_A_METHOD = HOUSE.replace("form: ", "format: ")


def in_a_house(name, body, old, above=HOUSE, **edits):
    return ways(name, body, old, above=above, **edits)


FACTORY = """
    @dataclass(frozen=True)
    class Settings:
        queue: str
        early: int
        late: int
    NONE = {}
    def load(env=os.environ):
        return Settings(queue=env.get("QUEUE", "one"), early=int(env.get("EARLY", 1)), late=int(env.get("LATE", 2)))
    settings = load(os.environ)
"""
NESTED = """
    class Audio:
        def __init__(self, rate): self.rate = rate
    class Config:
        def __init__(self): self.audio, self.sizes = Audio(128), [3]
    config = Config()
"""
FALLING_BACK = NESTED.replace(
    "    class Config", "        def __getattr__(self, _): return [self.rate]\n    class Config"
)
PHASES = """
    def first(job):
        b(10)
        stop()
        job.append(20)
        return len(job)
    def second(job): return 0
"""
CHOSEN = "job = []  # stop()\nphase = first if a() else second\nsize = phase(job)\nreturn size + 1, job"
SORTED = "job = []  # stop()\nreturn sorted([job, job], key=first), job"
BOUND = """
    from structlog.contextvars import bind_contextvars, get_contextvars
    @DBOS.step(name="NAME headers")
    def headers(): return get_contextvars()
"""
BINDING = "bind_contextvars(desk=1)\nb(10)\nstop()\nreturn headers()"
TYPES = """
    import mimetypes
    @DBOS.step(name="NAME guess")
    def guess(): return mimetypes.guess_type("a.NAME")[0]
"""
PILE = """
    import io, pprint, shutil
    class Pile:
        def __init__(self): self.size = 1
        def grow(self): self.size += 1
        def write(self, text): self.size += len(text)
"""
BESIDE_A_LIBRARY = "pile = Pile()\npile.grow()\nstop()\nreturn pprint.pformat(order.size), pile.size"
GIVEN_TO_A_LIBRARY = "pile = Pile()\nstop()\nshutil.copyfileobj(io.StringIO('ab'), pile)\nreturn pile.size"
WRITING = "import csv, io\nout = io.StringIO()\nb(10)\nstop()\ncsv.writer(out).writerow([1])\nreturn out.getvalue()"
DOTTED = """
    @DBOS.step(name="NAME.early")
    def early(): return 1
"""
SLOT = """
    @dataclass
    class Slot:
        day: int
    @DBOS.step(name="NAME slots")
    def free_slots() -> tuple[Slot, ...]: return (Slot(1),)
"""
KEPT = """
    import threading
    class Scope(threading.local):
        why = 1
    trail, scope = logging.LoggerAdapter(log, {"case": None}), Scope()
    @DBOS.step(name="NAME filed")
    def filed(): return trail.extra["case"], scope.why
"""

WIRED = [
    *ways("what_a_step_finds_bound", BINDING, "desk=1", unlike=["desk=2", "desk=1, till=1"], above=BOUND),
    *ways("beside_what_is_bound", BINDING, "b(10)", alike=["b(11)"], above=BOUND),
    *ways(
        "a_library_that_a_step_reads",
        "mimetypes.add_type('a/b', '.NAME')\nb()\nstop()\nreturn guess()",
        "a/b",
        unlike=["a/c"],
        above=TYPES,
    ),
    *ways("a_method_beside_a_library", BESIDE_A_LIBRARY, "len(text)", alike=["2 * len(text)"], above=PILE),
    *ways("a_renamed_method", BESIDE_A_LIBRARY, "grow", alike=["swell"], above=PILE),
    *ways("a_method_that_a_library_calls", GIVEN_TO_A_LIBRARY, "len(text)", unlike=["2 * len(text)"], above=PILE),
    *ways(
        "a_method_as_a_key",
        "pile = Pile()\nstop()\nreturn sorted(['ab', 'c'], key=pile.weigh)",
        "return len(text)",
        alike=["size = len(text); return size"],
        unlike=["return -len(text)"],
        above=f"{PILE}        def weigh(self, text): return len(text)",
    ),
    *ways(
        "a_held_method",
        "weigh = Pile().weigh\nstop()\nreturn weigh('ab')",
        "return len(text)",
        unlike=["return -len(text)"],
        above=f"{PILE}        def weigh(self, text): return len(text)",
    ),
    *ways(
        "a_static_method_that_a_library_describes",
        "import inspect\nreturn str(inspect.signature(Pile().weigh))",
        "text: str",
        unlike=["text: bytes"],
        above=f"{PILE}        @staticmethod\n        def weigh(text: str): return 1",
    ),
    *ways(
        "a_log_of_what_alters_itself",
        "pile = Pile()\npile.rest = [1]\nstop()\nb()\nreturn pile.rest",
        ("def grow", "b()"),
        unlike=[("def __repr__(self): return str(self.rest.pop())\ndef grow", "log.error('%r', pile)\nb()")],
        above=PILE,
    ),
    *ways(
        "a_log_of_a_tuples_item",
        "for slot in free_slots():\n    b()\nreturn 1",
        "b()",
        alike=["log.info('%s', slot.day)\nb()"],
        unlike=["log.info('%s', slot.week)\nb()"],
        above=SLOT,
    ),
    *ways(
        "a_typed_dict",
        "return Lot(size=1)['size']",
        "size: int  # sacks",
        alike=["size: int\nnote: NotRequired[str]"],
        above="from typing import NotRequired, TypedDict\nclass Lot(TypedDict):\n    size: int  # sacks",
    ),
    *ways(
        "what_an_adapter_holds",
        "trail.extra['case'] = 1\nstop()\nreturn filed()",
        "] = 1",
        unlike=["] = 2"],
        above=KEPT,
    ),
    *ways("what_a_thread_holds", "b(10)\nstop()\nreturn filed()", "b(10)", unlike=["b(10); scope.why = 2"], above=KEPT),
    *ways("beside_what_a_thread_holds", "b(10)\nstop()\nreturn filed()", "b(10)", alike=["b(11)"], above=KEPT),
    *ways(
        "a_copy_of_a_module_value",
        "rules = USUAL\nb(10)\nstop()\nreturn rules is USUAL",
        ("rules = USUAL", "return rules is USUAL"),
        unlike=[("rules = [*USUAL]", "found = rules is USUAL\nreturn found")],
        above="USUAL = [1]",
    ),
    *ways("an_object_of_a_library", WRITING, "b(10)", alike=["b(11)"]),
    *ways(
        "a_dotted_step_that_is_not_taken",
        "if not a():\n    early()\nstop()\nreturn b()",
        ("NAME.early", "return b()"),
        alike=[("NAME.first", "last = b()\nreturn last")],
        above=DOTTED,
    ),
    *in_a_house("a_term_beside_a_method", CARD, "early=1", alike=["early=5"]),
    *in_a_house("a_term_that_a_method_is_given", CARD, "late=2", unlike=["late=3"]),
    *in_a_house("a_share_in_another_row", CARD, "Rules(20", alike=["Rules(21"]),
    *in_a_house("a_share_in_its_row", CARD, "Rules(10", unlike=["Rules(11"]),
    *in_a_house("a_form_that_is_not_called", CARD, "title.upper()", alike=["title.lower()"]),
    *in_a_house("a_new_row_with_a_new_form", CARD, NEW_ROW[0], alike=[NEW_ROW[1]]),
    *in_a_house("a_term_beside_a_held_form", HELD.replace("('abc')", " is None"), "early=1", alike=["early=5"]),
    *in_a_house("a_held_form", HELD, 'WIDTHS["short"]]', unlike=['WIDTHS["short"] + 1]']),
    *in_a_house("a_form_that_was_taken", TAKEN, 'WIDTHS["short"]]', unlike=['WIDTHS["short"] + 1]']),
    *in_a_house("what_a_taken_form_reads", TAKEN, '"short": 1', unlike=['"short": 2']),
    *in_a_house("another_form_was_taken", TAKEN, "10, short", unlike=["10, loud"]),
    *in_a_house("a_form_as_a_key", "return sorted(['B', 'a'], key=HOUSE.rules['y'].form)", ".upper()", unlike=[""]),
    *in_a_house(
        "a_form_that_moves_a_term",
        "HOUSE.rules['y'].form('a')\nreturn HOUSE.terms['late']",
        "early=1",
        SWAPPING,
        unlike=["early=5"],
    ),
    *in_a_house(
        "a_form_named_like_a_method", "return HOUSE.rules['y'].format('a')", ".upper()", AS_A_METHOD, unlike=[""]
    ),
    *ways("a_setting_of_a_factory", "return settings.late", '"EARLY", 1', alike=['"EARLY", 5'], above=FACTORY),
    *ways("a_read_setting_of_a_factory", "return settings.queue", '"QUEUE"', unlike=['"TASKS"'], above=FACTORY),
    *ways("what_a_factory_is_given", "return settings.queue", "load(os.environ)", unlike=["load(NONE)"], above=FACTORY),
    *ways(
        "the_default_of_a_factory",
        "return settings.queue",
        "env=os.environ",
        unlike=["env=NONE"],
        above=FACTORY.replace("load(os.environ)", "load()"),
    ),
    *ways("a_field_beside_a_nested_one", "return sum(config.sizes)", "128", alike=["64"], above=NESTED),
    *ways("a_field_that_falls_back", "return sum(config.audio.sizes)", "128", unlike=["64"], above=FALLING_BACK),
    *ways(
        "a_wait_in_a_chosen_function",
        CHOSEN,
        ("job.append(20)", "return size + 1", "b(10)"),
        alike=[("job.append(20)", "more = size + 1\nreturn more", "b(11)")],
        unlike=[("job.append(21)", "return size + 1", "b(11)"), ("job.append(20)", "return size + 2", "b(11)")],
        above=PHASES,
    ),
    *ways(
        "a_wait_in_a_key", SORTED, ("b(10)", "return len"), unlike=[("b(11)", "job.pop()\nreturn len")], above=PHASES
    ),
]
