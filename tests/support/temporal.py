"""A Temporal dev server with a namespace for each fleet."""

import contextlib

from upgrade_check.engines.temporal.dev_server import dev_server

SETTINGS = ("frontend.WorkflowPauseEnabled=true", "frontend.rps=100000", "frontend.namespaceRPS=100000",
            "frontend.namespaceRPS.visibility=1000")  # fmt: skip
QUICK_POLLS = '--dynamic-config-value=matching.longPollExpirationInterval="2s"'  # a plan waits to see a poll


class Temporal:
    def __init__(self, address, process, namespaces):
        self.address, self.process, self._unused = address, process, namespaces

    def new_namespace(self):
        return self.address, self._unused.pop()


@contextlib.contextmanager
def temporal_server(namespaces=40, *more):
    names = [f"fleet{number}" for number in range(namespaces)]
    options = [*(f"--namespace={each}" for each in names), *(f"--dynamic-config-value={each}" for each in SETTINGS)]
    with dev_server(*options, *more) as (address, process):
        yield Temporal(address, process, names)
