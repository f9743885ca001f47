"""Carries out a plan on Temporal, through its CLI. Each step looks at the runs as they are now."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

ATTEMPTS = ("TASK_SCHEDULED", "TASK_STARTED", "TASK_FAILED", "TASK_TIMED_OUT", "EXECUTION_OPTIONS_UPDATED")
WAIT_SECONDS = float(os.environ.get("PLAN_WAIT_SECONDS", 130))  # an idle worker polls once a minute
GONE = ("not found", "already completed", "no rows")


class Stop(Exception):
    """The plan cannot go on."""


class Checked(NamedTuple):
    action: str
    namespace: str
    id: str
    run_id: str | None
    progress: int


class Live:
    def __init__(self, info: dict[str, Any]) -> None:
        self.id, self.run_id = info["execution"]["workflowId"], info["execution"]["runId"]
        self.workflow, self.queue = info["type"]["name"], info.get("taskQueue", "")
        self.root: str = info.get("rootExecution", {}).get("workflowId", self.id)
        self.length, self.is_open = int(info.get("historyLength", 0)), "closeTime" not in info
        versioning = info.get("versioningInfo", {})
        self.deployment = versioning.get("deploymentVersion", {}).get("deploymentName")
        self.last_build = versioning.get("deploymentVersion", {}).get("buildId")
        self.pins_itself = versioning.get("behavior", "").endswith("PINNED")
        override = versioning.get("versioningOverride", {})
        self.override = override.get("pinned", {}).get("version", {}).get("buildId")
        self.is_pinned = bool(self.override) or (self.pins_itself and not override)


def each_of(work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(work, items))


def say(what: str, run: Live) -> None:
    sys.stdout.write(f"{what}: {run.id!a}\n")
    sys.stdout.flush()


class Deployment:
    """In one namespace."""

    def __init__(self, namespace: str, name: str, new: str) -> None:
        self.namespace, self.name, self.new = namespace, name, new

    def call(self, command: str, **flags: str | None) -> Any:
        """None if there is no such thing."""
        given = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items() if value is not None]
        words = ["temporal", *command.split(), f"--namespace={self.namespace}", "--output=json", *given]
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
        if done.returncode and not any(each in done.stderr.lower() for each in GONE):
            raise Stop(f"temporal {command} failed: {done.stderr.strip()!a}")
        is_answer = done.stdout.lstrip().startswith(("{", "["))
        return None if done.returncode else json.loads(done.stdout) if is_answer else {}

    def current(self) -> str:
        return str(self.routing()["currentVersionBuildID"])

    def routing(self) -> dict[str, Any]:
        found = self.call("worker deployment describe", name=self.name)
        if found is None:
            raise Stop(f"namespace {self.namespace!a} has no Worker Deployment {self.name!a}")
        return dict(found["routingConfig"])

    def last_polls(self, build: str) -> dict[str, tuple[int, int]]:
        """For each of the build's task queues, the time at which one of its workers last polled it."""
        found = self.call("worker deployment describe-version", deployment_name=self.name, build_id=build) or {}
        latest = dict[str, tuple[int, int]]()
        for queue in (each["name"] for each in found.get("taskQueuesInfos") or [] if each["type"] == "workflow"):
            for poller in (self.call("task-queue describe --legacy-mode", task_queue=queue) or {}).get("pollers") or []:
                version, at = poller.get("deployment_options", {}), poller.get("last_access_time", {})
                if (version.get("deployment_name"), version.get("build_id")) == (self.name, build):
                    latest[queue] = max(latest.get(queue, (0, 0)), (at.get("seconds", 0), at.get("nanos", 0)))
        return latest

    def polled_again(self, build: str, before: dict[str, tuple[int, int]]) -> set[str]:
        """The server lists a dead worker for five minutes, so only a new poll shows that one is alive."""
        deadline = time.monotonic() + WAIT_SECONDS
        while before:
            polled = {queue for queue, at in self.last_polls(build).items() if at > before.get(queue, at)}
            if len(polled) == len(before) or time.monotonic() > deadline:
                return polled
            time.sleep(0.5)
        return set()

    def describe(self, workflow_id: str, run_id: str | None = None) -> Live | None:
        found = self.call("workflow describe", workflow_id=workflow_id, run_id=run_id)
        return Live(found["workflowExecutionInfo"]) if found else None

    def open_runs(self, behaviour: str) -> list[Live]:
        name = self.name.replace("\\", "\\\\").replace("'", "\\'")
        query = f"TemporalWorkerDeployment = '{name}' AND TemporalWorkflowVersioningBehavior = '{behaviour}'"
        return [Live(each) for each in self.call("workflow list", query=f"{query} AND CloseTime IS NULL") or []]

    def is_as_checked(self, run: Live, checked: Checked) -> bool:
        if run.length <= checked.progress:
            return True
        events = (self.call("workflow show", workflow_id=run.id, run_id=run.run_id) or {}).get("events", [])
        kinds = {each["eventType"].removeprefix("EVENT_TYPE_WORKFLOW_") for each in events[checked.progress :]}
        return kinds.issubset(ATTEMPTS)

    def set_override(self, workflow_id: str, run_id: str | None, build: str | None) -> None:
        done = self.call(
            "workflow update-options",
            workflow_id=workflow_id,
            run_id=run_id,
            versioning_override_behavior="pinned" if build else "unspecified",
            versioning_override_deployment_name=build and self.name,
            versioning_override_build_id=build,
        )
        if done is None and (run := self.describe(workflow_id, run_id)) and run.is_open:
            raise Stop(f"the server did not take the override of {workflow_id!a}")


