"""One run in full: its commands beside the candidate's, where it stands, and how each proof went."""

from contextlib import ExitStack
from dataclasses import replace
from itertools import zip_longest

from structure.common.console import inert
from structure.common.errors import InputError
from upgrade_check.bundles.store import Bundle
from upgrade_check.check.checker import Checker
from upgrade_check.check.replay import Examined, Replays
from upgrade_check.check.select import select
from upgrade_check.cli.explain_finished import explain_finished
from upgrade_check.model.app import App
from upgrade_check.model.run import Selection
from upgrade_check.options import FleetOptions, Options
from upgrade_check.reports.wording import PROOFS
from upgrade_check.rules.findings.child_not_cleared import child_not_cleared
from upgrade_check.rules.proofs.frontier import TITLES, commands_ahead
from upgrade_check.rules.proofs.passed_helper import RULES, Failure

MAX_ROWS, MAX_FAMILY = 40, 200


def explain(app: App, options: Options, run_id: str) -> tuple[str, int]:
    bundle = Bundle(options.bundle) if options.bundle else None
    with ExitStack() as cleanup:
        checker = Checker(app, options, cleanup, every_frontier=True)
        family, ids, stores = list[Examined](), [run_id], bundle.stores() if bundle else None
        for each in ids:  # its open descendants too, since its verdict rests on theirs
            fleet = select(checker, options.part(FleetOptions), stores, Selection(id=each))
            stores, runs = fleet.stores, list(fleet.runs())
            if reasons := fleet.incomplete + (bundle.problems if bundle else []):
                raise InputError(f"{reasons[0]}.")
            if bundle and not (runs or family):
                runs = list(select(checker, options.part(FleetOptions), bundle.finished, Selection(id=each)).runs())
            if runs and runs[0].finished and not family and checker.workers.launches:
                return explain_finished(checker, runs[0])
            found = list(Replays(checker).of(runs))
            family += found[:1]
            children = [child for one in found[:1] for child in one.observation.open_children if child not in ids]
            ids += children[: max(MAX_FAMILY - len(ids), 0)]
        if not family:
            raise InputError("No run has that id. Check it against the report, and the database or namespace.")
        subject = family[0]
        of_parents = child_not_cleared(
            {index: each.observation.open_children for index, each in enumerate(family)},
            [each.run.id for each in family],
            [each.judgement.verdict == "migrate" for each in family],
            lambda parent, name: checker.compared.has_changed(family[parent].baseline, name),
        )
        findings = subject.judgement.findings + [raw for parent, raw in of_parents if parent == 0]
        verdict = replace(subject.judgement, findings=findings).verdict
        sections = {
            "Findings": [
                "  ".join(filter(None, (each.kind, each.file and f"{each.file}:{each.line}", each.detail)))
                for each in findings
            ],
            "Commands": _commands(subject),
            "Stands at": [f"{each.place} in {each.function}" for each in subject.observation.stands]
            + [f"the workflow has {subject.observation.ending}"] * bool(subject.observation.ending),
            "Can still reach": _reach(subject),
            "Proof 1: the helper has been passed": _first_proof(subject),
            "Proof 2: the frontier is the same": _second_proof(subject),
            "Proof 3: the code does the same": _third_proof(subject),
        }
    lines = [
        f"{verdict}  {subject.run.id}  {subject.run.workflow_name}  ({subject.run.state}, "
        f"build {subject.run.build or 'not assigned'})"
    ]
    for title, body in sections.items():
        lines += ["", title, *(f"  {each}" for each in body or ["none"])]
    return "\n".join(map(inert, lines)) + "\n", int(verdict != "migrate")


def _commands(examined: Examined) -> list[str]:
    observation, conceal = examined.observation, examined.conceal
    drifted = {each.event_index for each in examined.judgement.findings if each.kind == "input-drift"}
    stopped = next((each for each in observation.problems if each.kind == "nondeterminism"), None)
    issued = {each.event_index: each for each in observation.emitted if each.event_index is not None}
    rows = []
    for each in observation.recorded:
        own = issued.get(each.event_index)
        mark = "other arguments" if each.event_index in drifted else ""
        name = own.key or own.kind if own else ""
        if stopped and stopped.event_index == each.event_index:
            name, mark = next(iter(stopped.commands[1:]), ""), "departs"
        recorded = conceal(each.key or each.kind) + " (open)" * (not each.completed)
        rows.append((str(each.event_index), recorded, conceal(name), mark))
    beyond = [each for each in observation.emitted if each.event_index is None and not stopped]
    rows += [("", "", conceal(each.key or each.kind), "") for each in beyond]
    first = next((index for index, row in enumerate(rows) if row[3]), None)
    start = max((len(rows) if first is None else first + MAX_ROWS // 2) - MAX_ROWS, 0)
    table = [("event", "recorded", "candidate", "")]
    for index, row in enumerate(rows[start : start + MAX_ROWS], start):
        table.append((*row[:3], row[3] and f"<- {row[3]}{' (first difference)' * (index == first)}"))
    widths = [max(map(len, column)) for column in zip_longest(*table)]
    hidden = [f"({len(rows) - len(table) + 1} more)"] * (len(rows) >= len(table))
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table] + hidden


def _reach(examined: Examined) -> list[str]:
    judge, frontier = examined.judge, examined.observation.frontier
    if judge.comparison is None:
        return ["unknown without manifests"]
    steps = commands_ahead(judge.excerpts()[1], frontier) if judge.excerpts and frontier else None
    caveat = ["the position is not known well enough to rule out any of the workflow's commands:"] * (steps is None)
    if steps is None:
        steps = [step.key or step.kind for step in judge.comparison.new.commands]
    return [*caveat, ", ".join(dict.fromkeys(steps)) or "no further command"]


def _first_proof(examined: Examined) -> list[str]:
    judge, lines = examined.judge, []
    for change in judge.comparison.changes if judge.comparison else ():
        outcome = judge.passed_helpers.check(change, examined.observation.recorded)
        failed = outcome if isinstance(outcome, Failure) else Failure(len(RULES) + 1, "")
        lines.append(f"{change.summary}, via {' > '.join(change.chain)}")
        lines += [
            f"  {'holds ' if rule < failed.rule else 'FAILS ' if rule == failed.rule else '      '} {rule}. {title}"
            + f": {examined.conceal(failed.reason)}" * (rule == failed.rule)
            for rule, title in enumerate(RULES, 1)
        ]
    return lines or [PROOFS["unchanged"] if judge.comparison else "needs both manifests"]


def _second_proof(examined: Examined) -> list[str]:
    if (obstacles := examined.judgement.obstacles) is None:
        if not examined.judgement.findings:
            return ["not needed"]
        return ["not tried" if examined.judge.excerpts else "needs --baseline-ref or --baseline-source"]
    failed = {each.condition: each.reason for each in obstacles}
    # The walk follows the code ahead, so where that differs it sees only part of the state.
    unsure = "holds, as far as it was compared:" if failed else "holds "
    return [
        f"FAILS  {number}. {title}: {failed[number]}" if number in failed else f"{unsure} {number}. {title}"
        for number, title in TITLES.items()
    ]


def _third_proof(examined: Examined) -> list[str]:
    judgement = examined.judgement
    if judgement.acts_otherwise:
        return [f"FAILS  {judgement.acts_otherwise}"]
    return [
        "holds" if judgement.cleared_by == "same-behaviour" else "not tried" if judgement.findings else "not needed"
    ]
