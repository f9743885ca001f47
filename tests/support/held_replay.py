"""The shop, with a replay that a test can hold up."""

from tests.support.project import Project
from tests.support.shop import modules

# A replay stands at the gate, a named pipe, until the test opens it.
GATE = """
import os
def wait_at_the_gate():
    if os.path.exists("gate"):
        open("gate").read()
"""
HELD = {
    "dbos": ("await a(", "wait_at_the_gate()\n    await a("),
    "temporal": ("await a(", "with workflow.unsafe.sandbox_unrestricted(): wait_at_the_gate()\n    await a("),
}


def with_a_gate(root, engine):
    files = modules(engine, steady=HELD[engine])
    files["steady.py"] = f"from gates import wait_at_the_gate\n{files['steady.py']}"
    return Project(root, engine, files | {"gates.py": GATE})
