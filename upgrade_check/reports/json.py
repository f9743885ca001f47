"""The whole report, which every other format can be made from."""

from upgrade_check.model.report import Report


def render(report: Report) -> str:
    return report.model_dump_json(indent=1, exclude_none=True, ensure_ascii=True) + "\n"
