"""More rows like those of `respellings`, about the code and the fields that a run can no longer meet."""

from tests.soundness.respellings import ways

STAGES = """
    class Stage(enum.Enum):
        PACK = 1
        HOLD = 2
        SHIP = 3
        DONE = 4
    def pack():
        b(10)
        return Stage.HOLD
    def hold():
        stop()
        return Stage.SHIP
"""
MACHINE = """
    stage, seen = Stage.PACK, []  # stop()
    while stage is not Stage.DONE and len(seen) < 5:
        seen.append(0)
        match stage:
            case Stage.PACK:
                seen.append("packed" * (len(seen) > 1))
                stage = pack()
            case Stage.HOLD:
                stage = hold()
            case Stage.SHIP:
                stage = Stage.DONE
    return seen
"""
GOING_BACK = MACHINE.replace("stage = Stage.DONE", "stage = Stage.PACK if a() else Stage.DONE")
BY_AN_ERROR = """
    phase, seen = "early", []
    for turn in (1, 2):
        if phase == "early":
            seen.append("packed" * (turn - 1))
        if turn == 1:
            stop()
        phase = "late"
        try:
            phase = "early"
            order.pair[0 if a() == 2 else 5]
            phase = "late"
        except IndexError:
            pass
    return seen
"""
BY_A_CLOSURE = """
    phase, seen = "early", []
    def again():
        nonlocal phase
        phase = "early"
    for turn in (1, 2):
        if phase == "early":
            seen.append("packed" * (turn - 1))
        if turn == 1:
            stop()
        phase = "late"
        list(map(lambda each: each(), [again]))
    return seen
"""
TOLD_BEFORE = """
    phase, seen = "early", []
    for turn in (1, 2):
        is_early = phase == "early"
        if turn == 1:
            stop()
        phase = "late"
        if is_early:
            seen.append("packed")
    return seen
"""
REPORT = """
    @dataclass
    class Report:
        is_good: bool
        left: int = 0
    @DBOS.step(name="NAME report")
    def report(): return Report(True, 4)
"""
MATCHED = "found, left = report(), 1\nmatch found:\n    case Report(is_good=True, left=left):\n        b()\nreturn left"
CASE = "match found:\n    case Report(is_good=True, left=left):\n        b()"
GETTER = """
    import functools
    class Settings(BaseModel):
        early: int = 1
        late: int = 2
        upload: int = 3
    @functools.lru_cache
    def settings():
        prefix = "NAME_"
        return Settings(**{key: each for key, each in os.environ.items() if key.startswith(prefix)})
"""
LOADED = "b(settings().early)\nstop()\nreturn settings().late"
LIMITS = """
    @dataclass
    class Limits:
        upload: int = 3
    SHARED = {}
    @DBOS.step(name="NAME upload")
    def upload(limits=None): return (limits or SHARED["limits"]).upload
"""
SOMETIMES = """
    @dataclass
    class Slip:
        cents: int
    @DBOS.step(name="NAME sure")
    def sure(): return Slip(5)
    @DBOS.step(name="NAME unsure")
    def unsure(is_due=False):
        if is_due:
            return Slip(5)
"""
KEEPING = """
    def later(size, seen=[]):
        seen.append(size)
        return sum(seen) + 1
"""
KEPT = "later(1)\nstop()\nreturn later(2)"


def redefaulted(name, body, old, above=GETTER, *, is_alike=False):
    return ways(name, body, old, above=above, **{"alike" if is_alike else "unlike": [f"{old}0"]})


AHEAD = [
    *ways("a_stage_left_behind", MACHINE, '"packed"', alike=['"boxed"'], above=STAGES),
    *ways("a_stage_that_comes_again", GOING_BACK, '"packed"', unlike=['"boxed"'], above=STAGES),
    *ways("a_stage_with_an_alias", MACHINE, '"packed"', unlike=['"boxed"'], above=STAGES.replace("P = 3", "P = PACK")),
    *ways("a_stage_set_before_an_error", BY_AN_ERROR, '"packed"', unlike=['"boxed"']),
    *ways("a_stage_set_by_a_closure", BY_A_CLOSURE, '"packed"', unlike=['"boxed"']),
    *ways("a_stage_that_was_told_before", TOLD_BEFORE, '"packed"', unlike=['"boxed"']),
    *ways(
        "a_class_pattern",
        MATCHED,
        CASE,
        alike=["if isinstance(found, Report) and found.is_good is True:\n    left = found.left\n    b()"],
        unlike=[CASE.replace("True", "False"), CASE.replace("left=left", "left=4")],
        above=REPORT,
    ),
    *ways("a_field_beside_a_pattern", MATCHED, "left: int = 0", alike=["left: int = 0\nnote: str = ''"], above=REPORT),
    *redefaulted("a_default_that_nothing_reads", LOADED, "upload: int = 3", is_alike=True),
    *redefaulted("a_default_that_was_read", LOADED, "early: int = 1", is_alike=True),
    *redefaulted("a_default_that_is_read_ahead", LOADED, "late: int = 2"),
    *redefaulted("a_default_that_is_shown", "held = settings()\nstop()\nreturn f'{held}'", "upload: int = 3"),
    *redefaulted("a_default_that_goes_to_a_step", "return upload(Limits())", "upload: int = 3", LIMITS),
    *redefaulted("a_default_in_a_module", "SHARED['limits'] = Limits()\nreturn upload()", "upload: int = 3", LIMITS),
    *ways(
        "a_log_of_an_undeclared_result",
        "first, second = sure(), unsure()\nb()\nreturn 1",
        "b()",
        alike=["log.info('%s', first.cents)\nb()", "log.info('%s', len(sorted(order.tags)))\nb()"],
        unlike=["log.info('%s', second.cents)\nb()"],
        above=SOMETIMES,
    ),
    *ways(
        "a_sum_of_a_list",
        "return sum([len(each) for each in order.tags])",
        "[len(each) for each in order.tags]",
        alike=["len(each) for each in order.tags"],
    ),
    *ways(
        "a_sum_of_what_may_run_out",
        "try:\n    return sum([len(next(iter(each))) for each in ['']])\nexcept StopIteration:\n    return 0",
        "[len(next(iter(each))) for each in ['']]",
        unlike=["len(next(iter(each))) for each in ['']"],
    ),
    *ways(
        "a_function_that_keeps_something",
        KEPT,
        ("return sum(seen) + 1", "later(1)"),
        alike=[("total = sum(seen)\nreturn total + 1", "later(1); log.info('%s', 1)")],
        unlike=[("return sum(seen) + 2", "later(1)"), ("total = sum(seen)\nreturn total + 1", "later(5)")],
        above=KEEPING,
    ),
]
