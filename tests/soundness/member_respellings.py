"""More rows like those of `respellings`: settings behind a cached getter, and members of classes that nothing runs."""

from tests.soundness.respellings import logged, ways

SETTINGS = """
    import functools
    from pydantic_settings import BaseSettings
    class Settings(BaseSettings):
        early: int = 1
        late: int = 2
        queue: str = "main"
    @functools.lru_cache
    def NAME_getter() -> Settings:
        return Settings()
    NAME_settings = NAME_getter()
"""
ONLY_LATER = SETTINGS.replace("NAME_settings = NAME_getter()", "")
BY_THE_GETTER = "b(NAME_getter().early)\nstop()\nreturn NAME_getter().late"
BY_BOTH = "b(NAME_settings.early)\nstop()\nreturn NAME_settings.late, NAME_getter().queue"
EARLY = ["early: int = 5", "early: int = Field(default=1, gt=0)", "early: int = 5\nadded: bool = True"]
COPIED = "    def mix(held): held.late = held.early\n    mix(NAME_getter())\n"
VALIDATED = SETTINGS.replace(
    "    @functools", "        def model_post_init(self, _): self.late = self.early\n    @functools"
)
TABLE = """
    import functools
    @functools.cache
    def fees():
        return dict(early=1, late=2)
    fees()
"""
STATUS = """
    class Status(str, enum.Enum):
        OPEN = "open"
        DONE = "done"
        # more
    def close(status): return b(status.value)
"""
ACCOUNT = """
    import pydantic, string, typing
    class Account(BaseModel):
        email: str
        # more
        @property
        def domain(self): return self.email[-1]
    @DBOS.step(name="NAME account")
    def account() -> Account: return Account(email="A@b")
    @typing.runtime_checkable
    class Labelled(typing.Protocol):
        label: str
    TEMPLATE = "{0.domain}"
"""
LABEL = "@property\ndef label(self): return 'x'"
TIDYING = "@pydantic.field_validator('email')\n@classmethod\ndef tidy(cls, email): return email.lower()"
HELD = "held = account()\nstop()\nreturn "
STOPPED = """
    class Failure(Exception):
        pass  # more
    class Stopped(Failure):
        def __init__(self, reason):
            self.reason = reason
    def amend(error): error.reason = "other"
    def cancel(error, reason):
        # amend
        b()
        return reason
"""
CAUGHT = "try:\n    raise Stopped('late')\nexcept Stopped as error:\n    b(); return error.reason"
READ_LATER = "b(); return error.reason"
EXTRAS = """
    log.setLevel(logging.INFO)
    def event(text, **fields): log.info(text, extra=fields)
    def context(key): return {key: 1}
"""
RATES = """
    import typing
    class Rate(typing.NamedTuple):
        percent: int
    RATES = {"x": Rate(1)}
"""
SLIP = """
    from decimal import Decimal
    @dataclass
    class Slip:
        status: Status = Status.OPEN
        # field
"""
TALLY = """
    import collections, threading
    @dataclass
    class Tally:
        counts: dict[str, list]
"""
COUNTED = "slip, held = Slip(), Tally(collections.defaultdict(list, locks=[threading.Lock()]))"
POLICY = """
    @dataclass(frozen=True)
    class Policy:
        early: int = 560
        late: int = 700
    NAME_policy = Policy()
    def first(): return NAME_policy.early
"""
BY_POLICY = "b(first())\nstop()\nreturn NAME_policy.late"
SERIAL = """
    def encoded(number):
        if number < 0:
            raise ValueError
        return str(number)
    class Serial:
        def __init__(self, number): self.number = number
        def __repr__(self): return encoded(self.number)
"""
CHECKED = """
    class Limits(BaseModel, validate_default=True):
        size: int = 1
        floor: int = Field(default=1, gt=0)
        level: int = 1
"""
REFILLED = """
    import functools
    RATE = dict(now=1)
    @functools.cache
    def NAME_rate(): return [RATE["now"]]
    NAME_rate()
    def tune(): RATE["now"] = 1
    tune()
    @DBOS.step(name="NAME forget")
    def forget(): NAME_rate.cache_clear()
"""
DUMPED = ACCOUNT.replace(
    "# more", "@pydantic.field_serializer('email')\n        def hide(self, email): return email[9]"
)


