"""Real agents, parked by real workers, under one edit each."""

import pytest

from tests.frameworks.cases import EDITS, OPENAI_CHAT, OPENAI_PLUGIN, PYDANTIC_AGENT, PYDANTIC_CHAT
from tests.support.project import BY_MANIFESTS, BY_SOURCE, Project, edited

GATE = """
import app, kit
from upgrade_check import UpgradeCheck
check = UpgradeCheck.temporal(workflows=[each.Chat for each in app.ROWS], **app.CLIENT)
"""
WORKER = (
    "from temporalio.client import Client\nfrom app import *\ndef main():\n    Client.connect('', plugins=[{}()])\n"
)
START = "start(name, getattr(app, name).durable.dbos_wrapped_run_workflow, 'MARKER', deps=None)"
OPENAI_EDITS = EDITS | {
    "settings": ("temperature=0", "temperature=1", EDITS["settings"][2]),
    "renamed": ('_refund"', '_pay_back"', "run() uses refund, which changed"),
}


def modules(suffix, source, edits):
    """Under the baseline and the candidate."""
    old = {f"{name}{suffix}.py": source.replace("NAME", name) for name in edits}
    return old, {path: edited(text, *each[:2]) for (path, text), each in zip(old.items(), edits.values(), strict=True)}


def checked(project, modes=(BY_SOURCE,), **options):
    """One job, since each worker takes seconds to import a framework."""
    if BY_MANIFESTS in modes:
        project.emit_manifests()
    return [project.check(*each, "--jobs=1", **options).runs for each in modes]


def on_temporal(folder, temporal, old, new, client):
    app = f"{client}\nimport {', '.join(EDITS)}\nROWS = [{', '.join(EDITS)}]\n"
    project = Project(folder, "temporal", old | {"app.py": app}, new | {"gate.py": GATE})  # the gate is new
    project.on_temporal(*temporal.new_namespace()).drive(f"for name in {list(EDITS)}: await start(name, name)")
    return project


@pytest.fixture(scope="module")
def pydantic_ai_on_temporal(tmp_path_factory, temporal):
    parts = ("ENGINE", "temporal", "CAPABILITIES", ", capabilities=[DURABILITY()]", "DURABILITY", "TemporalDurability")
    old, new = modules("_agent", edited(PYDANTIC_AGENT, *parts, "WAIT", "pass"), EDITS)
    old |= {f"{name}.py": PYDANTIC_CHAT.replace("NAME", name) for name in EDITS}
    client = (
        "from pydantic_ai.durable_exec.temporal import PydanticAIPlugin\nCLIENT = {'plugins': [PydanticAIPlugin()]}"
    )
    return checked(on_temporal(tmp_path_factory.mktemp("p"), temporal, old, new, client), app="gate:check")


@pytest.fixture(scope="module")
def openai_project(tmp_path_factory, temporal):
    old, new = modules("", OPENAI_CHAT, OPENAI_EDITS)
    old["worker.py"] = WORKER.format("OpenAIAgentsPlugin")
    return on_temporal(tmp_path_factory.mktemp("o"), temporal, old, new, OPENAI_PLUGIN)


@pytest.fixture(scope="module")
def openai_on_temporal(openai_project):
    return checked(openai_project, (BY_SOURCE, BY_MANIFESTS), app="gate:check")


@pytest.fixture(scope="module")
def pydantic_ai_on_dbos(tmp_path_factory):
    """No first-party code defines these workflows."""
    parts = (
        "ENGINE",
        "dbos",
        "CAPABILITIES",
        "",
        "DURABILITY",
        "DBOSAgent",
        "WAIT",
        "await DBOS.recv_async('go', 3600)",
    )
    source = f"from dbos import DBOS{edited(PYDANTIC_AGENT, *parts)}durable = DBOSAgent(agent)\n"
    old, new = modules("", source, EDITS)
    own = "from dbos import DBOS\n@DBOS.workflow()\ndef idle(): ...\n"
    project = Project(tmp_path_factory.mktemp("d"), "dbos", old | {"app.py": f"import {', '.join(EDITS)}\n{own}"}, new)
    project.on_dbos().drive(f"for name in {list(EDITS)}: {START}")
    return checked(project)


@pytest.mark.parametrize("name", EDITS)
@pytest.mark.parametrize("combination", ["pydantic_ai_on_temporal", "openai_on_temporal", "pydantic_ai_on_dbos"])
def test_an_edit(request, combination, name):
    by_source, *by_manifests = (each[name] for each in request.getfixturevalue(combination))
    words = (OPENAI_EDITS if "openai" in combination else EDITS)[name][2]
    if name == "body" and "dbos" in combination:  # there a tool runs in the workflow
        words = "refund changed"
    verdict = "pin" if name == "renamed" else "review" if words else "migrate"
    details = [[each["detail"] for each in run["findings"]] for run in (by_source, *by_manifests)]
    assert by_source["verdict"] == verdict and (not words or any(words in each for each in details[0])), details[0]
    assert [each["verdict"] for each in by_manifests] == [verdict] * ("openai" in combination), details[1:]


def test_a_missing_plugin_is_named(openai_project):
    result = openai_project.cli("--app=app", *openai_project.where, "--workflow-name=unrelated", *BY_SOURCE)
    assert "lacks the worker's plugins=OpenAIAgentsPlugin, which worker.py:4 gives" in result.out, result
    assert "next: give the check that setting" in result.out
