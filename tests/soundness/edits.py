"""Random edits to a program. Some are safe for some runs, and nothing here knows which."""

import ast
import re

from tests.soundness.programs import Writer
from tests.soundness.refactorings import REFACTORINGS
from tests.soundness.syntax import nodes, place

SWAPS = {"x": "y", "y": "x", "items": "other", "other": "items"}


def change_a_number(tree, random):
    random.choice([each for each in nodes(tree, ast.Constant) if type(each.value) is int]).value += 1


def change_the_handler(tree, random):
    numbers = next(each.value for each in tree.body if ast.unparse(each).startswith("HANDLER"))
    change_a_number(numbers, random)


def change_an_operator(tree, random):
    if operations := nodes(tree, ast.BinOp):
        random.choice(operations).op = random.choice([ast.Add(), ast.Sub(), ast.Mult()])


def read_another_variable(tree, random):
    name = random.choice([each for each in nodes(tree, ast.Name) if each.id in SWAPS])
    name.id = SWAPS[name.id]


def copy_instead_of_sharing(tree, random):
    shared = [each for each in nodes(tree, ast.Name) if each.id == "items" and isinstance(each.ctx, ast.Load)]
    random.choice(shared).id = "list(items)"


def rename_a_local(tree, random):
    for node in ast.walk(random.choice(nodes(tree, ast.AsyncFunctionDef))):
        for field in ("id", "arg"):
            if getattr(node, field, None) == "x":
                setattr(node, field, "size")


def insert_a_statement(tree, random):
    block, index = place(tree, random)
    block.insert(index, ast.parse(Writer(random, is_concurrent=False).simple()).body[0])


def put_behind_a_patch(tree, random):
    """A new statement, or now and then one that old runs have passed."""
    block, index = place(tree, random)
    gate = ast.parse("if await patched(): pass").body[0]
    gate.body = (
        [block.pop(index)] if random.random() < 0.25 else ast.parse(Writer(random, is_concurrent=False).simple()).body
    )
    block.insert(index, gate)


def remove_a_statement(tree, random):
    block, index = place(tree, random)
    block[index] = ast.Pass()


def swap_two_statements(tree, random):
    block, index = place(tree, random)
    block[index : index + 2] = reversed(block[index : index + 2])


EDITS = [
    *[change_a_number] * 5,
    change_the_handler,
    change_an_operator,
    read_another_variable,
    copy_instead_of_sharing,
    rename_a_local,
    insert_a_statement,
    put_behind_a_patch,
    remove_a_statement,
    swap_two_statements,
]


def change_an_early_line(tree, random):
    """Most runs have passed it."""
    if numbers := [
        each for line in tree.body[-1].body[:4] for each in nodes(line, ast.Constant) if type(each.value) is int
    ]:
        random.choice(numbers).value += 1


def edit(source, random, *, refactors):
    while True:
        tree = ast.parse(source)
        for each in random.choices(REFACTORINGS if refactors else EDITS, k=random.choice([1, 1, 2])):
            each(tree, random)
        if refactors and random.random() < 0.5:
            change_an_early_line(tree, random)
        if (changed := ast.unparse(tree) + "\n") != source:
            return changed


def change_a_digit(text, random):
    digits = list(re.finditer(r"\b[1-4]\b(?!\])", text))
    at = random.choice(digits).start() if digits else None
    return text if at is None else f"{text[:at]}{int(text[at]) + 1}{text[at + 1 :]}"


def add_a_comment(text, random):
    return f"# Reviewed.\n{text}" if "def " in text else text


def reorder_or_drop_start_up(text, random):
    head, found, body = text.partition("def create():\n")
    lines = body.splitlines(True)[:-1]
    kept = random.sample(lines, len(lines) - (random.random() < 0.5)) if lines else []
    return f"{head}{found}{''.join(kept)}    pass\n" if found else text


def rename_what_is_imported_later(text, random):
    return text.replace("def bonus(", "def extra(")


def import_for_type_checking_only(text, random):
    return text.replace("from fractions", "if typing.TYPE_CHECKING: from fractions")


FILE_EDITS = [
    *[change_a_digit, reorder_or_drop_start_up, import_for_type_checking_only] * 4,
    add_a_comment,
    rename_what_is_imported_later,
]


def edit_a_file(files, random):
    """The application still starts."""
    while True:
        name = random.choice([*files, *(each for each in files if not each.endswith((".py", "README.md")))])
        if (changed := random.choice(FILE_EDITS)(files[name], random)) != files[name]:
            return files | {name: changed}
