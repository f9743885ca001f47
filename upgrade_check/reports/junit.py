"""JUnit XML: one test case for each run."""

from xml.etree import ElementTree

from structure.common.console import inert
from upgrade_check.model.report import Report
from upgrade_check.reports import rollout, text, wording
from upgrade_check.reports.decisions import decisions
from upgrade_check.reports.remarks import basis, remarks


def _xml(words: str) -> str:
    return inert(words).replace("\ufffe", "?").replace("\uffff", "?")


def render(report: Report) -> str:
    suite = ElementTree.Element("testsuite", name=f"upgrade-check {report.gate}")
    ElementTree.SubElement(ElementTree.SubElement(suite, "properties"), "property", name="answer", value=report.answer)

    def case(group: str, name: str, result: str | None, message: str = "", lines: list[str] | None = None) -> None:
        element = ElementTree.SubElement(suite, "testcase", classname=_xml(group), name=_xml(name))
        if result:
            attributes = {} if result == "system-out" else {"message": _xml(message)}
            ElementTree.SubElement(element, result, attributes).text = "\n".join(map(_xml, lines or [message]))

    for run in (*report.lines(), *report.schedules):
        lines = list(map(wording.finding, run.findings))
        if run.outcome == "skipped":
            result: str | None = "skipped"
        else:
            result = "failure" if report.fails(run) else "system-out" if lines else None
        case(run.workflow_name, run.execution_id, result, ": ".join([wording.word_for(run), *lines[:1]]), lines)
    for cause in report.causes if report.gate == "shapes" else ():
        case(cause.workflow_name, cause.detail, "failure", cause.kind)
    # So that a check which failed for another reason than a run is never green here.
    case(
        "upgrade-check",
        "completeness",
        "error" if report.exit_code > 1 else "system-out",
        " ".join(remarks(report)[:1]),
        [
            *map(wording.breaking, report.breaking),
            wording.scope(report),
            *remarks(report),
            *rollout.builds(report),
            *basis(report),
        ],
    )
    summary = [report.answer, "", *(line for each in decisions(report) for line in text.section(each))]
    ElementTree.SubElement(suite, "system-out").text = "\n".join(map(_xml, summary))
    suite.set("tests", str(len(suite.findall("testcase"))))
    for name, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(name, str(len(suite.findall(f"testcase/{tag}"))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"
