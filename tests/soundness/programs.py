"""Small random workflows, in the source that `tests.support.dialects` renders."""

STEPS = [f"s{number}" for number in range(8)]
PRELUDE = """\
import logging
log = logging.getLogger('flow')
RATE = {0}
class Box:
    def __init__(self, size):
        self.size, self.level = size, 1
    def grow(self, by):
        self.size += by * {1}
class Scope:
    def __init__(self, label):
        self.label = label
    async def __aenter__(self):
        return self.label
    async def __aexit__(self, *error):
        await s0(self.label, {2})
@dataclass
class Ticket:
    size: int = 0
    def __lt__(self, other):
        return self.size % 2 < other.size % 2
class Tier(enum.Enum):
    LOW = 1
FEES = {{Tier.LOW: 3}}
WORDS = {{'w0': 2, 'w1': 3}}
def tool():
    return 4
def find():
    return tool
def spare():
    return 5
TOOLS = {{'tool': tool, 'spare': spare}}
@dataclass
class Sheet:
    done: int = 1
@contextlib.contextmanager
def noting(label):
    try:
        yield
    finally:
        log.debug('%s', label)
def count(n):
    while True:
        yield n
        n += {3}
"""
# In each group, some edits to a class, a table or a function change one value and leave the other alone.
NEAR_MISSES = [
    ["Ticket(x).size", "len(vars(Ticket(y)))", "min(Ticket(x), Ticket(y)).size"],
    ["Tier.LOW.value", "len(Tier)", "FEES[Tier.LOW]", "len(FEES)"],
    ["WORDS['w0']", "WORDS['w1']", "WORDS.get(f'w{x % 3}', 0)", "len(WORDS)"],
    ["box.size", "len(str(vars(box)))"],
    ["(1 if find() else 0)", "find()()"],
    ["TOOLS['tool']()", "TOOLS['spare' if x % 2 else 'tool']()"],
    ["Sheet(x).done", "Sheet().done", "len(repr(Sheet(y)))"],
]


def indented(lines):
    return [f"    {line}" for line in lines]


class Writer:
    """Every function has the same variables, so that any statement fits anywhere."""

    def __init__(self, random, *, is_concurrent, wired=()):
        self.random, self.is_concurrent, self.wired = random, is_concurrent, wired
        self.steps, self.helpers = STEPS[:4], []

    def number(self):
        return self.random.randrange(1, 5)

    def value(self):
        if self.random.random() < 0.25:
            return f"({self.value()} {self.random.choice('+-*')} {self.value()})"
        atoms = ["x", "y", "x", "y", "RATE", "box.size", "len(items)", "sum(other)", "next(numbers)"]
        atoms += [self.random.choice(each) for each in NEAR_MISSES if self.random.random() < 0.4]
        return self.random.choice([*atoms, *self.wired, *self.wired, *(str(self.number()) for _ in range(5))])

    def command(self):
        arguments = self.random.choice(["", self.value(), self.value(), "items", f"{self.value()}, {self.value()}"])
        return f"{self.random.choice(self.steps)}({arguments})"

    def simple(self):
        variable, step = self.random.choice("xy"), self.random.choice(self.steps)
        choices = [
            f"await {self.command()}",
            f"await {self.command()}",
            f"{variable} = await {self.command()}",
            f"{variable} += await {self.command()}",
            f"{variable} = {self.value()} + await {self.command()}",
            f"items.append(await {self.command()})",
            f"{variable} = sum([n * await {step}(n) for n in [{self.number()}, {self.value()}]])",
            f"{variable} = {self.value()}",
            f"items.append({self.value()})",
            f"box.grow({self.value()})",
            f"other = {self.random.choice(['items', 'list(items)'])}",
            f"undo.append(lambda: {self.command()})",
            f"undo.append(lambda n={self.value()}: {step}(n))",
        ]
        choices += [f"x, y = await asyncio.gather({self.command()}, {self.command()})"] * 2 * self.is_concurrent
        return self.random.choice(choices)

    def condition(self):
        test = f"{self.value()} {self.random.choice(['<', '>', '!='])} {self.value()}"
        return f"{test} and {self.condition()}" if self.random.random() < 0.2 else test

    def block(self, depth, *, in_loop=False):
        lines = [line for _ in range(self.random.randint(1, 2)) for line in self.statement(depth + 1, in_loop)]
        if self.random.random() < 0.2:
            leave = self.random.choice([f"return {self.value()}", *["break", "continue"] * in_loop])
            lines += [f"if {self.condition()}:", f"    {leave}"]
        return indented(lines)

    def statement(self, depth=0, in_loop=False):
        if depth > 1 or self.random.random() < 0.6:
            return [self.simple()]

        def block(loop=in_loop):
            return self.block(depth, in_loop=loop)

        source = self.random.choice([f"[{self.value()}, {self.value()}]", f"range({self.number()})", "items[:2]"])
        turn, risk = f"turn{depth}", f"    y = await risky({self.value()})"
        return self.random.choice(
            [
                lambda: [f"if {self.condition()}:", *block(), "else:", *block()],
                lambda: [f"for {self.random.choice('xy')} in {source}:", *block(True)],
                lambda: [f"{turn} = ''", f"while {turn} != '..':", f"    {turn} += '.'", *block(True)],
                lambda: ["try:", *block(), risk, "except Declined:", *block()],
                lambda: ["try:", *block(), *[risk] * (self.random.random() < 0.3), "finally:", *block()],
                lambda: [f"async with Scope({self.value()}) as y:", *block()],
                lambda: [f"match {self.value()} % 2:", *indented(["case 0:", *block(), "case _:", *block()])],
            ]
        )()

    def helper(self, name, steps):
        self.steps = steps
        body = [line for _ in range(self.random.randint(0, 2)) for line in self.statement(self.random.choice([0, 2]))]
        body.insert(0, f"y = await {self.command()}")
        header = f"async def {name}(x, y, items, other, box, undo, numbers):"
        return [header, *indented([*body, f"return {self.value()}"])]

    def program(self):
        lines = PRELUDE.format(*(self.number() for _ in range(4))).splitlines()
        parts = []
        for name, steps in (("first", STEPS[4:6]), ("second", STEPS[6:]))[: self.random.randint(0, 2)]:
            lines += self.helper(name, steps if self.random.random() < 0.8 else STEPS)
            parts.append([f"x = await {name}(x, y, items, other, box, undo, numbers)"])
        self.steps = STEPS[:4]
        parts += [self.statement() for _ in range(self.random.randint(3, 6))]
        parts += [["y = await receive()"]] * (self.random.random() < 0.4)
        parts += [["order['rush'] = x % 3"]] * (self.random.random() < 0.25)
        parts += [["OWN.tally += x"], ["await s1(OWN.tally)"]] * (has_a_tally := self.random.random() < 0.4)
        self.random.shuffle(parts)
        parts[:0] = [["OWN.tally = 0"]] * has_a_tally
        kept = self.random.sample(["x", "y", "items", "other", "box.size", "OWN.level"], self.random.randint(0, 2))
        body = [
            f"x, y, items = {self.number()}, {self.number()}, [{self.number()}]",
            f"other, box, undo, numbers = items, Box({self.number()}), [], count({self.number()})",
            *(line for part in parts for line in part),
            *["for each in undo[:]:", "    await each()"] * (self.random.random() < 0.6),
            f"await {self.command()}",
            f"return [{', '.join(kept)}]",
        ]
        lines.append(f"HANDLER = {self.number()}, {self.number()}")  # on Temporal: a first level, and a signal's factor
        return "\n".join([*lines, "async def main():", *indented(body)]) + "\n"
