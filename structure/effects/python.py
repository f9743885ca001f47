"""The calls of Python and its standard library that are known to do less than an unknown one may."""

from dataclasses import replace

from structure.effects.effect import DATA, FOREIGN, ITERATOR, Calls, Effect, Raises, Shares, Writes

PEEKS = Effect(Writes.NOTHING, Calls.SPECIAL_METHODS, Shares.NOTHING, Raises.ON_TYPE, False, False, False, DATA)
COMPUTES = replace(PEEKS, inspects=True)
PARSES = replace(COMPUTES, raises=Raises.ON_VALUE)
MAKES = replace(COMPUTES, shares=Shares.OWN)
SELECTS = replace(PEEKS, shares=Shares.ANYTHING)
RUNS_CODE = replace(SELECTS, calls=Calls.FUNCTIONS)
ALTERS = replace(SELECTS, writes=Writes.ITEMS)
CONSUMES = replace(COMPUTES, writes=Writes.ITERATORS)
COPIES = replace(PEEKS, writes=Writes.ITERATORS, shares=Shares.ITEMS)
DEFERS = replace(SELECTS, writes=Writes.ITERATORS, is_lazy=True, gives=ITERATOR)
SCHEDULES = replace(SELECTS, calls=Calls.TASKS, gives="asyncio.Future")
READS_STATE = replace(SELECTS, uses_module_state=True)  # it gives a text, or the default that it is given
_HASHES = replace(COPIES, inspects=True)
_SAMPLES = replace(COMPUTES, uses_module_state=True)  # the clock, or the system's randomness
_SEARCHES = replace(CONSUMES, is_lazy=True)
_ORDERS = replace(_HASHES, calls=Calls.FUNCTIONS)
_REORDERS = replace(ALTERS, inspects=True)
_GROUPS = replace(DEFERS, calls=Calls.FUNCTIONS, inspects=True)
# It makes an object that may do anything with what it is given, except call a method that is not a special one.
_HOLDS = Effect(calls=Calls.SPECIAL_METHODS, uses_module_state=False)
_QUEUE, CACHE = "asyncio.Queue", "functools.cache"


def named(prefix: str, *groups: tuple[Effect, str]) -> dict[str, Effect]:
    """Each group is an effect and the names that have it."""
    return {f"{prefix}{name}": effect for effect, names in groups for name in names.split()}


def on_value(effect: Effect) -> Effect:
    return replace(effect, raises=Raises.ON_VALUE)


