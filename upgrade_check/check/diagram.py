"""A workflow's commands in the order of its source, for the report's diagram."""

from structure.comparison.pairing import Comparison
from structure.manifest import Body, Call, Command
from upgrade_check.model.report import Stage

MAX_STAGES = 200


def stages_of(comparison: Comparison) -> list[Stage]:
    workflow = comparison.new
    changed = {each.new.id for each in comparison.changes if each.new} | (
        workflow.by_id.keys() - {pair[1] for pair in comparison.graph}
    )
    pending: list[Body | Stage] = [
        workflow.by_id[each] for name, each in sorted(workflow.entries.items(), key=lambda each: each[0] == "root")
    ]
    stages, seen = list[Stage](), set[str]()
    while pending and len(stages) < MAX_STAGES:
        body = pending.pop()
        if isinstance(body, Stage):
            stages.append(body)
        elif body.id not in seen:
            seen.add(body.id)
            if body.id in changed and not body.steps:
                stages.append(Stage(name="(no command)", within=body.name, at=f"{body.file}:{body.line}", changed=True))
            sites: list[Command | Call] = [*body.steps, *body.calls]
            pending += [
                workflow.by_id[each.body]
                if isinstance(each, Call)
                else Stage(
                    name=each.key or each.kind,
                    within=body.name,
                    at=f"{body.file}:{each.line}",
                    changed=body.id in changed,
                )
                for each in sorted(sites, key=lambda each: each.line)[::-1]
            ]
    return stages
