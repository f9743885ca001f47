"""`upgrade-check patches` on runs that two builds parked, and what comes of taking each patch's next step."""

from functools import cache

import pytest

from tests.support.dialects import module_in
from tests.support.project import Project, write
from tests.support.shop import export
from upgrade_check.model.report import Report
from upgrade_check.reports import render

CALLS = {
    "dbos": {"PATCHED": "DBOS.patch", "DEPRECATE": "DBOS.deprecate_patch", "RUN_ID": "DBOS.workflow_id"},
    "temporal": {
        "PATCHED": "workflow.patched",
        "DEPRECATE": "workflow.deprecate_patch",
        "RUN_ID": "workflow.info().workflow_id",
    },
}
STAGES = {
    "before": "await a()",
    "patched": "await (b() if PATCHED(ID) else a())",
    "deprecated": "DEPRECATE(ID); await b()",
    "deleted": "await b()",
    "nothing": "pass",
    "asked": "PATCHED(ID)",
}
PARKS_AFTER = "async def main():\n    PLACE\n    await stop()\n"
PARKS_BEFORE = "async def main():\n    await stop()\n    PLACE\n"
PARKS_EITHER = "async def main():\n    if 'early' in RUN_ID:\n        await stop()\n    PLACE\n    await stop()\n"
# Workflow -> its source, and the stage of its patch in v1, in v2 and one step on.
WORKFLOWS = {
    "late": (PARKS_AFTER, "before patched deprecated"),
    "ahead": (PARKS_BEFORE, "before patched deprecated"),
    "child": (PARKS_AFTER, "before patched deprecated"),
    "ready": (PARKS_EITHER, "before patched deprecated"),
    "held": (PARKS_AFTER, "patched deprecated deleted"),
    "stale": (PARKS_BEFORE, "patched deprecated deleted"),
    "done": (PARKS_EITHER, "patched deprecated deleted"),
    "computed": (PARKS_AFTER.replace("PLACE", "ID = f'tier-{await a()}-{SECRET}'; PLACE"), "before patched deleted"),
}
ONLY_ON = {
    "dbos": {
        "parent": ("import child\nasync def main():\n    await stop()\n    child.main()\n", "before before before"),
        "loop": ("async def main():\n    for _ in 'ab': PLACE\n    await stop()\n", "before patched deprecated"),
    },
    "temporal": {
        "parent": (PARKS_BEFORE.replace("PLACE", "await workflow.execute_child_workflow('child')"), "before " * 3),
        "quiet": (
            "async def main():\n    PLACE\n    await workflow.wait_condition(lambda: False)\n",
            "nothing asked deprecated",
        ),
    },
}
ON_V1 = ["late-1", "ahead-1", "parent-1", "held-1", "stale-1"]
ON_V2 = ["late-2", "ready-1", "ready-early", "done-1", "done-early", "computed-1"]
START_ON_DBOS = "for run in RUNS: start(run, getattr(app, run.partition('-')[0]).main)\n"
# The fork has passed the place once with no marker, and records one the second time.
FORK = """
with SetWorkflowID("loop-2"):
    DBOS.fork_workflow("loop-1", 2, application_version="v2")
while "loop-2" not in sys.modules["kit"].stopped:
    time.sleep(0.05)
"""
START_ON_TEMPORAL = """
from temporalio.common import PinnedVersioningOverride
pinned = PinnedVersioningOverride(WorkerDeploymentVersion("shop", BUILD))
for run in RUNS:
    for attempt in range(300):  # the server refuses a version until its worker has polled
        with suppress(RPCError):
            await start(run, run.partition("-")[0], versioning_override=pinned)
            break
        await asyncio.sleep(0.1)
"""


def sources(engine, step):
    files = {}
    for name, (text, stages) in (WORKFLOWS | ONLY_ON[engine]).items():
        place = STAGES[stages.split()[step]]
        text = text.replace("PLACE", place if name == "computed" else place.replace("(ID)", f"('{name}-patch')"))
        for word, call in CALLS[engine].items():
            text = text.replace(word, call)
        files[f"{name}.py"] = module_in("sync" if engine == "dbos" else engine, name, text)
    return files | {"app.py": f"import {', '.join(each.removesuffix('.py') for each in files)}\n"}


def park(root, engine, temporal):
    project = Project(root, engine, sources(engine, 0), sources(engine, 1))
    project.next = root / "v3"
    write(project.next, {"kit.py": (project.new / "kit.py").read_text()} | sources(engine, 2))
    if engine == "dbos":
        project.on_dbos().drive(f"RUNS = {[*ON_V1, 'loop-1']}\n{START_ON_DBOS}")
        project.drive(f"RUNS = {ON_V2}\n{START_ON_DBOS}{FORK}", build="v2")
    else:

        def script(build, runs):
            return f"BUILD, RUNS = {build!r}, {runs}{START_ON_TEMPORAL}"

        project.on_temporal(*temporal().new_namespace()).drive(script("v1", [*ON_V1, "quiet-1"]), deployment="shop")
        # No worker takes the first task of `ready-unseen`, so in its replay patched() answers True.
        project.drive(script("v2", ON_V2), build="v2", deployment="shop", later=script("v2", ["ready-unseen"]))
    project.listed = patches(project, *["--deployed-as=v2"] * (engine == "dbos"))
    return project


