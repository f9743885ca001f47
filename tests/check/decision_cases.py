"""Edits, and the decisions that each opens. Every row is a package of one application, with one parked run."""

from typing import NamedTuple

from tests.support.table import block

HEAD = "from dbos import DBOS, SetWorkflowID\nfrom kit import SECRET, a, b, c, stop\n"


class Row(NamedTuple):
    """ROW stands for the package. An edit is a file, and then a text and what replaces it, or a new file's text."""

    files: dict[str, str]
    edits: list[tuple[str, ...]]
    titles: list[str]
    by_rule: bool = False  # whether `--path '**/prompts/**'` and `--patched` let its run through


def flow(body, above="", below=""):
    lines = "".join(f"    {each}\n" for each in block(body).splitlines())
    return {"flow.py": f"{HEAD}{block(above)}\n@DBOS.workflow(name='ROW')\ndef main():\n{lines}{block(below)}"}


F = "flow.py"
LABEL = "def label(item):\n    return f'<{item}>'\n"
GREETING = {"prompts/texts.py": "GREETING = 'hello'\nTURNS = 1\n"}
TEXTS = "from ROW.prompts.texts import GREETING, TURNS"
WELCOME = ("prompts/texts.py", "hello", "welcome")
PAGES = [f"prompts/{each}.txt" for each in "abcd"]
READ_PAGES = ", ".join(f"Path('ROW/{each}').read_text()" for each in PAGES)
PATCHED = (F, "    return c(1)", "    if DBOS.patch('new'):\n        b()\n    return c(1)")
CHILD = "@DBOS.workflow(name='ROW-child')\ndef child():\n    stop()\n    return c(1)\n"
HOLD = """import dataclasses
from dbos import DBOS
@dataclasses.dataclass
class Hold:
    code: str
@DBOS.step()
def hold() -> Hold:
    return Hold("made by the step")
"""
STARTS_IT = "with SetWorkflowID('ROW-child'):\n    return DBOS.start_workflow(child).get_result()"

ROWS = {
    "a_new_function_its_import_and_its_call": Row(
        flow("stop()\nreturn c(1)") | {"tools.py": "WIDTH = 3\n"},
        [
            ("tools.py", "3\n", f"3\n{LABEL}"),
            (F, "c(1)", "c(label(1))"),
            (F, HEAD, f"{HEAD}from ROW.tools import label\n"),
        ],
        ["main() changed, with 1 related edit"],
    ),
    "a_new_parameter_and_its_argument": Row(
        flow("stop()\nreturn c(label(1))", LABEL),
        [(F, "(item):", "(item, end):"), (F, "{item}>", "{item}{end}"), (F, "label(1)", "label(1, '!')")],
        ["main() changed, with 1 related edit"],
    ),
    "a_class_that_a_step_makes": Row(
        flow("held: Hold = hold()\nstop()\nreturn c(held.code)", "from ROW.steps import Hold, hold")
        | {"steps.py": HOLD},
        [(each, "Hold", "Claim") for each in (F, "steps.py")],
        ["class Hold was renamed to Claim, with 2 related edits"],
    ),
    "unrelated_edits": Row(
        flow("stop()\nreturn c(label(1), 2)", LABEL),
        [(F, "<", "["), (F, "2)", "3)")],
        ["label() changed", "main() changed"],
    ),
    "a_constant_beside_a_rename": Row(
        flow("stop()\ntext = label(FEE)\nreturn c(text)", f"FEE = 5\n{LABEL}"),
        [(F, "5", "6"), (F, "label", "tag"), (F, "text", "words")],
        ["FEE changed, with 2 related edits"],
    ),
    "a_constant_beside_a_move": Row(
        flow("stop()\nreturn c(label(FEE))", "from ROW.tools import label\nFEE = 5")
        | {"tools.py": LABEL, "api.py": "from ROW.tools import label\n", "test_it.py": "from ROW.tools import label\n"},
        [
            (F, "5", "6"),
            ("tools.py", LABEL, ""),
            ("marks.py", LABEL),
            *((each, "ROW.tools", "ROW.marks") for each in (F, "api.py", "test_it.py")),
        ],
        ["FEE changed, with 3 related edits"],
    ),
    "a_move_with_an_edit": Row(
        flow("stop()\nreturn c(label(1))", LABEL),
        [(F, LABEL, "from ROW.marks import label\n"), ("marks.py", LABEL.replace("<", "["))],
        ["label() changed, and moved from ROW/flow.py"],
    ),
    "two_edits_that_use_a_renamed_helper": Row(
        flow("stop()\nreturn c(label(1), other())", f"{LABEL}def other():\n    return label(2)"),
        [(F, "label", "tag"), (F, "tag(1)", "tag(7)"), (F, "tag(2)", "tag(8)")],
        ["main() changed", "other() changed"],
    ),
    "a_renamed_payload_class": Row(
        flow("reserve()\nstop()", "class Hold:\n    pass\n@DBOS.step(name='ROW')\ndef reserve():\n    return Hold()"),
        [(F, "Hold", "Reservation")],
        ["class Hold was renamed to Reservation, with 1 related edit"],
    ),
    "a_text": Row(flow("stop()\nreturn c(GREETING)", TEXTS) | GREETING, [WELCOME], ["GREETING changed"], True),
    "many_text_files": Row(
        flow("stop()\nreturn c(PAGES)", f"from pathlib import Path\nPAGES = [{READ_PAGES}]")
        | dict.fromkeys(PAGES, "hello"),
        [(each, "welcome") for each in PAGES],
        ["code or data changed in ROW/prompts/a.txt and 3 more files"],
        True,
    ),
    "a_text_and_code": Row(
        flow("stop()\nreturn c(GREETING, 1)", TEXTS) | GREETING,
        [WELCOME, (F, "1)", "2)")],
        ["GREETING changed", "main() changed"],
    ),
    "a_value_that_decides_a_command": Row(
        flow("stop()\nfor _ in range(TURNS):\n    b()\nreturn c(1)", TEXTS) | GREETING,
        [("prompts/texts.py", "1", "2")],
        ["TURNS changed"],
    ),
    "a_patch": Row(flow("stop()\nreturn c(1)"), [PATCHED], ["main() changed"], True),
    "a_patch_in_a_variable": Row(
        flow("stop()\nreturn c(1)"),
        [(F, "    return c(1)", "    is_new = DBOS.patch('new')\n    return c(1 if not is_new else 2)")],
        ["main() changed"],
        True,
    ),
    "a_patch_in_a_child": Row(flow(STARTS_IT, CHILD), [PATCHED], ["child() changed"], True),
    "an_edit_beside_a_patch": Row(flow("stop()\nreturn c(1)"), [PATCHED, (F, "c(1)", "c(2)")], ["main() changed"]),
    "an_edit_inside_a_deployed_patch": Row(
        flow("if DBOS.patch('old'):\n    stop()\n    c(1)"), [(F, "c(1)", "c(2)")], ["main() changed"]
    ),
    "a_patch_that_cannot_work": Row(
        flow("stop()\nreturn c(1)"), [PATCHED, (F, "b()", "b(unbound)")], ["main() changed"]
    ),
}
