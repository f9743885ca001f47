"""For each workflow: what it reaches outside a step that may differ at each replay."""

from typing import Literal

from pydantic import BaseModel

from structure.manifest import Body, Manifest, Unresolved, Workflow
from structure.source.config import Allowed


class Concern(BaseModel):
    kind: str
    what: str
    body: str
    file: str
    line: int
    chain: list[str]
    allowed: str | None = None  # the reason given in the allowlist


class WorkflowReport(BaseModel):
    name: str
    file: str
    status: Literal["clean", "unknown", "finding"]
    findings: list[Concern]
    boundaries: list[Concern]


class DeterminismReport(BaseModel):
    format: Literal["harvest-determinism/1"] = "harvest-determinism/1"
    workflows: list[WorkflowReport]
    unresolved: list[Unresolved]
    unused_allowances: list[str]

    @property
    def is_clean(self) -> bool:
        return (
            all(each.status == "clean" for each in self.workflows)
            and not self.unresolved
            and not self.unused_allowances
        )


def determinism_report(manifest: Manifest, allowlist: list[Allowed]) -> DeterminismReport:
    used: set[int] = set()
    workflows = [_report(each, allowlist, used) for each in manifest.workflows]
    unused = [f"{each.body} {each.what}" for index, each in enumerate(allowlist) if index not in used]
    return DeterminismReport(workflows=workflows, unresolved=manifest.unresolved, unused_allowances=unused)


def _report(workflow: Workflow, allowlist: list[Allowed], used: set[int]) -> WorkflowReport:
    pending = [each for name, each in workflow.entries.items() if name != "settings"]
    parents = dict.fromkeys(pending, "")
    for caller in pending:
        for call in workflow.by_id[caller].calls:
            if not call.at_import and call.body not in parents:
                parents[call.body] = caller
                pending.append(call.body)

    def concern(body: Body, kind: str, what: str, file: str, line: int) -> Concern:
        chain = [body.id]
        while parents.get(chain[-1]):
            chain.append(parents[chain[-1]])
        owner = body.id.partition("#")[0].removesuffix(f".<{what}>")
        matches = [index for index, each in enumerate(allowlist) if each.body == owner and each.what in (what, kind)]
        used.update(matches)
        return Concern(
            kind=kind,
            what=what,
            body=owner,
            file=file,
            line=line,
            chain=[workflow.by_id[each].name for each in reversed(chain)],
            allowed=allowlist[matches[0]].reason if matches else None,
        )

    findings = [
        concern(body, each.kind, each.what, each.file, each.line)
        for body in workflow.bodies
        if body.id in parents
        for each in body.hazards
    ]
    boundaries = [
        concern(workflow.by_id[each.body], "boundary", each.kind, each.file, each.line) for each in workflow.boundaries
    ]
    is_open = [any(each.allowed is None for each in concerns) for concerns in (findings, boundaries)]
    return WorkflowReport(
        name=workflow.name,
        file=workflow.file,
        findings=findings,
        boundaries=boundaries,
        status="finding" if is_open[0] else "unknown" if is_open[1] else "clean",
    )
