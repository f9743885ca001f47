"""Real functions from the standard library and from public packages, and mutants of them.

Nothing here is written in the analyser's words: the code is other people's, and a mutation knows only Python's grammar.
"""

import ast
import copy
import importlib.util
from functools import cache
from pathlib import Path

# A module, a function or class in it, and an expression that uses that. `data` is a list that the workflow reads later.
FUNCTIONS = [
    ("bisect", "insort_right", "insort_right(data, 4)"),
    ("heapq", "heapify", "heapify(data)"),
    ("heapq", "heappop", "heappop(data)"),
    ("heapq", "merge", "list(merge(data, [2, 8], key=abs))"),
    ("heapq", "nsmallest", "nsmallest(2, iter(data))"),
    ("colorsys", "rgb_to_hsv", "rgb_to_hsv(*(each / 10 for each in data[:3]))"),
    ("fnmatch", "translate", "translate('a*[!b-d]?')"),
    ("genericpath", "commonprefix", "commonprefix(['shop/a', 'shop/b'])"),
    ("string", "capwords", "capwords('two  lamps')"),
    ("string", "Formatter", "Formatter().format('{0:>3} {a[1]!r}', 7, a=data)"),
    ("textwrap", "dedent", "dedent('  a\\n    b\\n')"),
    ("textwrap", "indent", "indent('a\\n\\nb', '> ')"),
    ("textwrap", "shorten", "shorten('two lamps and a long piano', 18)"),
    ("shlex", "split", "split('a \"b c\" d')"),
    ("calendar", "timegm", "timegm((2030, 3, data[0], 1, 2, 3))"),
    ("statistics", "median", "median(iter(data))"),
    ("statistics", "multimode", "multimode(data + data[:2])"),
    ("difflib", "get_close_matches", "get_close_matches('lamp', ['ramp', 'piano', 'lamps'])"),
    ("graphlib", "TopologicalSorter", "list(TopologicalSorter({0: data, 5: [1]}).static_order())"),
    ("urllib.parse", "urlencode", "urlencode({'a': data, 'b': 'x y'}, doseq=True)"),
    ("urllib.parse", "parse_qsl", "parse_qsl('a=1&b=&c=x+y')"),
    ("base64", "b32encode", "b32encode(bytes(data))"),
    ("collections", "ChainMap", "dict(ChainMap({'a': 1}, {'b': data}).new_child())"),
    ("copy", "deepcopy", "deepcopy({'a': [data, data]})"),
    ("click.formatting", "measure_table", "measure_table([('a', 'bb'), ('ccc', 'd')])"),
    ("click.parser", "_unpack_args", "_unpack_args(data, [1, -1, 1])"),
    ("markdown_it.common.utils", "escapeHtml", "escapeHtml('a < b & c')"),
    ("networkx.utils.misc", "pairwise", "list(pairwise(data, True))"),
    ("networkx.utils.union_find", "UnionFind", "[sets := UnionFind(data), sets.union(5, 1), sets[1]][2]"),
    ("rich._ratio", "ratio_distribute", "ratio_distribute(20, data)"),
    ("pydantic.alias_generators", "to_snake", "to_snake('orderID2Lines')"),
]
OPPOSITES = {ast.Lt: ast.LtE, ast.Gt: ast.GtE, ast.Eq: ast.NotEq, ast.Is: ast.IsNot, ast.In: ast.NotIn}
OPPOSITES |= {ast.Add: ast.Sub, ast.Mult: ast.Add, ast.And: ast.Or}
OPPOSITES |= {new: old for old, new in OPPOSITES.items()}
SIMPLE = (ast.Assign, ast.AugAssign, ast.Expr, ast.Return)


def _bound_by(statement):
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(each.asname or each.name).partition(".")[0] for each in statement.names}
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    stored = (each for each in ast.walk(statement) if isinstance(getattr(each, "ctx", None), ast.Store))
    return {part.id for each in stored for part in ast.walk(each) if isinstance(part, ast.Name)}


@cache
def source_of(module, name):
    """The definition, with all of its module's top level that it needs. No accelerator in C takes its place."""
    spec = importlib.util.find_spec(module)
    path = spec.origin if spec.has_location else spec.loader_state.filename
    body = [each for each in ast.parse(Path(path).read_bytes()).body if not isinstance(each, ast.If | ast.Try)]
    wanted, kept = {name, "annotations"}, []
    while more := [each for each in body if each not in kept and _bound_by(each) & wanted]:
        kept += more
        wanted |= {node.id for each in more for node in ast.walk(each) if isinstance(node, ast.Name)}
    for each in (node for one in kept for node in ast.walk(one) if isinstance(node, ast.ImportFrom) and node.level):
        each.module, each.level = importlib.util.resolve_name("." * each.level + (each.module or ""), spec.parent), 0
    return ast.unparse(ast.Module([each for each in body if each in kept], [])) + "\n"


def _blocks(tree):
    functions = (each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef))
    owners = {id(node): node for each in functions for node in ast.walk(each)}.values()
    blocks = (getattr(each, field, None) for each in owners for field in ("body", "orelse"))
    return [each for each in blocks if each and isinstance(each, list)]


def _mutate(block, at, random):
    statement = block[at]
    parts = list(ast.walk(getattr(statement, "test", None) or getattr(statement, "iter", statement)))
    read = [each for each in parts if isinstance(each, ast.Call) or isinstance(getattr(each, "ctx", None), ast.Load)]
    value, node = ast.unparse(random.choice(read)) if read else "None", random.choice(parts)
    added = {"repeat": "{}", "keep": "spare = {}", "print": "print({})", "list": "spare = list({})"}
    match how := random.choice(["operator", "delete", "double", "swap", "name", *added]):
        case "operator" if type(getattr(node, "op", None)) in OPPOSITES:
            node.op = OPPOSITES[type(node.op)]()
        case "operator" if isinstance(node, ast.Compare):
            node.ops[0] = OPPOSITES.get(type(node.ops[0]), ast.Eq)()
        case "operator" if isinstance(node, ast.Constant) and type(node.value) is int:
            node.value += 1
        case "delete" if isinstance(statement, SIMPLE):
            block[at] = ast.Pass()
        case "double":
            block.insert(at, copy.deepcopy(statement))
        case "swap":
            block[at : at + 2] = block[at : at + 2][::-1]
        case "name" if isinstance(statement, ast.Assign | ast.Return) and statement.value:
            block.insert(at, ast.parse(f"named = {ast.unparse(statement.value)}").body[0])
            statement.value = ast.Name("named")
        case _ if how in added:
            block.insert(at, ast.parse(added[how].format(value)).body[0])


def mutant_of(source, lines, random):
    """It differs at one of the `lines`, which are those that ran."""
    while True:
        tree = ast.parse(source)
        places = [(block, at) for block in _blocks(tree) for at, each in enumerate(block) if each.lineno in lines]
        try:
            _mutate(*random.choice(places), random)
            compile(mutant := ast.unparse(tree) + "\n", "mutant", "exec")
        except SyntaxError:
            continue
        if mutant != source:
            return mutant
