import pytest

from structure.common.errors import InputError
from tests.structure.trees import manifest_of

FLOW = "@DBOS@@DBOS.workflow()\ndef flow(): ...\n"
CLASS = "class Flow:\n    @workflow.run\n    async def run(self): ...\n"
HOUSE = """
#: src/house/wrap.py
@TEMPORAL@
def defn(name):
    return lambda cls: workflow.defn(name=name)(cls)
def entry(method):
    @workflow.run
    async def wrapper(self):
        return await method(self)
    return wrapper
#: src/house/names.py
import enum
class Name(enum.StrEnum):
    SHIP = "ship"
#: src/house/flows.py
from house.names import Name
from house.wrap import defn, entry
@defn(Name.SHIP)
class Flow:
    @entry
    async def go(self): ...
"""
INSTANCE = """
#: engine.py
@DBOS@
class Engine:
    def __init__(self):
        self.instance = DBOS(config={})
ENGINE = Engine()
#: flows.py
from engine import ENGINE
@ENGINE.instance.workflow(name="ship")
def flow(): ...
"""
BUILT = f"#: made.py\n@TEMPORAL@{CLASS}def make(name):\n    return workflow.defn(type(name, (Flow,), {{}}))\n"
DECLARED = (
    '#: pyproject.toml\n[[tool.harvest-verify.workflows]]\nname = "ship"\nengine = "temporal"\ntarget = "made:Flow"\n'
)
TREES = {
    "an alias": (f"#: a.py\nfrom temporalio.workflow import defn as w\n@TEMPORAL@@w\n{CLASS}", ["Flow"]),
    "house decorators, an enum and a namespace package under src": (HOUSE, ["ship"]),
    "through an instance": (INSTANCE, ["ship"]),
    "by a call": ("#: a.py\n@DBOS@def flow(): ...\nflow = DBOS.workflow()(other)\ndef other(): ...", ["other"]),
    "newer syntax": ("#: a.py\n@DBOS@type X = int\n@DBOS.workflow()\ndef flow[T](x: T): f'{x['a']}'", ["flow"]),
    "one name twice": (f"#: one/a.py\n{FLOW}#: two/a.py\n{FLOW}", ["flow", "flow"]),
    "tests and environments": (f"#: tests/a.py\n{FLOW}#: env/pyvenv.cfg\n#: env/a.py\n{FLOW}#: test_a.py\n{FLOW}", []),
    "an exclusion": (f'#: a.py\n{FLOW}#: pyproject.toml\n[tool.harvest-verify]\nexclude = ["a.py"]', []),
    "roots": (f'#: a/a.py\n{FLOW}#: b/b.py\n{FLOW}#: pyproject.toml\n[tool.harvest-verify]\nroots = ["a"]', ["flow"]),
    "another library's decorator": ("#: a.py\nfrom other import app\n@app.workflow()\ndef flow(): ...", []),
    "beside a file that does not parse": (f"#: a.py\n{FLOW}#: b.py\ndef (", ["flow"]),
    "a vendored engine": (f"#: a.py\n{FLOW}#: vendor/dbos/__init__.py\nclass DBOS: ...", ["flow"]),
    "a declaration": (BUILT + DECLARED, ["ship"]),
}


@pytest.mark.parametrize(("text", "names"), TREES.values(), ids=TREES)
def test_workflows_found(tmp_path, text, names):
    assert [each.name for each in manifest_of(tmp_path, text).workflows] == names


def test_a_registration_that_source_cannot_show_is_located(tmp_path):
    assert [(each.file, each.line) for each in manifest_of(tmp_path, BUILT).unresolved] == [("made.py", 6)]


def test_a_reachable_file_must_parse(tmp_path):
    with pytest.raises(InputError, match=r"b\.py:\d does not parse"):
        manifest_of(tmp_path, f"#: a.py\nimport b\n{FLOW.replace('...', 'b.go()')}#: b.py\ndef (")


def test_command_names_through_aliases_constants_and_parameters(tmp_path):
    text = """
        #: a.py
        @TEMPORAL@
        PACK = "pack"
        class Ops:
            @activity.defn(name="weigh")
            async def method(self): ...
        weigh = Ops.method
        async def call(name):
            await workflow.execute_activity(name)
        @workflow.defn
        class Flow:
            @workflow.run
            async def run(self):
                await call(PACK)
                await call("label")
                for _ in range(2):
                    await workflow.start_local_activity_method(weigh)
                workflow.patched("rush")
    """
    [workflow] = manifest_of(tmp_path, text).workflows
    assert {(step.kind, step.key, step.in_loop) for body in workflow.bodies for step in body.steps} == {
        ("activity", "pack", False),
        ("activity", "label", False),
        ("local_activity", "weigh", True),
        ("patch", "rush", False),
    }


@pytest.mark.parametrize(
    "helpers",
    [
        "".join(f"def f{n}(x): return f{n + 1}(x)\n" for n in range(2000)) + "def f2000(x): return last()\n",
        "def f0(x):\n    if x: pass\n"
        + "".join(f"    elif x == {n}: return {n}\n" for n in range(500))
        + "    last()\n",
    ],
    ids=["a chain 2,000 deep", "500 branches"],
)
def test_depth_is_no_obstacle(tmp_path, helpers):
    [workflow] = manifest_of(tmp_path, f"#: a.py\n{FLOW.replace('...', 'f0(1)')}{helpers}def last(): ...").workflows
    assert "a:last" in workflow.by_id


def test_syntax_that_libcst_stumbles_on_is_an_error_and_no_crash(tmp_path):
    with pytest.raises(InputError, match=r"a\.py:\d does not parse.*upgrade libcst"):
        manifest_of(tmp_path, f'#: a.py\n{FLOW}t"a" t"b"')
