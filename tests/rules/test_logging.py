"""Log calls ahead of a run and behind it, with each library's logger, and with hooks of the application's own."""

import pytest

from tests.support import table
from tests.support.dialects import module_in
from tests.support.project import BY_SOURCE, Project

LOGGERS = {
    "logging": "import logging\nlog = logging.getLogger('shop')",
    "dbos": "log = DBOS.logger",
    "structlog": "import structlog\nlog = structlog.get_logger()",
    "loguru": "from loguru import logger as log",
    "print": "import io\ntext = io.StringIO()",
}
SAME, CHANGED, RAISES = "migrate unchanged", "review root-changed", "pin replay-failed root-changed"
# A logger, a new line, and the verdict of a run that has the line ahead, and of one that has passed it.
LINES = [
    ("logging", "log.warning('sent %s', order)", SAME, SAME),
    ("logging", "log.warning('sent', extra={'order': order})", SAME, SAME),
    ("logging", "log.warning('sent', order=order)", CHANGED, RAISES),
    ("logging", "log.warning('sent', extra={'name': order})", CHANGED, RAISES),
    ("logging", "log.warning('sent', extra=order)", CHANGED, RAISES),
    ("logging", "log.debug('sent', order=order)", CHANGED, "migrate frontier"),
    ("logging", "log.warning('sent %s', order.pop('name'))", CHANGED, CHANGED),
    ("dbos", "log.error('sent %s', order)", SAME, SAME),
    ("dbos", "log.error('sent', order=order)", CHANGED, RAISES),
    ("structlog", "log.info('sent', order=order)", SAME, SAME),
    ("structlog", "log.info('sent', event=order)", CHANGED, RAISES),
    ("loguru", "log.info('sent {}', order)", SAME, SAME),
    ("loguru", "log.info('sent {id}', order)", CHANGED, RAISES),
    ("print", "print('sent', order)", SAME, SAME),
    ("print", "print('sent', file=text)", CHANGED, CHANGED),
]
FLOW = """{logger}
async def main():
    order = {{'name': 'lamp', 'card': '4242'}}
    {behind}
    await a()
    await stop()
    {ahead}
    await b(order, {read})
"""


def flow(logger, ahead="pass", behind="pass"):
    read = "text.getvalue()" if logger == "print" else ""
    return FLOW.format(logger=LOGGERS[logger], ahead=ahead, behind=behind, read=read)


ROWS = [
    table.Row(f"{logger}_{number}_{place}", flow(logger), flow(logger, **{place: line}), gives)
    for number, (logger, line, *verdicts) in enumerate(LINES)
    for place, gives in zip(("ahead", "behind"), verdicts, strict=True)
]


@pytest.fixture(scope="module")
def runs(folder):
    project = table.build(folder, "dbos", ROWS, lambda name, source: module_in("sync", name, source)).on_dbos()
    table.park(project, ROWS)
    return project.check(*BY_SOURCE).runs


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_a_log_line_is_harmless_only_if_it_fits_its_logger(runs, row):
    assert runs[row.name]["verdict"] == row.gives.split()[0], runs[row.name]


MASK = "record.args['card'] = '****'"
CLASS = "import logging\nclass Hook(logging.{0}):\n    def {1}(self, record):\n        {2}\n        return 'kept'\n"
HANDLER = "handler = logging.StreamHandler()\nlogging.root.addHandler(handler)\n"
# What each sets up, and whether it can write to what is logged.
HOOKS = {
    "a filter": (CLASS.format("Filter", "filter", MASK) + "logging.getLogger('shop').addFilter(Hook())", True),
    "a formatter": (CLASS.format("Formatter", "format", MASK) + HANDLER + "handler.setFormatter(Hook())", True),
    "a handler": (CLASS.format("Handler", "emit", MASK) + "logging.root.addHandler(Hook())", True),
    "a filter that source does not show": (
        f"import logging\ndef hook(record):\n    {MASK}\nvars(logging.getLogger('shop'))['filters'] += [hook]",
        True,
    ),
    "a filter that only adds to the record": (
        CLASS.format("Filter", "filter", "record.region = 'eu'") + "logging.getLogger('shop').addFilter(Hook())",
        False,
    ),
}
LOGGED = "log.warning('sent %s', order)"


@pytest.fixture(scope="module")
def parked(tmp_path_factory):
    old = {f"{place}.py": module_in("sync", place, flow("logging")) for place in ("ahead", "behind")}
    project = Project(tmp_path_factory.mktemp("hooks"), "dbos", old | {"app.py": "import ahead, behind"}).on_dbos()
    project.drive("start('ahead', app.ahead.main); start('behind', app.behind.main)")
    return project


@pytest.mark.parametrize(("set_up", "writes"), HOOKS.values(), ids=HOOKS)
def test_a_log_line_counts_if_a_hook_can_write_to_what_it_is_given(parked, set_up, writes):
    for folder in (parked.old, parked.new):
        (folder / "app.py").write_text(f"import ahead, behind\n{set_up}\n")
    for place in ("ahead", "behind"):
        (parked.new / f"{place}.py").write_text(module_in("sync", place, flow("logging", **{place: LOGGED})))
    assert parked.check(*BY_SOURCE).verdicts == dict.fromkeys(("ahead", "behind"), "review" if writes else "migrate")


def test_a_log_line_ahead_counts_if_a_filter_may_raise(parked):
    hook = CLASS.format("Filter", "filter", "'health' in record.msg") + "logging.getLogger('shop').addFilter(Hook())"
    for folder in (parked.old, parked.new):
        (folder / "app.py").write_text(f"import ahead, behind\n{hook}\n")
    (parked.new / "ahead.py").write_text(module_in("sync", "ahead", flow("logging", ahead="log.warning(1)")))
    assert parked.check(*BY_SOURCE).verdicts["ahead"] == "review"