FUNCTIONS = {
    **named(
        "builtins.",
        (PEEKS, "len bool isinstance issubclass type callable id hasattr"),
        (COMPUTES, "str repr ascii abs round hash hex bin oct"),
        (PARSES, "int float ord chr divmod pow format"),
        (replace(MAKES, inspects=False), "range object"),
        (replace(CONSUMES, shares=Shares.ANYTHING), "sum"),
        (on_value(CONSUMES), "bytes"),
        (_SEARCHES, "any all"),
        (COPIES, "list tuple"),
        (_HASHES, "set frozenset dict"),
        (_ORDERS, "sorted"),
        (on_value(replace(_ORDERS, shares=Shares.ANYTHING)), "min max"),
        (DEFERS, "iter enumerate zip reversed"),
        (on_value(replace(DEFERS, gives=DATA)), "next"),
        (replace(DEFERS, calls=Calls.FUNCTIONS), "map filter"),
        (SELECTS, "super slice getattr staticmethod classmethod"),
        (replace(_HASHES, shares=Shares.ANYTHING), "dict.fromkeys"),
    ),
    **named("builtins.str.", (COMPUTES, "lower upper strip casefold")),
    **named(
        "math.", (COMPUTES, "ceil floor trunc fabs isclose isfinite isnan gcd"), (PARSES, "sqrt log log2 log10 exp")
    ),
    **named("math.", (COMPUTES, "isinf copysign hypot lcm radians degrees atan atan2")),
    **named("math.", (PARSES, "pow fmod log1p sin cos tan asin acos comb factorial isqrt")),
    **named("math.", (on_value(CONSUMES), "fsum"), (replace(CONSUMES, shares=Shares.ANYTHING), "prod")),
    **named("statistics.", (on_value(replace(CONSUMES, shares=Shares.ANYTHING)), "mean fmean median")),
    **named("statistics.", (on_value(replace(CONSUMES, shares=Shares.ANYTHING)), "median_low median_high mode")),
    **named("statistics.", (on_value(CONSUMES), "stdev pstdev variance pvariance")),
    **named("base64.", (PARSES, "b64encode b64decode urlsafe_b64encode urlsafe_b64decode")),
    **named("bisect.", (replace(COMPUTES, calls=Calls.FUNCTIONS), "bisect bisect_left bisect_right")),
    **named("calendar.", (PARSES, "monthrange isleap weekday")),
    **named("datetime.", (COMPUTES, "timedelta timezone datetime.combine"), (PARSES, "date time datetime")),
    **named(
        "datetime.", (PARSES, "date.fromisoformat datetime.fromisoformat datetime.fromtimestamp datetime.strptime")
    ),
    **named(
        "", (PARSES, "decimal.Decimal fractions.Fraction uuid.UUID re.compile"), (COMPUTES, "uuid.uuid5 enum.auto")
    ),
    **named("", (COMPUTES, "pathlib.Path pathlib.PurePath pathlib.PurePosixPath")),
    **named("textwrap.", (COMPUTES, "dedent"), (PARSES, "fill shorten"), (on_value(MAKES), "wrap")),
    "textwrap.TextWrapper": replace(SELECTS, gives="textwrap.TextWrapper"),
    **named("", (PARSES, "string.capwords html.escape shlex.quote unicodedata.normalize zlib.crc32")),
    **named("", (CONSUMES, "urllib.parse.quote urllib.parse.quote_plus typing.NewType")),
    **named("urllib.parse.", (PARSES, "unquote urljoin urlparse urlsplit")),
    "urllib.parse.urlencode": replace(CONSUMES, calls=Calls.FUNCTIONS),
    **named("hashlib.", (replace(MAKES, gives="hashlib.HASH"), "md5 sha1 sha256 sha512 blake2b")),
    **named("os.path.", (COMPUTES, "join basename dirname splitext")),
    **named("re.", (COMPUTES, "escape"), (MAKES, "match fullmatch search findall split")),
    **named("re.", (replace(MAKES, gives=ITERATOR), "finditer")),
    **named("re.", (replace(COMPUTES, calls=Calls.FUNCTIONS), "sub")),
    **named("json.", (replace(COMPUTES, calls=Calls.FUNCTIONS), "dumps")),
    **named("json.", (on_value(replace(MAKES, calls=Calls.FUNCTIONS)), "loads")),
    **named("", (replace(COPIES, writes=Writes.NOTHING), "copy.copy"), (MAKES, "copy.deepcopy")),
    **named("dataclasses.", (MAKES, "asdict astuple fields"), (SELECTS, "replace field"), (PEEKS, "is_dataclass")),
    **named("collections.", (COPIES, "deque"), (_HASHES, "Counter OrderedDict")),
    **named("collections.", (replace(_ORDERS, shares=Shares.ANYTHING, gives="collections.defaultdict"), "defaultdict")),
    **named(
        "itertools.",
        (DEFERS, "chain chain.from_iterable islice product zip_longest pairwise count combinations repeat cycle"),
        (DEFERS, "permutations compress"),
    ),
    **named("itertools.", (_GROUPS, "groupby accumulate starmap takewhile dropwhile filterfalse")),
    **named("operator.", (replace(SELECTS, gives=FOREIGN), "attrgetter itemgetter")),
    **named("", (_HOLDS, "io.StringIO io.BytesIO collections.ChainMap")),
    "string.Template": replace(MAKES, gives="string.Template"),
    **named("csv.", (replace(_HOLDS, uses_module_state=True), "reader DictReader"), (Effect(), "writer DictWriter")),
    **named("queue.", (_HOLDS, "Queue PriorityQueue LifoQueue")),
    **named("functools.", (RUNS_CODE, "partial wraps")),
    **named("functools.", (on_value(replace(RUNS_CODE, writes=Writes.ITERATORS)), "reduce")),
    **named("operator.", (SELECTS, "add mul neg"), (COMPUTES, "eq ne lt le gt ge")),
    "zoneinfo.ZoneInfo": replace(PARSES, uses_module_state=True),
    **named("heapq.", (_ORDERS, "nsmallest nlargest")),
    **named("heapq.", (_REORDERS, "heappush heapify"), (on_value(_REORDERS), "heappop")),
    **named("typing.", (SELECTS, "cast"), (COMPUTES, "TypeVar")),
    **named("contextlib.", (SELECTS, "suppress nullcontext"), (RUNS_CODE, "contextmanager")),
    **named("contextvars.", (replace(SELECTS, gives="contextvars.ContextVar"), "ContextVar")),
    **named("asyncio.", (SCHEDULES, "gather create_task ensure_future wait wait_for shield as_completed run")),
    **named("asyncio.", (replace(MAKES, gives="asyncio.Event"), "Event Lock Semaphore")),
    **named("asyncio.", (replace(MAKES, gives="asyncio.Future"), "Future"), (replace(MAKES, gives=_QUEUE), "Queue")),
    **named("os.", (READS_STATE, "getenv environ.get")),
    **named("datetime.", (_SAMPLES, "datetime.now datetime.utcnow date.today")),
    **named("", (_SAMPLES, "time.time time.monotonic time.perf_counter uuid.uuid4")),
}

