"""A workflow's commands in the order of its source, for the report's diagram."""

from collections.abc import Iterator

from structure.comparison.pairing import Comparison
from structure.comparison.statements import Statement, Statements, Way, mark_edited
from structure.manifest import Body, Call, Command
from upgrade_check.changes.source_lines import Source
from upgrade_check.model.report import Branch, Stage

MAX_STAGES, MAX_LABEL = 200, 70
Pending = Stage | tuple[Body, list[Branch]]


def stages_of(comparison: Comparison, source: Source) -> list[Stage]:
    diagram, workflow = _Diagram(comparison, source), comparison.new
    pending: list[Pending] = [
        (workflow.by_id[body], [] if name == "root" else [Branch(fork=name, label=f"on {name}")])
        for name, body in sorted(workflow.entries.items(), key=lambda each: each[0] == "root")
    ]
    stages, seen = list[Stage](), set[str]()
    while pending and len(stages) < MAX_STAGES:
        if isinstance(item := pending.pop(), Stage):
            stages.append(item)
        elif item[0].id not in seen:
            seen.add(item[0].id)
            pending += list(diagram.inside(*item))[::-1]
    return stages


class _Diagram:
    def __init__(self, comparison: Comparison, source: Source) -> None:
        self._workflow, self._source, self._new = comparison.new, source, Statements(comparison.new)
        self._old = Statements(comparison.old) if comparison.changes else self._new
        self._changed = {each.new.id: each.old for each in comparison.changes if each.new}
        paired = {pair[1] for pair in comparison.graph}
        # What an edit calls for the first time may be old code all the same.
        self._changed |= {name: comparison.old.by_id.get(name) for name in comparison.new.by_id.keys() - paired}

    def inside(self, body: Body, outer: list[Branch]) -> Iterator[Pending]:
        statements = self._new.of(body)
        if body.id in self._changed:
            mark_edited(self._old.of(self._changed[body.id]), statements)
        sites: list[Command | Call] = [*body.steps, *body.calls]
        placed: list[tuple[Statement, Command | Call | None]] = [
            (_holding(statements, each.line), each) for each in sites
        ]
        has_an_edited_command = any(holder.is_edited for holder, _ in placed[: len(body.steps)])
        if sites:
            placed += [(each, None) for each in statements if each.jump and each.ways]
        forks = {way.line for holder, _ in placed for way in holder.ways}
        shown = {id(holder) for holder, site in placed if not isinstance(site, Call)}
        edited = [each for each in statements if each.is_edited]
        if not (has_an_edited_command or any(each.line in forks or id(each) in shown for each in edited)):
            placed += [(each, None) for each in edited[:1]]
        edited_lines = {each.line for each in edited}
        # A call among a command's arguments runs before it, and both before a return.
        for holder, site in sorted(placed, key=lambda each: (each[0].line, not each[1], isinstance(each[1], Command))):
            branches = [*outer, *(self._branch(body, each, edited_lines) for each in holder.ways)]
            if isinstance(site, Call):
                yield self._workflow.by_id[site.body], branches
                continue
            leaves = not site and bool(holder.jump and holder.ways)
            name = (site.key or site.kind) if site else holder.jump if leaves else self._quoted(body, holder.line)
            at = f"{body.file}:{(site or holder).line}"
            yield Stage(name=name, within=body.name, at=at, changed=holder.is_edited, leaves=leaves, branches=branches)

    def _branch(self, body: Body, way: Way, edited_lines: set[int]) -> Branch:
        label = condition = self._quoted(body, way.line)
        if way.keyword.startswith(("else", "except")):
            label = way.keyword.replace("except 1", "except")
        return Branch(
            fork=f"{body.file}:{way.line}", label=label, condition=condition, changed=way.line in edited_lines
        )

    def _quoted(self, body: Body, line: int) -> str:
        text = "".join(each.shown for each in self._source.lines(body.file)[line - 1 : line]).strip(" \t:")
        return text[:MAX_LABEL] + "..." * (len(text) > MAX_LABEL) or f"line {line}"


def _holding(statements: list[Statement], line: int) -> Statement:
    earlier = [each for each in statements if each.line <= line]
    return max(reversed(earlier), key=lambda each: each.line, default=Statement(line, (), ""))
