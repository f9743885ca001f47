"""Edits that are meant to change nothing. Each slips now and then, as a person's would."""

import ast

from tests.soundness.programs import Writer
from tests.soundness.syntax import nodes, place, statements

VARIABLES = ["x", "y", "items", "other", "box", "undo", "numbers", "order", "each"]
LEAVING = (ast.Return, ast.Break, ast.Continue)


def _slips(random):
    return random.random() < 0.3


def _main(tree):
    return tree.body[-1]


def _variables(code, context):
    found = {each.id for part in code for each in nodes(part, ast.Name) if isinstance(each.ctx, context)}
    return [each for each in VARIABLES if each in found]


def _after_the_opening(tree, random):
    block, index = place(_main(tree), random)
    return block, max(index, 2) if block is _main(tree).body else index


def _replace(tree, old, new):
    class Replacing(ast.NodeTransformer):
        def visit(self, node):
            return ast.parse(new, mode="eval").body if node is old else self.generic_visit(node)

    Replacing().visit(tree)


def _values(code):
    """Those that neither wait nor are worked out later."""
    later = [each for kind in (ast.Lambda, ast.ListComp, ast.match_case) for each in nodes(code, kind)]
    hidden = {id(part) for each in later for part in ast.walk(each)}
    found = [
        *nodes(code, ast.BinOp),
        *(each for each in nodes(code, ast.Call) if ast.unparse(each)[:4] in ("len(", "sum(", "next")),
    ]
    return [each for each in found if id(each) not in hidden and not nodes(each, ast.Await)]


def extract_statements(tree, random):
    block, index = _after_the_opening(tree, random)
    taken = block[index : index + random.randint(1, 2)]
    text = ast.unparse(taken)
    if any(nodes(each, LEAVING) for each in taken) or any(each in text for each in ("turn", "receive", "OWN", "each")):
        return
    given, back = _variables(taken, ast.expr_context), _variables(taken, ast.Store)
    passed = random.sample(given, len(given)) if _slips(random) and {*given} == {"x", "y"} else given
    back = back[_slips(random) :]
    name, results = f"part{len(tree.body)}", ", ".join(back)
    helper = statements(f"async def {name}({', '.join(given)}): return {results}")[0]
    helper.body[:0] = taken
    block[index : index + len(taken)] = statements(f"{results}{' = ' * bool(back)}await {name}({', '.join(passed)})")
    tree.body.insert(-1, helper)


def extract_a_value(tree, random):
    if values := _values(_main(tree)):
        value, name = random.choice(values), f"value{len(tree.body)}"
        given = _variables([value], ast.Load)
        passed = given[::-1] if _slips(random) and {*given} == {"x", "y"} else given
        tree.body[-1:-1] = statements(f"def {name}({', '.join(given)}): return {ast.unparse(value)}")
        _replace(_main(tree), value, f"{name}({', '.join(passed)})")


def add_a_temporary(tree, random):
    """It may be worked out too early: above the statement before, or outside a loop or a branch."""
    block, index = _after_the_opening(tree, random)
    if values := _values(block[index]):
        value, name = random.choice(values), f"held{len(nodes(tree, ast.Name))}"
        _replace(block[index], value, name)
        is_early = _slips(random) and index > (2 if block is _main(tree).body else 0)
        block.insert(index - is_early, *statements(f"{name} = {ast.unparse(value)}"))


def name_a_constant(tree, random):
    numbers = [each for part in _values(_main(tree)) for each in nodes(part, ast.Constant) if type(each.value) is int]
    if numbers:
        number, name = random.choice(numbers), f"LIMIT{len(tree.body)}"
        tree.body[:0] = statements(f"{name} = {number.value + _slips(random)}")
        _replace(_main(tree), number, name)


def _class(tree, name):
    return next(each for each in nodes(tree, ast.ClassDef) if each.name == name)


def add_a_field(tree, random):
    fields = _class(tree, "Ticket").body
    fields.insert(0 if _slips(random) else len(fields), *statements(f"extra{len(fields)}: int = 0"))


def add_a_member(tree, random):
    members = _class(tree, "Tier").body
    name, fees = f"NEXT{len(members)}", next(each for each in nodes(tree, ast.Dict) if "Tier" in ast.unparse(each))
    members += statements(f"{name} = {len(members) + 1}")
    fees.keys.append(ast.parse(f"Tier.{name}", mode="eval").body)
    fees.values.append(ast.Constant(7))


def rename_an_attribute(tree, random):
    """It may miss the last use."""
    uses = sorted((each for each in nodes(tree, ast.Attribute) if each.attr == "tally"), key=lambda each: each.lineno)
    for each in uses[: len(uses) - _slips(random)]:
        each.attr = "count"


def rename_the_boxs_attribute(tree, random):
    """It may miss the use in `grow`."""
    uses = [each for each in nodes(tree, ast.Attribute) if ast.unparse(each) == "box.size"]
    inside = [each for each in nodes(_class(tree, "Box"), ast.Attribute) if each.attr == "size"]
    for each in uses + [each for each in inside if each.lineno == inside[0].lineno or not _slips(random)]:
        each.attr = "width"