def with_a_label(name, result, word):
    return ways(name, HELD + result, "# more", above=ACCOUNT, **{word: [LABEL]})


def with_another_domain(name, body, word):
    return ways(name, body, "self.email[-1]", above=ACCOUNT, **{word: ["self.email[0]"]})


MEMBERS = [
    *ways("a_setting_behind_a_getter", BY_THE_GETTER, "early: int = 1", alike=EARLY, above=SETTINGS),
    *ways("a_setting_ahead_of_a_getter", BY_THE_GETTER, "late: int = 2", unlike=["late: int = 3"], above=SETTINGS),
    *ways("a_setting_under_two_names", BY_BOTH, "early: int = 1", alike=EARLY, above=SETTINGS),
    *ways(
        "a_setting_that_production_has",
        BY_BOTH,
        'queue: str = "main"',
        unlike=['queue: str = Field("main", alias="LANE")'],
        above=SETTINGS,
    ),
    *ways("a_setting_that_start_up_copies", BY_BOTH, "early: int = 1", unlike=EARLY[:1], above=SETTINGS + COPIED),
    *ways("a_setting_that_its_class_copies", BY_BOTH, "early: int = 1", unlike=EARLY[:1], above=VALIDATED),
    *ways(
        "a_setting_that_the_run_copies",
        "NAME_settings.late = NAME_settings.early\nstop()\nreturn NAME_getter().late",
        "early: int = 1",
        unlike=EARLY[:1],
        above=SETTINGS,
    ),
    *ways(
        "a_setting_that_the_run_sets",
        "NAME_settings.late = 7\nstop()\nreturn NAME_getter().late",
        "NAME_settings.late = 7",
        unlike=["NAME_settings.late = 8"],
        above=SETTINGS,
    ),
    *ways(
        "a_setting_that_nothing_has_loaded",
        "return NAME_getter().late",
        "early: int = 1",
        unlike=["early: int = 1\nadded: int", "early: int = 'x'"],
        above=ONLY_LATER,
    ),
    *ways(
        "a_cached_table",
        "b(fees()['early'])\nstop()\nreturn fees()['late']",
        "early=1, late=2",
        alike=["early=5, late=2", "early=1, late=2, added=3"],
        unlike=["early=1, late=3"],
        above=TABLE,
    ),
    *ways("a_default_past_its_limit", "return Limits().size", "default=1", unlike=["default=0"], above=CHECKED),
    *ways(
        "a_default_of_another_type",
        "return Limits().size",
        "level: int = 1",
        unlike=["level: int = 'x'"],
        above=CHECKED,
    ),
    *ways(
        "a_getter_that_runs_again", "forget()\nreturn NAME_rate()", '"now"] = 1', unlike=['"now"] = 2'], above=REFILLED
    ),
    *ways("a_default_of_a_module_value", BY_POLICY, "560", alike=["500"], above=POLICY),
    *ways("a_default_read_off_its_class", f"{BY_POLICY}, Policy.early", "560", unlike=["500"], above=POLICY),
    *ways("a_default_of_a_later_instance", f"{BY_POLICY}, Policy().early", "560", unlike=["500"], above=POLICY),
    *with_a_label("a_new_property", "held.email", "alike"),
    *with_a_label("a_new_property_that_is_probed", "hasattr(held, 'label')", "unlike"),
    *with_a_label("a_new_property_in_place_of_a_default", "getattr(held, 'label', None)", "unlike"),
    *with_a_label("a_new_property_that_fits_a_protocol", "isinstance(held, Labelled)", "unlike"),
    *with_another_domain("a_property_that_nothing_reads", HELD + "held.email", "alike"),
    *with_another_domain("a_property_in_a_template", HELD + "TEMPLATE.format(held)", "unlike"),
    *with_another_domain("a_property_for_a_library", HELD + "string.Formatter().format(TEMPLATE, held)", "unlike"),
    *with_another_domain(
        "a_property_read_behind_and_in_a_template",
        "held = account()\nb(held.domain)\nstop()\nreturn TEMPLATE.format(held)",
        "unlike",
    ),
    *ways(
        "a_property_of_an_enum", "close(Status.OPEN)\nreturn Status.DONE.value", "# more", alike=[LABEL], above=STATUS
    ),
    *ways(
        "the_value_of_a_member",
        "return b(Status.DONE.value)",
        "b(Status.DONE.value)",
        alike=["close(Status.DONE)"],
        unlike=["close(Status.OPEN) + 1"],
        above=STATUS,
    ),
    *ways("a_validator_for_a_run", "return Account(email='A').email", "# more", unlike=[TIDYING], above=ACCOUNT),
    *ways("a_validator_for_a_step", "return account().email", "# more", unlike=[TIDYING], above=ACCOUNT),
    *ways(
        "a_log_through_a_helper",
        "b()\nreturn 1",
        "b()",
        alike=["note('%s of %s', order.size, order.name)\nb()"],
        unlike=["note('%s', order.tags.pop())\nb()"],
        above="def note(text, *values): log.info(text, *values, extra={'kind': 1})",
    ),
    *ways(
        "extras_in_a_variable",
        "b()\nreturn 1",
        "b()",
        alike=["event('x', size=order.size)\nb()", "log.info('x', extra=context('size'))\nb()"],
        unlike=["event('x', name=order.name)\nb()", "log.info('x', extra=context('module'))\nb()"],
        above=EXTRAS,
    ),
    *ways("reserved_extras", "log.debug('x', extra=context('name'))", "log.debug", unlike=["log.info"], above=EXTRAS),
    *logged("a_dump", alike=["held.model_dump()"], first="held = account()", above=ACCOUNT),
    *logged("a_dump_with_code", unlike=["held.model_dump()"], first="held = account()", above=DUMPED),
    *logged(
        "a_copy",
        alike=["dataclasses.asdict(slip)"],
        unlike=["dataclasses.asdict(held)"],
        first=COUNTED,
        above=STATUS + TALLY + SLIP,
    ),
    *ways(
        "a_log_of_what_refuses_to_be_shown",
        "held = Serial(order.size - 1)\nb()\nreturn held.number",
        "b()",
        alike=["log.info('plain')\nb()"],
        unlike=["log.info(f'{held}')\nb()", "print(held)\nb()"],
        above=SERIAL,
    ),
    *logged("a_row", alike=["rate.percent"], unlike=["rate.code"], first="rate = RATES[order.name]", above=RATES),
    *ways("an_errors_reason", CAUGHT, READ_LATER, alike=["return cancel(error, error.reason)"], above=STOPPED),
    *ways(
        "an_errors_reason_that_is_amended",
        CAUGHT.replace("b()", "amend(error); b()"),
        f"amend(error); {READ_LATER}",
        unlike=["return cancel(error, error.reason)"],
        above=STOPPED.replace("# amend", "amend(error)"),
    ),
    *ways("a_value_of_an_errors_class", CAUGHT, "pass  # more", alike=["code = 5"], above=STOPPED),
    *ways(
        "a_default_beside_an_enum",
        "return Slip().status.value",
        ("# more", "# field"),
        alike=[("def label(self): return 1", "fee: Decimal = Decimal('0')")],
        above=STATUS + SLIP,
    ),
    *ways(
        "a_member_as_a_default",
        "return Slip().status.value",
        "= Status.OPEN",
        unlike=["= Status.DONE"],
        above=STATUS + SLIP,
    ),
]