class CutOver:
    def __init__(self, on: Deployment, runs: list[Checked], unchanged: list[str], ramp: float | None) -> None:
        self.on, self.runs, self.unchanged, self.ramp = on, runs, unchanged, ramp
        self.old, self.new_queues, self.to_hold = "", set[str](), list[Live]()

    def unmet(
        self, baselines: list[str], *, promote: bool, build: str = "", since: str = "", ramp_since: str = ""
    ) -> Iterator[str]:
        """Yields each precondition that fails. It changes nothing. `build` was current at the check."""
        on, routing = self.on, self.on.routing()
        current = routing["currentVersionBuildID"]
        expected = [build] if build else baselines or [current]
        if current not in ("", on.new, *expected):
            yield f"the current version is {current!a}, and the check was against {expected!a}. Check again"
        elif current != on.new and not routing["currentVersionChangedTime"].startswith(since):
            yield f"the deployment has been rolled back to {current!a} since the check. Check again"
        ramping = routing.get("rampingVersionBuildID") or ""
        is_as_checked = not ramp_since or routing.get("rampingVersionChangedTime", "")[: len(ramp_since)] <= ramp_since
        ends_a_ramp = current == on.new and ramping in baselines and is_as_checked and not self.ramp
        if ramping not in ("", on.new) and not ends_a_ramp:
            yield f"version {ramping!a} is ramping, and would go on taking runs. Delete that ramp, and check again"
        elif not (ramping or is_as_checked or current == on.new):
            yield "a ramp has been taken back since the check. Check again"
        self.old = next((each for each in (current, ramping, build, *baselines) if each and each != on.new), "")
        self.unchanged = self.unchanged if self.old in baselines else []
        old_polls = on.last_polls(self.old) if self.old else {}
        self.new_queues = on.polled_again(on.new, on.last_polls(on.new))
        if not self.new_queues:
            yield f"no worker of build {on.new!a} is polling. Start some, or check the build id"
            return
        self.to_hold = self._upgrading(with_unchecked=promote)
        needed = {each.queue for each in self.to_hold}
        if unserved := needed - on.polled_again(self.old, {each: old_polls[each] for each in needed & set(old_polls)}):
            yield f"runs must stay, and no worker of the old build {self.old!a} polls {sorted(unserved)!a}"

    def _upgrading(self, *, with_unchecked: bool) -> list[Live]:
        """The runs that a promotion would take along, and must not."""
        on, by_run = self.on, {each.run_id: each for each in self.runs}
        ids = {each.id for each in self.runs if each.action in ("hold", "follow if as checked")}
        for run in on.open_runs("AutoUpgrade") if with_unchecked else ():
            if run.queue not in self.new_queues or not (run.run_id in by_run or run.workflow in self.unchanged):
                ids.add(run.id)

        def must_stay(workflow_id: str) -> Live | None:
            run = on.describe(workflow_id)  # its latest run, since it may have continued as new
            if not run or not run.is_open or run.is_pinned or run.deployment not in (None, on.name):
                return None
            checked = by_run.get(run.run_id)
            if run.last_build == on.new:
                if checked and checked.action == "hold":
                    say("WARNING: it did not pass, and has already had a task on the new build", run)
                return None
            may_go = checked and checked.action != "hold" and run.queue in self.new_queues
            return None if checked and may_go and on.is_as_checked(run, checked) else run

        return [each for each in each_of(must_stay, sorted(ids)) if each]

    def hold(self, runs: list[Live]) -> None:
        def one(run: Live) -> None:
            self.on.set_override(run.id, None, self.old)
            say(f"held on {self.old!a}", run)

        each_of(one, runs)

    def promote(self) -> None:
        on, routing = self.on, self.on.routing()
        ramping, share = routing.get("rampingVersionBuildID"), routing.get("rampingVersionPercentage") or 0
        if routing["currentVersionBuildID"] == on.new:
            if ramping:  # the way back from a ramp
                on.call("worker deployment set-ramping-version --yes --delete", deployment_name=on.name)
                print(f"ended the ramp of {ramping!a} in {on.namespace!a}", flush=True)
        elif self.ramp:
            if ramping != on.new or share < self.ramp:  # lowering it would send runs back unchecked
                flags = {"deployment_name": on.name, "build_id": on.new, "percentage": str(self.ramp)}
                on.call("worker deployment set-ramping-version --yes", **flags)
            if on.routing().get("rampingVersionBuildID") != on.new:
                raise Stop(f"the server did not ramp {on.new!a}")
            print(f"ramped {on.new!a} to {max(share, self.ramp):g}% in {on.namespace!a}", flush=True)
        else:
            on.call("worker deployment set-current-version --yes", deployment_name=on.name, build_id=on.new)
            if on.current() != on.new:
                raise Stop(f"the server did not make {on.new!a} current")
            print(f"promoted {on.new!a} in {on.namespace!a}", flush=True)

    def hold_latecomers(self) -> None:
        """Those that started on the old build while the others were being held."""
        if self.old:
            self.hold(self._upgrading(with_unchecked=True))

    def move(self) -> None:
        on, is_current = self.on, self.on.current() == self.on.new

        def one(checked: Checked) -> str | None:
            run = on.describe(checked.id, checked.run_id)
            if not run or not run.is_open or not run.is_pinned or on.new in (run.override, run.last_build):
                return run.root if run else None
            if run.queue not in self.new_queues:
                say("left, as the new build does not poll its task queue", run)
            elif not on.is_as_checked(run, checked):
                say("left, as it has moved on since the check", run)
            else:
                follows = is_current and not run.pins_itself
                on.set_override(run.id, run.run_id, None if follows else on.new)
                say("freed to upgrade" if follows else "moved", run)
            return run.root

        def free(listed: Live) -> None:
            run = on.describe(listed.id, listed.run_id)
            if run and run.override == run.last_build == on.new:
                on.set_override(run.id, run.run_id, None)
                say("took off the override that is no longer needed", run)

        roots = set(each_of(one, [each for each in self.runs if each.action == "move"]))
        if roots and is_current:
            each_of(free, [each for each in on.open_runs("Pinned") if each.root in roots])


