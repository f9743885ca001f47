"""For each kind of finding: an edit that gets it, the advice that the report gives, and the code that follows it."""

from typing import NamedTuple


class Row(NamedTuple):
    kind: str
    source: str
    edit: tuple[str, ...]  # of the source: a text, what replaces it, and so on
    advice: str
    mend: tuple[str, ...] | None = None  # of the candidate. With none, the advice is to let the run have the edit.
    then: str = ""  # runs once the run is at rest
    later: str = ""  # runs when no worker is up
    fix: str = ""  # what the comparison of the sources advises


def back(*edit):
    return edit[::-1]


def main(*lines, above=""):
    return above + "async def main():\n" + "".join(f"    {each}\n" for each in lines)


ACCEPT = "if they are meant to get this change"
STRAIGHT = main("await a(SECRET)", "await stop()", "await c(1)", "return 'done'")
HELPER = "async def helper():\n    return await c(1)\n"
INSERTED = "await a(SECRET)", "await b()\n    await a(SECRET)"
AHEAD = "await c(1)", "await b()\n    await c(1)"


def behind(patch):
    return "await b()", f"if {patch}('new'):\n        await b()"


def of_patches(patch):
    """Those that are the same on both engines."""
    inside = main(f"if {patch}('old'):", "    await a(SECRET)", "await stop()", "return 'done'")
    replaced = "await a(SECRET)", f"if {patch}('new'):\n        await b()"
    deprecate = patch.removesuffix("ed").replace("patch", "deprecate_patch")
    return {
        "inserted": Row("nondeterminism", STRAIGHT, INSERTED, "put the edit behind a patch", behind(patch)),
        "inserted_ahead": Row("wedges-if-passed", STRAIGHT, AHEAD, f"put it behind {patch}", behind(patch)),
        "inside_a_patch": Row(
            "nondeterminism",
            inside,
            ("await a(SECRET)", "await b()\n        await a(SECRET)"),
            "with another id than old",
            ("await b()", f"if {patch}('new'):\n            await b()"),
            fix="a-new-id",
        ),
        "old_branch_dropped": Row(
            "nondeterminism",
            STRAIGHT,
            replaced,
            "keep all the old code, unchanged, for the runs where patch new is false",
            ("await b()", "await b()\n    else:\n        await a(SECRET)"),
        ),
        "patch_deleted": Row(
            "nondeterminism",
            inside,
            (f"if {patch}('old'):\n        ", ""),
            "put the patch back as deprecate_patch",
            ("await a(SECRET)", f"{deprecate}('old')\n    await a(SECRET)"),
        ),
    }


def stored(fields, use, base="", mark="@dataclass\n"):
    """A step's recorded result is used after the run resumes."""
    above = f"{mark}class Hold{base}:\n    {fields}\n@DBOS.step(name=__name__)\ndef hold():\n    return Hold(size=5)\n"
    return main("held = hold()", "await stop()", f"return 'done' if {use} else 'lost'", above=above)


HOLD, RENAMED = stored("size: int", "held.size == 5"), ("size", "amount")
SET_STATE = "size: int\n    def __setstate__(self, state):\n        "
RECEIVES = main("await stop()", "return DBOS.recv('approval', 9)")
TOPIC, RAISES = ("'approval'", "'consent'"), ("await stop()", "[].pop()\n    await stop()")
UNBOUND = "await c(1)", "await c(json.dumps(1))"
REACHES_OUT = "await stop()", "open('/note', 'w')\n    await stop()"
ACTIONS = "SHIP = 'SHIP'\nclass Actions:\n    def ship(self):\n        return c(1)\n"
PARENT = "@DBOS.workflow(name='its_child')\ndef child():\n    stop()\n    c(1)\n"

