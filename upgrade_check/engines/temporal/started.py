"""A Temporal workflow in the started application, seen from inside its sandbox if it has one."""

import contextlib
import sys
from collections.abc import Callable, Mapping
from types import FunctionType, ModuleType
from typing import Any

from temporalio import workflow
from temporalio.worker.workflow_sandbox import RestrictedWorkflowAccessError, SandboxedWorkflowRunner

from upgrade_check.engines.temporal import private_api
from upgrade_check.replay.heap import Described, EngineView

# The rest of `temporalio` is integrations, which are libraries like any other.
CORE = (
    *("", "activity", "api", "bridge", "client", "common", "converter", "envconfig", "exceptions", "nexus", "plugin"),
    *("runtime", "service", "testing", "types", "worker", "workflow"),
)
SANDBOX = "Temporal's sandbox"


def sandbox_refusal(error: BaseException | None) -> BaseException | None:
    while error and not isinstance(error, RestrictedWorkflowAccessError):
        error = error.__cause__ or error.__context__
    return error


class StartedWorkflow:
    engine = "temporal"
    view: EngineView = private_api.VIEW

    def __init__(self, registered: Any, runner: Any, settings: dict[str, Any]) -> None:
        """`settings` are further roots, and with no workflow the only ones."""
        self._sandbox: Any = None
        self._own: Any = object
        self.roots = settings
        if registered is None:
            return
        definition = private_api.workflow_definition(registered)
        is_sandboxed = definition.sandboxed and isinstance(runner, SandboxedWorkflowRunner)
        self._sandbox = private_api.new_sandbox(runner, definition) if is_sandboxed else None
        module = self.modules[
            private_api.name_in_a_sandbox(registered.__module__) if is_sandboxed else registered.__module__
        ]
        self._own = getattr(module, registered.__name__) if is_sandboxed else registered
        definition = private_api.workflow_definition(self._own)
        handlers = {f"signal {name}": each.fn for name, each in definition.signals.items()}
        for name, each in definition.updates.items():
            handlers |= {f"update {name}": each.fn, f"validator of {name}": each.validator}
        self.roots = {"the workflow": definition.run_fn, "self": self._own, **handlers}
        self.roots = {name: each for name, each in self.roots.items() if each} | settings

    @property
    def modules(self) -> Mapping[str, ModuleType]:
        return {**sys.modules, **private_api.sandboxed_modules(self._sandbox)}

    def run_import(self, importing: Callable[[], Any], managers: tuple[str, ...]) -> Any:
        with contextlib.ExitStack() as around:
            for name in {"imports_passed_through", "sandbox_unrestricted"}.intersection(managers):
                around.enter_context(getattr(workflow.unsafe, name)())
            return private_api.in_sandbox(self._sandbox, importing) if self._sandbox else importing()

    def refusal(self, error: BaseException) -> str | None:
        return SANDBOX if sandbox_refusal(error) else None

    def unwrap(self, value: Any) -> Any:
        return private_api.unproxied(value)

    def leaf(self, value: Any) -> Described | None:
        if self.runs_inline(value):
            return Described("activity", {"name": private_api.activity_definition(value).name})
        other = private_api.workflow_definition(value)
        is_other = other and not issubclass(self._own, value) and value.__qualname__ != self._own.__qualname__
        return Described("workflow", {"name": other.name}) if is_other else None

    def runs_inline(self, value: Any) -> bool:
        return type(value) is FunctionType and private_api.is_activity(value)

    def is_engines(self, module: str) -> bool:
        package, part, *_ = *module.split("."), ""
        return package == "temporalio" and (part in CORE or part.startswith("_"))
