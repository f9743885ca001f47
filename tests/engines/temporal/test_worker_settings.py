"""The replay runs as the candidate's worker would."""

import pytest

from tests.support.project import BY_SOURCE, Project, command, edited, write
from tests.support.shop import export

PARTS = """
import dataclasses, os, pathlib, uuid
from temporalio import converter, worker
from temporalio.api.common.v1 import Payload
KEY = 1
STORE = pathlib.Path({store!r})
class Codec(converter.PayloadCodec):
    async def encode(self, payloads):
        sealed = [bytes([KEY]) + each.SerializeToString()[::-1] for each in payloads]
        return [Payload(metadata={{"encoding": b"binary/sealed"}}, data=each) for each in sealed]
    async def decode(self, payloads):
        if any(each.data[0] != KEY for each in payloads):
            raise KeyError(payloads)
        return [Payload.FromString(each.data[:0:-1]) for each in payloads]
class Driver(converter.StorageDriver):
    def name(self):
        return "files"
    async def store(self, context, payloads):
        names = [uuid.uuid4().hex for _ in payloads]
        for name, each in zip(names, payloads):
            (STORE / name).write_bytes(each.SerializeToString())
        return [converter.StorageDriverClaim({{"name": name}}) for name in names]
    async def retrieve(self, context, claims):
        return [Payload.FromString((STORE / each.claim_data["name"]).read_bytes()) for each in claims]
SEALED = dataclasses.replace(converter.default(), payload_codec=Codec())
STORAGE = converter.ExternalStorage([Driver()], payload_size_threshold=100)
OFFLOADED = dataclasses.replace(converter.default(), external_storage=STORAGE)
"""
APP = """
from temporalio import worker, workflow
with workflow.unsafe.imports_passed_through():
    import parts
    from kit import SECRET, a, b, stop
class Audit(worker.WorkflowInboundInterceptor):
    async def execute_workflow(self, input):
        await b("begin")
        result = await self.next.execute_workflow(input)
        await b("end")
        return result
class Auditing(worker.Interceptor):
    def workflow_interceptor_class(self, input):
        return Audit
@workflow.defn
class Flow:
    @workflow.run
    async def run(self):
        await a(SECRET * 50)
        await workflow.wait_condition(lambda: hasattr(self, "go"))
        await a("x" * 3_000_000)
    @workflow.signal
    def proceed(self):
        self.go = True
CLIENT, WORKER = {"data_converter": parts.CONVERTER}, {"interceptors": [Auditing()]}
"""
GATE = """
import app
from upgrade_check import UpgradeCheck
check = UpgradeCheck.temporal(workflows=[app.Flow], **app.CLIENT, **app.WORKER)
bare = UpgradeCheck.temporal(workflows=[app.Flow], **app.WORKER)
"""


def parked(root, temporal, converter, later=""):
    (store := root / "store").mkdir()
    files = {"parts.py": PARTS.format(store=str(store)), "app.py": APP.replace("CONVERTER", converter), "gate.py": GATE}
    project = Project(root, "temporal", files).on_temporal(*temporal.new_namespace())
    project.drive("await start('run', 'Flow')", later=later)
    project.files = files
    assert export(project, root / "bundle", "--payload-policy=full").code == 0
    return project


def kinds(project, check="gate:check", **edits):
    write(project.new, {name: edited(text, *edits.get(name[:-3], ())) for name, text in project.files.items()})
    return [each["kind"] for each in project.check(*BY_SOURCE, app=check).runs["run"]["findings"]]


def drift_gate(project):
    return command(project.old, "upgrade_check", "replay-drift-gate", "../bundle", "--app=gate:bare")


@pytest.fixture(scope="module")
def sealed(folder, temporal):
    return parked(folder, temporal, "SEALED")


def test_a_codec_and_an_interceptor(sealed):
    assert kinds(sealed) == []
    assert kinds(sealed, app=("SECRET * 50", "SECRET")) == []
    assert "input-drift" in kinds(sealed, app=("SECRET * 50", "SECRET", "3_000_000", "1"))
    assert kinds(sealed, app=('"end"', '"over"')) == ["step-not-passed"]
    assert "nondeterminism" in kinds(sealed, app=('b("begin")', 'a("begin")'))


def test_a_lost_key_is_a_pin(sealed):
    assert kinds(sealed, parts=("KEY = 1", "KEY = 2")) == ["history-undecodable", "wiring-changed"]


def test_a_missing_codec_gets_a_hint(sealed):
    assert "converter" in sealed.check(app="gate:bare").json["notes"][0]
    assert drift_gate(sealed).is_refusal("codec")


def test_external_storage_is_read_and_never_written(tmp_path, temporal):
    project = parked(tmp_path, temporal, "OFFLOADED", later="await signal('run', 'proceed')")
    before = sorted((tmp_path / "store").iterdir())
    assert before and kinds(project) == []  # the next payload is over the limit, and would be offloaded
    assert sorted((tmp_path / "store").iterdir()) == before
    assert drift_gate(project).is_refusal("external storage")
    text = project.cli("--app=gate:bare", *project.where, *BY_SOURCE).out
    assert "(payload-offloaded)" in text and "next: let the check read the external storage" in text
    project.drive("await client.get_workflow_handle('run').result()")  # as the check that could read it said


def test_code_sees_the_candidates_build_id_and_its_failure_types(tmp_path, temporal):
    source = """
        from temporalio import workflow
        from upgrade_check import UpgradeCheck
        @workflow.defn(sandboxed=False)
        class Flow:
            @workflow.run
            async def run(self):
                if workflow.info().get_current_build_id() == "v2":
                    raise KeyError
                await workflow.wait_condition(lambda: False)
        lenient = UpgradeCheck.temporal(workflows=[Flow], workflow_failure_exception_types=[KeyError])
    """
    project = Project(tmp_path, "temporal", {"app.py": source}).on_temporal(*temporal.new_namespace())
    project.drive("", later="await start('run', 'Flow')")
    assert project.check(*BY_SOURCE).verdicts == {"run": "migrate"}
    assert project.check(*BY_SOURCE, "--build-id=v2").verdicts == {"run": "pin"}
    assert project.check(*BY_SOURCE, "--build-id=v2", app="app:lenient").verdicts != {"run": "pin"}
