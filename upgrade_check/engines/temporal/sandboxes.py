"""Hands a workflow's sandbox on to its next run, if the runs so far have left every object in it as it was imported."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from temporalio.worker import WorkflowRunner
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner

from upgrade_check.engines.temporal import private_api
from upgrade_check.replay.contents import Contents
from upgrade_check.replay.own_objects import own_objects

# Counted in a row. The first is not looked at, since one run gains nothing. After the last, none is worth the look.
KEPT_SANDBOXES = range(2, 5)


class Sandboxes:
    def __init__(self, has_touched_the_application: Callable[[], bool]) -> None:
        self._has_touched_the_application = has_touched_the_application
        self._kept: dict[type, tuple[private_api.Sandbox, Contents]] = {}
        self._built = Counter[type]()

    def instance(self, runner: WorkflowRunner, details: Any) -> Any:
        workflow = details.defn.cls
        if workflow in self._kept:
            sandbox, contents = self._kept[workflow]
            if not contents.have_changed():
                self._built[workflow] = KEPT_SANDBOXES.start - 1
                return sandbox.instance(details)
            del self._kept[workflow]
        instance = runner.create_instance(details)
        self._built[workflow] += 1
        if type(runner) is SandboxedWorkflowRunner and self._built[workflow] in KEPT_SANDBOXES:
            sandbox = private_api.Sandbox(instance)
            # What an import does to a module that is passed through, each run must see done anew.
            if not self._has_touched_the_application() and (objects := own_objects(sandbox.modules())):
                self._kept[workflow] = sandbox, Contents(objects, with_subclasses=True)
        return instance
