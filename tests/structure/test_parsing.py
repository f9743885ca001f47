"""Stored digests rest on every field of a node and on their order, so the nodes never change, on any Python."""

import pytest

from structure.common.hashing import digest
from structure.syntax.parsing import parse

NODES = [
    (
        "@d\n@(\n e)\nasync def f(a, /, b: int = 1, *c: *Ts, d, **e) -> x:\n    'doc'\n    async with a as b, c: pass",
        "799737fb",
    ),
    ("class C(A, *b, k=1, **d): f(*a, k=1, *b, **c)", "fc7d2e6d"),
    ("try: raise a from b\nexcept (A,\n  B) as e: pass\nelse: assert a, b\nfinally: global g", "868df77c"),
    ("try: pass\nexcept* A: raise", "d3102c8f"),
    ("if a: pass\nelif b: b\nelse:\n    if c: c\n    elif_ = 1", "0014f7fc"),
    ("x[a:b:c, *d]; x[(a), (b)]; x[(a, b)]; x[a,]; x[(a,)]; x[()]; x[*a]; x[(a # ),\n), b]", "75523171"),
    ("del a,; del (a); del (a,), [b.c]; a.b, *c[0] = d = e; a //= 1", "007cf4d4"),
    ("x = (a\n  # +\n  + b and c and (d or\n  not e) != f < -g)", "a35d067e"),
    (
        "x = (  # c\n  (a)\n  async for a in b if c for d in e\n), "
        "{a: lambda a=a: a for a in a}, {**a, b: (yield from c)}",
        "c8da5d70",
    ),
    (
        "match a:\n  case (\n    1 | None | a.b\n  ): pass\n  case [a, *b] | (a, *_) if x: pass\n  case (a), b: pass",
        "16b9a69c",
    ),
    ("match a:\n  case {1: a, **r}: pass\n  case A(b, c=_) as z: pass", "e8b23bfe"),
    (
        "x = f'', f'a', f'{x}' '', f'{x:}', f'{{{x!r:>{w}}}}', f'{x = }', f'{x:\\n>4}', f'é{g(x)}{g(x)}', f'{a, b}'",
        "8f847ea2",
    ),
    ("x = f'''a\n  {f(\n  1)}''' 'b', f'{f\"{g(1)}\"}', (b'a' # c\n  rb'b', b'a b')", "f4e78d5a"),
    ("x = f'é{h('é', f'{k()!r:{'a'}}')}', await f'{x}', f(1)", "30ee2dca"),
    ("def f[\n  T: (int, str) = str,  # é\n  *Ts = *a, **P\n](a=f('é')): pass\nclass C[T](g()): pass", "0932d7e9"),
    ("if x: type A[T] = list[T]; z = f(2)", "d3d9848b"),
    ("try: pass\nexcept A, B: f()", "ffc0054c"),
    ("x = t'a{b!r:x{c}}', f(1)", "e401ca0a"),
]


@pytest.mark.parametrize(("source", "expected"), NODES)
def test_the_nodes_are_those_of_the_stored_manifests(source, expected):
    assert digest(parse(source))[:8] == expected, parse(source)


@pytest.mark.parametrize("source", [each for each, _ in NODES if "for " not in each])
def test_newer_syntax_elsewhere_in_the_file_changes_no_node(source):
    assert parse(source + "\ntype T = int")["body"][:-1] == parse(source)["body"]