def main(
    *,
    deployment: str,
    new_build: str | None,
    baselines: list[str],
    current: dict[str, dict[str, str]],
    namespaces: list[str],
    promote: bool,
    ramp: float | None,
    unchanged: list[str],
    runs: list[tuple[str, str, str, str | None, int]],
) -> str | None:
    """`current` holds each namespace's current version at the check, and when that and its ramp last changed."""
    if not (new := new_build or os.environ.get("NEW_BUILD")):
        return "Set NEW_BUILD to the build id of the new workers. Nothing was changed."
    checked = [Checked(*each) for each in runs]
    steps = [
        CutOver(
            Deployment(name, deployment, new), [each for each in checked if each.namespace == name], unchanged, ramp
        )
        for name in namespaces
    ]
    state = "Nothing was changed."
    try:
        for each in steps:
            if unmet := list(each.unmet(baselines, promote=promote, **current.get(each.on.namespace, {}))):
                raise Stop(". Also, ".join(unmet))
        state = "No run is stranded. Run this file again."
        for each in steps:
            each.hold(each.to_hold)
        for each in steps:
            if promote:
                each.promote()
                each.hold_latecomers()
            if not ramp:
                each.move()
    except (Stop, FileNotFoundError) as error:
        return f"Stopped: {error}. {state}"
    return None
