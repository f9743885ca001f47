"""Finding one's way in a generated program."""

import ast


def statements(text):
    return ast.parse(text).body


def nodes(tree, kind):
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def place(tree, random):
    """A block and an index in it. A `while` loop's counter is left alone, so that every program ends."""
    blocks = [
        block
        for function in nodes(tree, ast.AsyncFunctionDef)
        if not function.name.startswith("__")
        for node in ast.walk(function)
        for field in ("body", "orelse", "finalbody")
        if isinstance(block := getattr(node, field, None), list)
    ]
    places = [(block, index) for block in blocks for index in range(len(block))]
    return random.choice(
        [each for each in places if not any(ast.unparse(near).startswith("turn") for near in each[0][each[1] :][:2])]
    )