def patches(project, *flags, **options):
    where = [] if "--bundle" in flags else project.where
    return project.cli("patches", "--app=app", *where, "--format=json", "--jobs=1", *flags, **options)


def by_id(result):
    return {each["id"].removesuffix("-patch"): each for each in result.json["patches"]}


def steps(result):
    return {name: each["next_step"] for name, each in by_id(result).items()}


@pytest.fixture(scope="module")
def parked_on(request, tmp_path_factory):
    return cache(
        lambda engine: park(tmp_path_factory.mktemp("patches"), engine, lambda: request.getfixturevalue("temporal"))
    )


@pytest.fixture(params=["dbos", "temporal"])
def project(request, parked_on):
    return parked_on(request.param)


def test_each_patch_has_its_counts_and_its_next_step(project):
    is_dbos = project.engine == "dbos"
    assert project.listed.code == 0, project.listed.err
    counts = ("with_marker", "passed_without", "yet_to_reach")
    found = {
        name: (each["stage"], *(each["runs"][one] for one in counts), each["next_step"], each["examples"])
        for name, each in by_id(project.listed).items()
    }
    assert found == {
        "late": ("patched", 1, 1, 0, "keep", ["late-1"]),
        "ahead": ("patched", 0, 0, 1, "keep", ["ahead-1"]),  # v1 has no patch to record
        "child": ("patched", 0, 0, 0, "keep", ["parent-1"]),  # it would start the child on v1
        "ready": ("patched", 1, 0, 1 if is_dbos else 2, "deprecate", []),
        "held": ("deprecated", 1, 0, 0, "keep", ["held-1"]),
        "stale": ("deprecated", 0, 0, 1, "keep", ["stale-1"]),  # v1 would record a marker
        "done": ("deprecated", *((0, 1, 1) if is_dbos else (1, 0, 1)), "delete", []),
        "<computed name>": ("unseen", 1, 0, 0, "keep", []),
    } | (
        {"loop": ("patched", 1, 2, 0, "keep", ["loop-1", "loop-2"])}
        if is_dbos
        else {"quiet": ("patched", 0, 1, 0, "keep", ["quiet-1"])}
    )


def test_a_step_breaks_only_runs_that_held_it_back_and_a_deleted_patch_is_named(project):
    result = project.check("--baseline-source=../v2", "--baseline-build=v1", "--baseline-build=v2", folder=project.next)
    broken = {
        name: finding["detail"]
        for name, run in result.runs.items()
        for finding in run["findings"]
        if run["verdict"] == "pin" or finding["kind"] == "already-broken"
        if finding["kind"] in ("nondeterminism", "already-broken")
    }
    also = {"loop-1", "loop-2"} if project.engine == "dbos" else set()
    assert broken.keys() == {"late-1", "held-1", "computed-1", *also}
    for name in ("ready-1", "ready-early", "done-1", "done-early"):
        assert {each["kind"] for each in result.runs[name]["findings"]} <= {"root-changed"}
    assert "patch held-patch" in broken["held-1"] and 'deprecate_patch("held-patch")' in broken["held-1"]
    assert "patch <computed name>" in broken["computed-1"]
    assert "next: put the patch back as deprecate_patch" in render(Report.model_validate(result.json), "text")


def test_a_patch_that_was_deleted_too_soon_is_to_be_put_back(project):
    # Once its call is gone, nothing tells a computed id from a spelled one.
    (project.next / "computed.py").write_text((project.new / "computed.py").read_text())
    try:
        result = project.cli("patches", "--app=app", *project.where, "--jobs=1", folder=project.next)
    finally:
        write(project.next, sources(project.engine, 2))
    assert result.is_refusal("1 run of held could not be replayed (nondeterminism), e.g. held-1")
    assert "keep  held-patch  in held\n  source: absent\n" in result.out
    assert 'Put it back as deprecate_patch("held-patch")' in result.out and ", 0 deprecate, 0 delete" in result.out


def test_a_bundle_speaks_for_the_fleet_only_if_it_is_whole(parked_on, tmp_path):
    project = parked_on("dbos")
    assert export(project, tmp_path / "whole", "--payload-policy=full").code == 0
    whole = patches(project, "--bundle", tmp_path / "whole")
    # With no --deployed-as: a marker shows that v2 has a patch, but on DBOS nothing shows that it deprecates one.
    assert whole.code == 0 and steps(whole) == steps(project.listed) | {"done": "keep"}
    assert export(project, tmp_path / "sample", "--payload-policy=full", "--per-workflow=1").code == 0
    sample = patches(project, "--bundle", tmp_path / "sample", "--deployed-as=v2")
    assert sample.is_refusal("Raise --per-workflow") and set(steps(sample).values()) == {"keep"}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--limit=1"], "Raise --limit"),
        (["--workflow-name=ready", "--partition=1/2"], "--workflow-name leaves runs out.\npartial: --partition"),
        (["--database-url=sqlite:///absent.sqlite"], "could not be read"),
    ],
)
def test_a_partial_read_calls_no_step_safe(parked_on, flags, words):
    result = patches(parked_on("dbos"), "--deployed-as=v2", *flags)
    assert result.is_refusal(words) and set(steps(result).values()) == {"keep"}


def test_a_format_that_it_lacks_is_refused(parked_on):
    assert patches(parked_on("dbos"), "--format=html").is_refusal("text or json")