_OF_TEXT = (
    (COMPUTES, "capitalize casefold center count endswith expandtabs find isalnum isalpha isascii isdecimal isdigit"),
    (COMPUTES, "isidentifier islower isnumeric isprintable isspace istitle isupper ljust lower lstrip partition"),
    (COMPUTES, "removeprefix removesuffix replace rfind rjust rpartition rstrip startswith strip swapcase title"),
    (COMPUTES, "upper zfill encode"),
    (MAKES, "split rsplit splitlines"),
    (PARSES, "index rindex format"),
    (CONSUMES, "join"),
)
_OF_A_SEQUENCE = (COMPUTES, "count"), (PARSES, "index")
_OF_A_LIST = (
    (ALTERS, "append extend insert clear reverse"),
    (on_value(ALTERS), "pop"),
    (on_value(_REORDERS), "remove"),
    (replace(PEEKS, shares=Shares.ITEMS), "copy"),
    *_OF_A_SEQUENCE,
)
_OF_A_SET = (
    (_HASHES, "union intersection difference symmetric_difference"),
    (_SEARCHES, "issubset issuperset isdisjoint"),
)
# An instance of one of these holds nothing but its items or fields, and a payload can be one.
OF_DATA = {
    "builtins.str": named("", *_OF_TEXT),
    "builtins.bytes": named("", (PARSES, "decode"), (COMPUTES, "hex")),
    "builtins.float": named("", (COMPUTES, "is_integer")),
    "builtins.tuple": named("", *_OF_A_SEQUENCE),
    "builtins.list": named("", *_OF_A_LIST, (replace(_REORDERS, calls=Calls.FUNCTIONS), "sort")),
    "builtins.frozenset": named("", *_OF_A_SET),
    "builtins.set": named("", *_OF_A_SET, (_REORDERS, "add discard update"), (on_value(_REORDERS), "remove"))
    | named("", (_REORDERS, "difference_update intersection_update")),
    "builtins.dict": named("", (SELECTS, "get keys values items"), (ALTERS, "update setdefault clear"))
    | named("", (on_value(ALTERS), "pop popitem"), (replace(PEEKS, shares=Shares.ITEMS), "copy")),
    "collections.Counter": named("", (replace(_HASHES, writes=Writes.NOTHING, shares=Shares.ANYTHING), "most_common")),
    "collections.deque": named("", (ALTERS, "appendleft rotate"), (on_value(ALTERS), "popleft")),
    "datetime.datetime": named("", (COMPUTES, "isoformat strftime timestamp date time weekday isoweekday astimezone"))
    | named("", (COMPUTES, "isocalendar toordinal")),
    "datetime.timedelta": named("", (COMPUTES, "total_seconds")),
    "decimal.Decimal": named("", (COMPUTES, "quantize normalize to_integral_value is_zero")),
    "pathlib.PurePath": named(
        "",
        (COMPUTES, "as_posix joinpath"),
        (replace(COMPUTES, uses_module_state=True), "resolve"),
        (PARSES, "with_suffix with_name"),
    ),
    "re.Pattern": named(
        "", (MAKES, "match fullmatch search findall"), (replace(COMPUTES, calls=Calls.FUNCTIONS), "sub")
    ),
    "configparser.ConfigParser": named(
        "", (PARSES, "getint getfloat getboolean"), (COMPUTES, "has_section has_option")
    ),
    "string.Template": named("", (PARSES, "substitute safe_substitute")),
    "re.Match": named("", (on_value(MAKES), "group groups groupdict")),
}
ATOMS = {*named("builtins.", (PEEKS, "str bytes float")), "datetime.datetime", "datetime.timedelta", "decimal.Decimal"}
METHODS = {
    "collections.defaultdict": OF_DATA["builtins.dict"],
    "asyncio.Future": named("", (PEEKS, "done cancelled"), (on_value(SELECTS), "result exception")),
    "asyncio.Event": named("", (PEEKS, "is_set locked"), (replace(SCHEDULES, writes=Writes.ITEMS), "wait acquire"))
    | named("", (ALTERS, "set clear release")),
    _QUEUE: named("", (PEEKS, "empty full qsize"), (ALTERS, "put get"), (on_value(ALTERS), "put_nowait get_nowait")),
    "random.Random": named("", (on_value(ALTERS), "random uniform randint randrange choice sample getrandbits")),
    "textwrap.TextWrapper": named("", (PARSES, "fill"), (on_value(MAKES), "wrap")),
    "hashlib.HASH": named("", (COMPUTES, "digest hexdigest")),
    "contextvars.ContextVar": named("", (on_value(replace(SELECTS, gives=FOREIGN)), "get"), (ALTERS, "set reset")),
}

