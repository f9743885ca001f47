"""One source for three kinds of workflow: sync DBOS, async DBOS and Temporal.

It is written as async code that ends in a function `main`.
"""

import ast
import re

IMPORTS = """\
import asyncio, contextlib, enum, functools, itertools
from dataclasses import dataclass, field
from pydantic import BaseModel
"""
DBOS_IMPORTS = {
    "sync": "from kit import SECRET, a, b, c, stop\n",
    "async": "from kit import SECRET, a_async as a, b_async as b, c_async as c, stop_async as stop\n",
}
TEMPORAL_IMPORTS = """\
from temporalio import workflow
with workflow.unsafe.imports_passed_through():
    from kit import SECRET, T, a, b, c, one, parked, stop, three, two
"""


def without_awaits(source):
    return re.sub(r"\b(async|await) |(?<=__)a(?=enter|exit)|async(?=contextmanager)|Async(?=ExitStack)", "", source)


def module_in(dialect, name, source):
    if dialect == "temporal":
        head, body = source.split("async def main():\n")
        method = "".join(f"    {line}" for line in f"@workflow.run\nasync def run(self):\n{body}".splitlines(True))
        return f"{IMPORTS}{TEMPORAL_IMPORTS}{head}@workflow.defn(name={name!r})\nclass Flow:\n{method}"
    source = source.replace("async def main():", f"@DBOS.workflow(name={name!r})\nasync def main():")
    source = without_awaits(source) if dialect == "sync" else source
    return f"{IMPORTS}from dbos import DBOS\n{DBOS_IMPORTS[dialect]}{source}"


def with_direct_activities(source, activities):
    """Calls of the names in `activities` become `execute_activity` calls of what they map to."""
    tree = ast.parse(source)
    for call in [node for node in ast.walk(tree) if isinstance(node, ast.Call)]:
        if name := activities.get(getattr(call.func, "id", None)):
            direct = ast.parse(f"workflow.execute_activity({name}, args=[], **T)", mode="eval").body
            direct.keywords[0].value.elts = call.args
            call.func, call.args, call.keywords = direct.func, direct.args, direct.keywords
    return ast.unparse(tree) + "\n"
