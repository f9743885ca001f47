"""Edits to a shop, each with what `--fix` must make of it. In what it writes, `ID` stands for the patch's id."""

from textwrap import dedent, indent
from typing import NamedTuple

STEPS = ("hold", "weigh", "pack", "ship")
DBOS = "from dbos import DBOS\n{imports}" + "".join(f"\n@DBOS.step()\ndef {each}(*values): ...\n" for each in STEPS)
ASYNC = "import asyncio\n" + DBOS.replace("def ", "async def ")
TEMPORAL = "from temporalio import activity, workflow\n{imports}" + "".join(
    f"\n@activity.defn\nasync def {each}(*values): ...\n" for each in STEPS
)
MODULES = {
    "sync": (DBOS + "{top}\n@DBOS.workflow()\ndef order(item):\n{body}", 4),
    "async": (ASYNC + "{top}\n@DBOS.workflow()\nasync def order(item):\n{body}", 4),
    "temporal": (
        TEMPORAL + "{top}\n@workflow.defn\nclass Order:\n    @workflow.run\n    async def run(self, item: str):\n{body}"
        "{members}\nACTIVITIES = [hold, weigh, pack, ship]\n",
        8,
    ),
}


class Row(NamedTuple):
    dialect: str
    body: str
    edits: tuple  # of the baseline's text: what to replace and with what, in turn
    expected: tuple  # pieces of the result, or of the reason to leave it alone
    top: str = ""
    members: str = ""
    imports: str = ""

    @property
    def source(self):
        template, depth = MODULES[self.dialect]
        body, members = (
            indent(dedent(text).strip("\n") + "\n", " " * n) for text, n in ((self.body, depth), (self.members, 4))
        )
        text = template.format(imports=self.imports, top=dedent(self.top), body=body, members=members)
        return text.replace("RUN(", "workflow.execute_activity(")