_COMBINES = replace(SELECTS, inspects=True)
# By libcst's names, and by lowering's for the rest.
OPERATORS = named(
    "",
    (COMPUTES, "Shown FormatOne Equal NotEqual LessThan LessThanEqual GreaterThan GreaterThanEqual Chain Match Format"),
    (
        COMPUTES,
        "Join Filled FormatWhole",
    ),
    (on_value(COMPUTES), "FormatAs Extras Amount Labels"),
    (PEEKS, "Is IsNot"),
    (_SEARCHES, "In NotIn"),
    (SELECTS, "Add Multiply Plus Minus BitInvert Slice Keys Capture Annotation Either"),
    (_COMBINES, "Subtract BitOr BitAnd BitXor LeftShift RightShift Power MatrixMultiply"),
    (on_value(_COMBINES), "Divide FloorDivide Modulo"),
)
# By the names that annotations give them.
RESULT_TYPES = {"builtins.str": "str", "builtins.repr": "str", "builtins.int": "int", "decimal.Decimal": "Decimal"}
RESULT_TYPES["datetime.timedelta"] = "timedelta"
RESULT_TYPES |= {"builtins.float": "float", "math.ceil": "int", "math.floor": "int", "Decimal.quantize": "Decimal"}
RESULT_TYPES |= dict.fromkeys(("str.format", "str.join", "builtins.format", "json.dumps"), "str")
CONTAINER_MADE_BY = {f"builtins.{each}": each for each in ("list", "tuple", "set", "frozenset", "dict")}
CONTAINER_MADE_BY |= {"builtins.sorted": "list", "collections.Counter": "Counter"}
CLOCKS = ("time.time", "time.monotonic", "time.perf_counter")
RESULT_TYPES |= dict.fromkeys(CLOCKS, "float")
# These raise on no number.
CONVERSIONS = ("builtins.int", "builtins.float", "decimal.Decimal")
# Its functions keep these in their tables, and do no more with them than their own entries say.
USED_BY_THE_STANDARD_LIBRARY = ("copyreg.", "collections.abc.", "json.encoder.JSONEncoder", "json.decoder.JSONDecoder")
# Nothing in these reads the docstring or the annotations of what it is given.
WITHOUT_REFLECTION = {
    *("base64", "bisect", "calendar", "collections", "contextlib", "contextvars", "copy", "csv", "datetime", "decimal"),
    *("difflib", "fractions", "hashlib", "heapq", "hmac", "html", "io", "itertools", "json", "math", "mimetypes"),
    *("operator", "os", "pathlib", "queue", "random", "re", "secrets", "statistics", "string", "struct", "textwrap"),
    *("threading", "time", "tomllib", "unicodedata", "urllib", "uuid", "weakref", "zlib", "zoneinfo", "functools"),
}
# Of the calls that raise on some values: the only operands that can have those, by position or keyword.
RAISES_BY: dict[str, tuple[int | str, ...]] = dict.fromkeys(("Divide", "FloorDivide", "builtins.divmod"), (1,))
