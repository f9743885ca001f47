"""Accepting a report's changes lets its runs through, so no edit that they can feel may hide behind another."""

import pytest

from tests.support.project import BY_MANIFESTS, BY_SOURCE, Project, edited, write

FILES = {
    "app.py": "import flows\n",
    "terms.py": "from pathlib import Path\nFEE, UNIT = 5, 'eur'\nRATE = 2\nPROMPT = Path('prompt.txt').read_text()\n",
    "sums.py": "def net(n):\n    return n\ndef gross(n):\n    return n * 2\n",
    "prompt.txt": "Be polite.",
    "flows.py": """
        from dbos import DBOS
        import terms
        from kit import a, stop
        from sums import net
        @DBOS.workflow()
        def order():
            stop()
            return a("now", terms.PROMPT, terms.UNIT, net(terms.RATE))
    """,
}
BODY, RATE = ("flows.py", '"now"', '"soon"'), ("terms.py", "RATE = 2", "RATE = 3")
EDITS = {
    "a data file": ([BODY, ("prompt.txt", "polite", "rude")], {"order() changed", "prompt.txt changed"}),
    "an import": ([("flows.py", "import net", "import gross as net")], {"the import of net changed"}),
    "an import too": (
        [BODY, ("flows.py", "sums import net", "math import floor as net")],
        {"order() changed", "the import of net changed"},
    ),
    "a write": ([BODY, ("app.py", "flows\n", "flows, terms\nterms.UNIT = 1\n")], {"order() changed", "app.py changed"}),
    "a write that source does not show": (
        [RATE, ("app.py", "flows\n", "flows\nvars(vars(flows)['ter' + 'ms'])['RA' + 'TE'] = 9\n")],
        {"RATE changed", "app.py changed"},
    ),
}


@pytest.fixture(scope="module")
def project(folder):
    project = Project(folder, "dbos", FILES).on_dbos()
    project.drive("start('order', app.flows.order)")
    return project


def changes(project, edits, flags):
    files = dict(FILES)
    for name, *edit in edits:
        files[name] = edited(files[name], *edit)
    write(project.new, files)
    flags is BY_SOURCE or project.emit_manifests()
    return {each["title"]: each for each in project.check(*flags, "--jobs=1").json["changes"]}


@pytest.mark.parametrize(("edits", "titles"), EDITS.values(), ids=EDITS)
def test_each_edit_is_named(project, edits, titles):
    assert changes(project, edits, BY_SOURCE).keys() == titles


def test_from_manifests_too(project):
    edits, titles = EDITS["a data file"]
    assert changes(project, edits, BY_MANIFESTS).keys() == titles


def test_an_import_that_is_added_is_part_of_the_edit_beside_it(project):
    [change] = changes(project, [BODY, ("flows.py", "import terms", "import math, terms")], BY_SOURCE).values()
    assert change["diff"][:2] == ["-import terms", "+import math, terms"]