def edit_a_row(tree, random):
    """A new one, or now and then one that code may look up."""
    words = next(each for each in nodes(tree, ast.Dict) if "w0" in ast.unparse(each))
    if _slips(random):
        random.choice(words.values).value += 1
    else:
        words.keys.append(ast.Constant(f"w{len(words.keys)}"))
        words.values.append(ast.Constant(7))


def reshape_a_guard(tree, random):
    """Its first test is given a name, or it is turned round, perhaps at the wrong edge."""
    block, index = _after_the_opening(tree, random)
    match guard := block[index]:
        case ast.If(ast.BoolOp() as test):
            test.op = ast.Or() if _slips(random) else test.op
            block.insert(index, *statements(f"is_due = {ast.unparse(test)}"))
            guard.test = ast.Name("is_due", ast.Load())
        case ast.If(ast.Compare(ops=[ast.Lt() | ast.Gt() as asked]) as test):
            wrong, right = (ast.Gt(), ast.GtE()) if isinstance(asked, ast.Lt) else (ast.Lt(), ast.LtE())
            test.ops = [wrong if _slips(random) else right]
            guard.body, guard.orelse = guard.orelse or [ast.Pass()], guard.body


def add_a_branch_on_the_input(tree, random):
    block, index = _after_the_opening(tree, random)
    test = random.choice(["order['rush']", "not order['rush']", "order['rush'] == 2", "order['rush'] is None"])
    block.insert(index, *statements(f"if {test}: {Writer(random, is_concurrent=False).simple()}"))


def keep_an_attribute(tree, random):
    block, index = _after_the_opening(tree, random)
    name = "level" if _slips(random) else "stage"
    block.insert(index, *statements(f"OWN.{name} = {random.choice(['x', '7', 'len(items)', 'next(numbers)'])}"))


def add_a_log(tree, random):
    """An operand may raise, or use something up."""
    block, index = _after_the_opening(tree, random)
    harmless = ["len(items) * 2", "f'{box.size / 2:.1f}'", "items[1:]", "Tier.LOW.name.lower()", "sum(other)"]
    risky = ["items[1]", "6 // (x - 2)", "next(numbers)", "items.pop()", "f'{items:>3}'"]
    block.insert(index, *statements(f"log.debug('%s', {random.choice(risky if _slips(random) else harmless)})"))


def log_around_a_statement(tree, random):
    """It may swallow the error, or do more than log."""
    block, index = _after_the_opening(tree, random)
    harmless = [
        "try: pass\nexcept Exception:\n log.debug('done')\n raise",
        "try: pass\nfinally: log.debug('done')",
        "with noting(1): pass",
    ]
    risky = [
        "try: pass\nexcept Exception: log.debug('done')",
        "try: pass\nfinally: items.append(1)",
        "with noting(next(numbers)): pass",
    ]
    (around,) = statements(random.choice(risky if _slips(random) else harmless))
    around.body, block[index] = [block[index]], around


def swap_operands(tree, random):
    """Nothing here knows whether they commute, or whether the first has an effect."""
    if found := [each for each in _values(_main(tree)) if isinstance(each, ast.BinOp)]:
        operation = random.choice(found)
        operation.left, operation.right = operation.right, operation.left


def respell_a_statement(tree, random):
    """`items = items + [n]` no longer alters the list that `other` may be."""
    block, index = _after_the_opening(tree, random)
    match block[index]:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name("items"), "append"), [value])):
            form = "items = [*items, {}]" if _slips(random) else random.choice(["items += [{}]", "items.extend([{}])"])
            block[index : index + 1] = statements(form.format(ast.unparse(value)))
        case ast.AugAssign(target, ast.Add(), value):
            block[index : index + 1] = statements(f"{(name := ast.unparse(target))} = {name} + {ast.unparse(value)}")
        case ast.If(ast.Compare(left, [ast.Lt() | ast.Gt() as asked], [right]) as test):
            mirrored = ast.Gt() if isinstance(asked, ast.Lt) else ast.Lt()
            test.left, test.ops, test.comparators = right, [asked if _slips(random) else mirrored], [left]


def rename_the_sheets_field(tree, random):
    """Its default may change on the way."""
    (field,) = _class(tree, "Sheet").body
    field.target.id, field.value.value = "finished", field.value.value + _slips(random)
    for each in nodes(tree, ast.Attribute):
        each.attr = "finished" if each.attr == "done" else each.attr


def edit_a_function_in_a_table(tree, random):
    name = "tool" if _slips(random) else "spare"
    next(each for each in nodes(tree, ast.FunctionDef) if each.name == name).body[0].value.value += 1


REFACTORINGS = [
    *(add_a_log, log_around_a_statement, swap_operands, respell_a_statement),
    *(rename_the_sheets_field, edit_a_function_in_a_table),
    *[extract_statements, add_a_temporary] * 2,
    *(rename_an_attribute, rename_the_boxs_attribute, edit_a_row, reshape_a_guard),
    *(extract_a_value, name_a_constant, add_a_field, add_a_member, add_a_branch_on_the_input, keep_an_attribute),
]
