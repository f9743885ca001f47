"""A small mixed fleet, the same on both engines, for the tests of gates and reports."""

from tests.support.dialects import module_in
from tests.support.project import BY_SOURCE, Project, edited

HOSTILE = "x\"'<img src=x onerror=alert(1)></script>\n::error::`|$(touch pwned);\x1b[31m ../@team"
SOURCES = {
    "order": "async def main():\n    await a(SECRET)\n    await stop()\n    return await c(1)\n",
    "refund": "async def main():\n    await a(SECRET)\n    await b()\n    await stop()\n",
    "steady": "async def main():\n    await a(SECRET)\n    await stop()\n",
    "quick": "async def main():\n    total = await a(SECRET, 1)\n    await b(total)\n    return total + 1\n",
    "doomed": "from kit import fail\nasync def main():\n    await a()\n    await fail()\n",
}
CANDIDATE = {"order": ("c(1)", "c(2)"), "refund": ("a(SECRET)\n    await b()", "b()\n    await a(SECRET)")}
IN_FLIGHT = {
    **{f"order-{number}": "review" for number in (1, 2, 3)},
    HOSTILE: "review",
    "refund-1": "pin",
    "steady-1": "migrate",
}
FINISHED = ["quick-1", "quick-2", "quick-3", "doomed-1"]


def modules(engine, **edits):
    dialect = "sync" if engine == "dbos" else engine
    files = {
        f"{name}.py": module_in(dialect, name, edited(text, *edits.get(name, ()))) for name, text in SOURCES.items()
    }
    return files | {"app.py": f"import {', '.join(SOURCES)}\n"}


def start(project, runs, **settings):
    named = [(each, "order" if each == HOSTILE else each.partition("-")[0]) for each in runs]
    line = (
        "start(run, getattr(app, name).main); time.sleep(0.01)"
        if project.engine == "dbos"
        else "await start(run, name)"
    )
    project.drive(f"for run, name in {named}: {line}", **settings)


def export(project, folder, *flags, command="export-sample"):
    return project.cli("history", command, *project.where, "--output-dir", folder, *flags)


def open_shop(root, engine, temporal):
    """`temporal` gives the server, if it is needed."""
    shop = Project(root, engine, modules(engine), modules(engine, **CANDIDATE))
    shop.on_dbos() if engine == "dbos" else shop.on_temporal(*temporal().new_namespace())
    start(shop, [*IN_FLIGHT, *FINISHED])
    shop.bundle, shop.finished, shop.report = root / "bundle", root / "finished", root / "report.json"
    assert export(shop, shop.bundle, "--payload-policy=full").code == 0
    assert export(shop, shop.finished, "--payload-policy=full", command="export-batch").code == 0
    shop.report.write_text(shop.check(*BY_SOURCE, fresh=True).out)  # forked checks must agree with it
    return shop