ON_DBOS = of_patches("DBOS.patch") | {
    "renamed_workflow": Row(
        "workflow-not-registered",
        STRAIGHT,
        ("'done'", "'done'  # renamed"),
        "keep the workflow under its old name",
        ("# renamed", ""),
    ),
    "raises": Row("replay-failed", STRAIGHT, RAISES, "mend the error", ("[].pop()", "[1].pop()")),
    "renamed_field": Row(
        "payload-schema-violation", HOLD, RENAMED, "keep Hold.size under that name", back(*RENAMED), fix="name size"
    ),
    "renamed_with_a_default": Row(
        "payload-lossy",
        HOLD,
        ("size: int", "size: int = 0", *RENAMED),
        "keep Hold.size under that name",
        back(*RENAMED),
    ),
    "new_field": Row(
        "payload-schema-violation",
        HOLD,
        ("size: int", "size: int\n    unit: str", "== 5", "== 5 and held.unit"),
        "give the new field Hold.unit a default",
        ("unit: str", "unit: str = 'kg'"),
        fix="Give it a default",
    ),
    "new_field_of_a_model": Row(
        "payload-schema-violation",
        stored("size: int", "held.size == 5", "(BaseModel)", ""),
        ("size: int", "size: int\n    unit: str", "== 5", "== 5 and held.unit"),
        "set any other in __setstate__",
        (
            "unit: str",
            "unit: str = 'kg'\n    def __setstate__(self, state):\n"
            "        state['__dict__'].setdefault('unit', 'kg')\n        super().__setstate__(state)",
        ),
        fix="__setstate__",
    ),
    "renamed_class": Row(
        "payload-schema-violation",
        HOLD,
        ("Hold", "Reservation"),
        "keep class Hold importable under its old name",
        ("@DBOS.step", "Hold = Reservation\n@DBOS.step"),
    ),
    "unreadable": Row(
        "history-undecodable",
        HOLD,
        ("size: int", f"{SET_STATE}raise RuntimeError"),
        "keep the old encoding readable",
        ("raise RuntimeError", "vars(self).update(state)"),
    ),
    "renamed_topic": Row(
        "message-lost",
        RECEIVES,
        TOPIC,
        "under its old name",
        ("DBOS.recv('consent', 9)", "DBOS.recv('approval', 9) or DBOS.recv('consent', 9)"),
        then="DBOS.send(run, 'done', 'approval')",
    ),
    "unbound_ahead": Row(
        "breaks-ahead", STRAIGHT, UNBOUND, "supply what is missing", ("async def main", "import json\nasync def main")
    ),
    "reaches_out": Row("effect-blocked", STRAIGHT, REACHES_OUT, "take that call out", back(*REACHES_OUT)),
    "untyped_message": Row(
        "payload-unchecked",
        main("await stop()", "note = DBOS.recv('approval', 9)", "return note['text']"),
        ("note['text']", "note['body']"),
        "make sure that the new code takes what was sent to the old",
        ("note['body']", "note.get('body') or note['text']"),
        then="from dbos import WorkflowSerializationFormat as Format\n"
        "DBOS.send(run, {'text': 'done'}, 'approval', serialization_type=Format.PORTABLE)",
    ),
    "reads_its_process": Row(
        "already-broken",
        main(
            "await (a() if hasattr(sys, 'is_real_worker') else b())",
            "await stop()",
            "return 'done'",
            above="import sys\n",
        ),
        (),
        "find out why the replay fails",
        ("a() if hasattr(sys, 'is_real_worker') else b()", "a()"),
    ),
    "body": Row("root-changed", STRAIGHT, ("c(1)", "c(2)"), ACCEPT),
    "arguments": Row("input-drift", STRAIGHT, ("stop()", "stop(2)"), ACCEPT),
    "helper_ahead": Row(
        "step-not-passed", main("await stop()", "await helper()", "return 'done'", above=HELPER), ("(1)", "(2)"), ACCEPT
    ),
    "value": Row(
        "value-drift",
        main("total = await helper()", "await stop()", "await b(total)", "return 'done'", above=HELPER),
        ("c(1)", "c(1) + 1"),
        ACCEPT,
    ),
    "boundary": Row(
        "unknown-boundary",
        main("await stop()", "getattr(Actions(), SHIP.lower())()", "return 'done'", above=ACTIONS),
        ("c(1)", "c(2)"),
        "Accept this only if",
    ),
    "package": Row(
        "dependency-changed",
        main("await stop()", "return yaml.safe_load('done')", above="import yaml\n"),
        (),
        "Accept this only if",
    ),
    "parent": Row(
        "child-not-cleared",
        main("DBOS.start_workflow(child).get_result()", "return 'done'", above=PARENT),
        ("c(1)", "c(2)"),
        ACCEPT,
    ),
}


