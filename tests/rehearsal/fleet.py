"""For each row, five runs that have finished and one that waits."""

from pathlib import Path

from tests.rehearsal.cases import BILLING, ROWS
from tests.support.dialects import module_in
from tests.support.project import BY_SOURCE, Project, command, edited

PARK = {
    "dbos": """
sys.is_parking = False
for name in NAMES:
    for each in [start(f"{name}-{n}", getattr(app, name).main, n) for n in range(5)]: each.get_result()
sys.is_parking = True
started.clear()
for name in NAMES: start(name, getattr(app, name).main, 9)
""",
    "temporal": """
builtins.is_parking = False
for each in [await start(f"{name}-{n}", name, n) for name in NAMES for n in range(5)]: await each.result()
builtins.is_parking = True
for name in NAMES: await start(name, name, 9)
""",
}
IMPORT = {
    "dbos": "from billing import charge\n",
    "temporal": "with workflow.unsafe.imports_passed_through():\n    from billing import charge\n",
}


def _module(engine, name, source):
    module = module_in("sync" if engine == "dbos" else engine, name, IMPORT[engine] + source)
    return module.replace("def main():", "def main(n):").replace("def run(self):", "def run(self, n):")


def rehearsed_fleet(root, engine, temporal):
    """`temporal` gives the server, if it is needed."""
    rows = ROWS[engine]
    old = {f"{name}.py": _module(engine, name, row.source) for name, row in rows.items()}
    new = {f"{name}.py": _module(engine, name, edited(row.source, *row.edit)) for name, row in rows.items()}
    project = Project(root, engine, old | {"billing.py": BILLING[engine], "app.py": f"import {', '.join(rows)}\n"}, new)
    project.on_dbos() if engine == "dbos" else project.on_temporal(*temporal().new_namespace())
    project.drive(f"NAMES = {list(rows)}\n{PARK[engine]}")
    project.report = root / "report.json"
    project.report.write_text(project.check(*BY_SOURCE).out)
    return project


def check_without(step, project, *flags):
    """With one step of the check switched off."""
    arguments = [step, "--app=app", *project.where, *BY_SOURCE, "--format=json", *flags]
    environment = {"PYTHONPATH": str(Path(__file__).parents[2])}
    return command(project.new, "tests.soundness.ablations", *arguments, env=environment)