LINE = "hold(item)\nDBOS.recv('approval')\nship(item)"
WAITS = "await RUN(hold, item)\nawait workflow.wait_condition(lambda: self.is_approved)\nawait RUN(ship, item)"
HELPER = "\ndef prepare(item):\n    hold(item)\n    pack(item)\n"
ASYNC_HELPER = "\nasync def prepare(item):\n    await hold(item)\n    await pack(item)\n"
INSURE = "    def rate(self): ...\n    @activity.defn\n    async def insure(self, item):\n        return self.rate()\n"
MENDED = {
    "added, with its comment": Row(
        "sync",
        LINE,
        ("    ship(", "\n    # By the gram.\n    weigh(item)  # slow\n    ship("),
        (")\n\n    if DBOS.patch(ID):\n        # By the gram.\n        weigh(item)  # slow\n    ship(item)",),
    ),
    "added in async code": Row(
        "async",
        "await hold(item)\nawait ship(item)",
        ("    await ship", "    await weigh(item)\n    await ship"),
        ("    if await DBOS.patch_async(ID):\n        await weigh(item)\n    await ship",),
    ),
    "removed": Row(
        "sync", LINE, ("    hold(item)\n", ""), ("    if not DBOS.patch(ID):\n        hold(item)\n    DBOS.recv",)
    ),
    "replaced, beside another argument": Row(
        "sync",
        "hold(item)\nship(item)",
        ("hold(item)", "weigh(item)", "ship(item)", "ship(2)"),
        ("    if DBOS.patch(ID):\n        weigh(item)\n    else:\n        hold(item)\n    ship(2)",),
    ),
    "beside edits that break nothing": Row(
        "sync",
        "DBOS.logger.info('a')\nhold(item)\n# Then.\nDBOS.sleep(1)\nship(item)\nDBOS.send(item, 1)",
        ("'a'", "'b'", "    DBOS.sleep(1)\n", "", "item, 1", "item, 2"),
        ("info('b')\n    hold(item)\n    if not DBOS.patch(ID):\n        DBOS.sleep(1)\n", ")\n    DBOS.send(item, 2)"),
    ),
    "moved, so DBOS is asked once": Row(
        "sync",
        LINE,
        ("    hold(item)\n", "", "    ship(item)\n", "    ship(item)\n    hold(item)\n"),
        (
            "    NAME = DBOS.patch(ID)\n    if not NAME:\n        hold(item)\n",
            "    ship(item)\n    if NAME:\n        hold(item)",
        ),
    ),
    "moved, where Temporal remembers": Row(
        "temporal",
        WAITS,
        (
            "        await RUN(hold, item)\n",
            "",
            "        await RUN(ship",
            "        await RUN(hold, item)\n        await RUN(ship",
        ),
        ("if not workflow.patched(ID):\n", "if workflow.patched(ID):\n"),
    ),
    "moved out of a helper": Row(
        "sync",
        "prepare(item)\nDBOS.recv('approval')\nship(item)",
        ("    hold(item)\n", "", "    ship(item)", "    hold(item)\n    ship(item)"),
        ("def prepare_before(item):\n    hold(item)\n", "    else:\n        prepare_before(item)\n"),
        HELPER,
    ),
    "a wait gains a timeout": Row(
        "temporal",
        WAITS,
        ("is_approved)", "is_approved, timeout=60)"),
        ("timeout=60)\n        else:\n            await workflow.wait_condition(lambda: self.is_approved)\n",),
    ),
    "in a helper": Row(
        "sync",
        "prepare(item)\nship(item)",
        ("    pack(", "    weigh(item)\n    pack("),
        ("    hold(item)\n    if DBOS.patch(ID):\n        weigh(item)\n",),
        HELPER,
    ),
    "in an inner function": Row(
        "async",
        "async def prepare():\n    await hold(item)\nawait prepare()\nawait ship(item)",
        ("await hold", "await pack"),
        ("prepare():\n        if await DBOS.patch_async(ID):\n",),
    ),
    "in an async helper": Row(
        "async",
        "await prepare(item)\nawait ship(item)",
        ("    await hold(item)\n", ""),
        ("prepare(item):\n    if not await DBOS.patch_async(ID):\n",),
        ASYNC_HELPER,
    ),
    "a wait gains a timeout that is caught": Row(
        "temporal",
        WAITS,
        (
            "await workflow.wait_condition(lambda: self.is_approved)",
            "try:\n            await workflow.wait_condition(lambda: self.is_approved, timeout=9)\n"
            "        except TimeoutError:\n            return await RUN(pack)",
        ),
        ("        if workflow.patched(ID):\n            try:\n", "is_approved)\n        await RUN(ship"),
    ),
    "a deleted method that is an activity": Row(
        "temporal",
        WAITS.replace("RUN(hold", "workflow.execute_activity_method(Cover.insure"),
        (INSURE, "", "cover.insure, ", "", "Cover.insure", "Cover.quote"),
        (INSURE, "activities=[cover.insure, cover.quote]"),
        f"\nclass Cover:\n{INSURE}    @activity.defn\n    async def quote(self, item): ...\n"
        "def serve(client):\n    cover = Cover()\n    return Worker(client, activities=[cover.insure, cover.quote])\n",
        imports="from temporalio.worker import Worker\n",
    ),
    "in a helper that runs beside another": Row(
        "async",
        "await asyncio.gather(prepare(item), prepare(item))\nawait ship(item)",
        ("    await pack(", "    await weigh(item)\n    await pack("),
        ("    else:\n        await asyncio.gather(prepare_before(item), prepare_before(item))",),
        ASYNC_HELPER,
    ),
    "after a task has started": Row(
        "async",
        "task = asyncio.create_task(prepare(item))\nawait ship(item)\nawait task",
        ("    await ship", "    await weigh(item)\n    await ship"),
        ("    NAME = await DBOS.patch_async(ID)\n    task = ",),
        ASYNC_HELPER,
    ),
    "in a helper that a route calls too": Row(
        "sync",
        "prepare(item)\nship(item)",
        ("    pack(", "    weigh(item)\n    pack("),
        ("        prepare_before(item)\n",),
        HELPER + "\ndef route():\n    prepare(1)\n",
    ),
    "in a handler": Row(
        "temporal",
        WAITS,
        ("await RUN(pack)", "await RUN(weigh)\n        await RUN(pack)"),
        ("        if workflow.patched(ID):\n            await RUN(weigh)\n", "is in a handler"),
        members="@workflow.signal\nasync def approve(self):\n    await RUN(pack)\n    self.is_approved = True",
    ),
    "in a loop, on Temporal": Row(
        "temporal",
        "for each in item:\n    await RUN(hold, each)",
        ("await RUN(hold", "await RUN(weigh)\n            await RUN(hold"),
        ("in item:\n            if workflow.patched(ID):", "will never reach a run that has already been round it"),
    ),
    "in a loop and before it, on DBOS": Row(
        "sync",
        "while hold(item):\n    pack(item)",
        ("    while", "    size = weigh()\n    while", "pack(item)", "pack(size)"),
        ("        if NAME:\n            pack(size)\n        else:\n            pack(item)", "been round it"),
    ),
    "in an except block": Row(
        "sync",
        "try:\n    hold(item)\nexcept KeyError: pack(item)\nship(item)",
        ("pack(item)", "weigh(item)"),
        ("    try:\n        hold(item)\n    except KeyError:\n        if DBOS.patch(ID):\n            weigh(item)\n",),
    ),
    "an else is dropped": Row(
        "sync",
        "if item:\n    hold(item)\nelse:\n    pack(item)\nship(item)",
        ("    else:\n        pack(item)\n", ""),
        ("        hold(item)\n    else:\n        if not DBOS.patch(ID):\n            pack(item)\n",),
    ),
    "a local that only the old branch needs": Row(
        "sync",
        "label = f'#{item}'\nDBOS.recv('approval')\nhold(label)\nship(item)",
        ("    label = f'#{item}'\n", "", "    hold(label)\n", ""),
        ("    if not NAME:\n        label = f'#{item}'\n",),
    ),
    "a local that only the new branch sets": Row(
        "temporal",
        WAITS,
        (
            "        await RUN(hold",
            "        size = await RUN(weigh)\n        await RUN(hold",
            "ship, item",
            "ship, size",
        ),
        ("            await RUN(ship, size)\n        else:\n            await RUN(ship, item)\n",),
    ),
    "a renamed parameter": Row(
        "temporal",
        WAITS,
        ("item", "parcel", "RUN(hold", "RUN(pack"),
        ("        else:\n            await RUN(hold, parcel)\n",),
    ),
    "a deleted step, with its import": Row(
        "sync",
        "insure(json.dumps(item))\nship(item)",
        (
            "import json, math\n",
            "",
            "@DBOS.step()\ndef insure(text):\n    return math.pi\n",
            "",
            "    insure(json.dumps(item))\n",
            "",
        ),
        ("import json\n", "import math\n", "@DBOS.step()\ndef insure(text):\n    return math.pi\n"),
        "\n@DBOS.step()\ndef insure(text):\n    return math.pi\n",
        imports="import json, math\n",
    ),
    "a deleted activity that a string names": Row(
        "temporal",
        WAITS.replace("RUN(hold", "RUN('hold'"),
        ("@activity.defn\nasync def hold(*values): ...\n", "", "[hold, ", "[", "        await RUN('hold', item)\n", ""),
        ("@activity.defn\nasync def hold(*values): ...\n", "ACTIVITIES = [hold, weigh, pack, ship]"),
    ),
    "a constant names another activity": Row(
        "temporal",
        WAITS.replace("RUN(hold", "RUN(FIRST"),
        ("FIRST = 'hold'", "FIRST = 'pack'"),
        ("FIRST_BEFORE = 'hold'\n", "        else:\n            await RUN(FIRST_BEFORE, item)\n"),
        "\nFIRST = 'hold'\n",
    ),
    "inside a patch that is deployed": Row(
        "sync",
        "if DBOS.patch('rush'):\n    hold(item)\nship(item)",
        ("hold(item)", "pack(item)"),
        ("    if DBOS.patch('rush'):\n        if DBOS.patch(ID):\n            pack(item)\n",),
    ),
    "beside a patch that the author wrote": Row(
        "sync",
        LINE,
        ("    ship(", "    if DBOS.patch('own'):\n        pack()\n    weigh()\n    ship("),
        ("    if DBOS.patch('own'):\n        pack()\n    if DBOS.patch(ID):\n        weigh()\n",),
    ),
}
LEFT_ALONE = {
    "another type of input": Row(
        "temporal",
        WAITS,
        ("item: str", "item: int", "RUN(hold", "RUN(pack"),
        ("even with a patch", "Accept the old type"),
    ),
    "a renamed workflow": Row("sync", LINE, ("def order", "def purchase"), ("Keep it under its old name",)),
    "a patch that is being retired": Row(
        "sync",
        "if DBOS.patch('rush'):\n    hold(item)\nship(item)",
        ("if DBOS.patch('rush'):\n        hold", "DBOS.deprecate_patch('rush')\n    hold"),
        ("a patch is being retired",),
    ),
    "the old branch would hide a global": Row(
        "sync",
        "rate = hold(item)\nship(item)",
        ("rate = hold(item)", "pack(rate)"),
        ("rate is a local of order in only one",),
        "\nrate = 2\n",
    ),
    "a step that takes other parameters": Row(
        "sync",
        "insure(item)\nship(item)",
        ("def insure(item)", "def insure(item, size)", "    insure(item)", "    insure(item, weigh())"),
        ("calls insure, which now takes other parameters",),
        "\n@DBOS.step()\ndef insure(item): ...\n",
    ),
    "a deleted step that had a schedule": Row(
        "sync",
        "sweep()\nship(item)",
        ("    sweep()\n", "", "@DBOS.scheduled('* * * * *')\n@DBOS.step()\ndef sweep(): ...\n", ""),
        ("bringing that back may change more",),
        "\n@DBOS.scheduled('* * * * *')\n@DBOS.step()\ndef sweep(): ...\n",
    ),
    "a step that is now another function": Row(
        "sync",
        "hold(item)\nship(item)",
        ("step()\ndef hold", "step(name='hold')\ndef keep", "    hold(item)", "    pack(item)"),
        ("needs hold, which is now keep",),
    ),
    "a list of activities that is gone": Row(
        "temporal",
        WAITS,
        ("ACTIVITIES = [hold, ", "ALL_ACTIVITIES = [", "RUN(hold", "RUN(pack"),
        ("no worker would list activity hold",),
    ),
}
ASKS = "if {}('new'):\n        pass\n    "
# The patches that the author adds, with what `diff` must say of each.
BARRED = {
    "sync in async code": Row(
        "async",
        "await ship(item)",
        ("await ship", ASKS.format("DBOS.patch") + "await ship"),
        ("breaking", "await DBOS.patch_async"),
    ),
    "sync in a helper of async code": Row(
        "async",
        "await ship(size())",
        ("return 1", "return DBOS.patch('new')"),
        ("breaking", "raises in async code"),
        "\ndef size():\n    return 1\n",
    ),
    "never awaited": Row(
        "async",
        "await ship(item)",
        ("await ship", ASKS.format("DBOS.patch_async") + "await ship"),
        ("undecided", "does not await"),
    ),
    "in a task": Row(
        "async",
        "await asyncio.gather(prepare(1), prepare(2))",
        ("await pack", ASKS.format("await DBOS.patch_async") + "await pack"),
        ("undecided", "another task"),
        ASYNC_HELPER,
    ),
    "in a function that is handed on": Row(
        "async",
        "await asyncio.gather(*map(prepare, item))",
        ("await pack", ASKS.format("await DBOS.patch_async") + "await pack"),
        ("undecided", "another task"),
        ASYNC_HELPER,
    ),
    "after the tasks have ended": Row(
        "async",
        "tasks = [prepare(1), prepare(2)]\nawait asyncio.gather(*tasks)\nawait ship()",
        ("await ship", ASKS.format("await DBOS.patch_async") + "await ship"),
        ("compatible",),
        ASYNC_HELPER,
    ),
    "in a step": Row(
        "sync",
        LINE,
        ("def hold(*values): ...", "def hold(*values):\n    DBOS.patch('new')"),
        ("breaking", "in step hold"),
    ),
    "in an activity": Row(
        "temporal",
        WAITS,
        ("def hold(*values): ...", "def hold(*values):\n    workflow.patched('new')"),
        ("breaking", "in activity hold"),
    ),
    "in a query's helper": Row(
        "temporal",
        WAITS,
        ("return 1", "return workflow.patched('new')"),
        ("breaking", "in a query"),
        members="@workflow.query\ndef state(self):\n    return self.size()\ndef size(self):\n    return 1",
    ),
    "in a validator": Row(
        "temporal",
        WAITS,
        ("return None", "workflow.patched('new')"),
        ("breaking", "in an update's validator"),
        members="@workflow.update\ndef rush(self): ...\n@rush.validator\ndef check(self):\n    return None",
    ),
    "no patch in async code": Row(
        "async",
        "await ship(item)",
        ("await ship", "await hold()\n    await ship"),
        ("breaking", "behind await DBOS.patch_async("),
    ),
}
# A body with patch `p`, and the body after its deprecation and after its deletion. None: it is left to be done by hand.
RETIRED = {
    "both branches": (
        "sync",
        "# Why.\nif DBOS.patch('p'):\n    # How.\n    pack()\nelse:\n    hold()",
        "# Why.\nDBOS.deprecate_patch('p')\n# How.\npack()",
        "# Why.\n# How.\npack()",
    ),
    "only an old branch": (
        "async",
        "if not await DBOS.patch_async('p'):\n    await hold()\nawait ship()",
        "await DBOS.deprecate_patch_async('p')\nawait ship()",
        "await ship()",
    ),
    "a variable": (
        "sync",
        "is_new = DBOS.patch('p')\nif not is_new:\n    hold()\nship(1 if is_new else 2)",
        "DBOS.deprecate_patch('p')\nship(1)",
        "ship(1)",
    ),
    "a variable that is bound again": (
        "sync",
        "is_new = DBOS.patch('p')\nis_new &= hold()\nship(is_new)",
        "DBOS.deprecate_patch('p')\nis_new = True\nis_new &= hold()\nship(is_new)",
        "is_new = True\nis_new &= hold()\nship(is_new)",
    ),
    "inside a call": (
        "temporal",
        "await RUN(pack if workflow.patched('p') else hold)",
        "workflow.deprecate_patch('p')\nawait RUN(pack)",
        "await RUN(pack)",
    ),
    "after another test": (
        "sync",
        "if item and DBOS.patch('p'):\n    pack()\nelse:\n    hold()",
        "if item:\n    DBOS.deprecate_patch('p')\n    pack()\nelse:\n    hold()",
        "if item:\n    pack()\nelse:\n    hold()",
    ),
    "in an elif": (
        "sync",
        "if item:\n    ship()\nelif not DBOS.patch('p'):\n    hold()",
        "if item:\n    ship()\nelse:\n    DBOS.deprecate_patch('p')",
        "if item:\n    ship()",
    ),
    "an early return": (
        "sync",
        "if DBOS.patch('p'):\n    return pack()\nreturn hold()",
        "DBOS.deprecate_patch('p')\nreturn pack()",
        "return pack()",
    ),
    "beside another patch": (
        "sync",
        "if DBOS.patch('p') and DBOS.patch('q'):\n    pack()",
        "DBOS.deprecate_patch('p')\nif DBOS.patch('q'):\n    pack()",
        "if DBOS.patch('q'):\n    pack()",
    ),
    "after a step of the same statement": ("sync", "ship(hold(), DBOS.patch('p'))", None, None),
    "in a loop's test": ("sync", "while DBOS.patch('p'):\n    pack()", None, None),
}