def with_handler(handler, wait="self.note", above=""):
    """The handler is a method, which follows the workflow's body."""
    waits = f"await workflow.wait_condition(lambda: {wait})"
    return main(waits, "await a()", "await stop()", "return 'done'", above=above) + f"note = None\n{handler}"


SIGNAL = "@workflow.signal\ndef approve(self, note: str):\n    self.note = note\n"
UPDATE = SIGNAL.replace("signal", "update")
NOTE = "@dataclass\nclass Note:\n    size: int\n"
TYPED = with_handler(SIGNAL.replace("str", "Note"), above=NOTE)
SENT, SENT_A_NOTE = "await signal(run, 'approve', 'yes')", "await signal(run, 'approve', {'size': 5})"
RENAMED_HANDLER = "def approve", "def consent"
ACTIVITY = "from temporalio import activity\nimport kit\n@activity.defn\nasync def parked_here():\n    kit.park()\n"


def both_handlers(role):
    return "note = None", f"note = None\n@workflow.{role}\ndef approve(self, note: str): self.consent(note)"


ON_TEMPORAL = of_patches("workflow.patched") | {
    "renamed_signal": Row(
        "nondeterminism",
        with_handler(SIGNAL),
        RENAMED_HANDLER,
        "keep a handler for signal approve",
        both_handlers("signal"),
        then=SENT,
        fix="Keep it until",
    ),
    "renamed_signal_queued": Row(
        "message-lost",
        with_handler(SIGNAL),
        ("@workflow.signal", "@workflow.signal(name='consent')"),
        "keep a handler for signal approve",
        ("note = None", "note = None\n@workflow.signal(name='approve')\ndef old(self, note): self.note = note"),
        later=SENT,
    ),
    "renamed_update": Row(
        "nondeterminism",
        with_handler(UPDATE),
        RENAMED_HANDLER,
        "keep a handler for update approve",
        both_handlers("update"),
        then="await client.get_workflow_handle(run).execute_update('approve', 'yes')",
    ),
    "retyped_field": Row(
        "payload-schema-violation",
        TYPED,
        ("size: int", "size: list[int]"),
        "let Note take the recorded values too",
        ("list[int]", "list[int] | int"),
        then=SENT_A_NOTE,
        fix="Accept the old type too",
    ),
    "renamed_field": Row(
        "payload-schema-violation",
        TYPED,
        RENAMED,
        "keep Note.size under that name",
        back(*RENAMED),
        then=SENT_A_NOTE,
        fix="name size",
    ),
    "renamed_activity": Row(
        "activity-not-registered",
        main("await workflow.execute_activity('parked_here', **T)", "return 'done'", above=ACTIVITY),
        ("def parked_here", "def parked_there"),
        "keep the activity registered under its old name",
        ("@activity.defn", "@activity.defn(name='parked_here')"),
    ),
    "widened": Row(
        "extra-command",
        main("await asyncio.gather(stop())", "return 'done'"),
        ("stop())", "stop(), b())"),
        "put the edit behind a patch",
        ("b())", "*([b()] if workflow.patched('new') else []))"),
    ),
    "patch_in_a_loop": Row(
        "root-changed",
        main(
            "for _ in range(2):",
            "    await stop() if _ == 0 else await a()",
            "if workflow.info().is_continue_as_new_suggested():",
            "    workflow.continue_as_new()",
            "return 'done'",
        ),
        ("range(2):", "range(2):\n        if workflow.patched('new'):\n            await b()"),
        ACCEPT,
    ),
}
