"""What can go another way at each replay: calls that belong in a step, and orders that no history fixes."""

from functools import cache

from structure.digests.command_order import CommandOrder
from structure.digests.definitions import Definitions
from structure.digests.normal_form import NormalForm
from structure.lowering.logs import is_a_log_call
from structure.manifest import Hazard
from structure.names.inference import Inference
from structure.names.scopes import Function, Local
from structure.syntax.node_types import Node
from structure.syntax.nodes import children, walk

SOURCES = {
    "clock": (
        "time.time",
        "time.monotonic",
        "time.perf_counter",
        "time.sleep",
        "time.localtime",
        "time.gmtime",
        "datetime.datetime.now",
        "datetime.datetime.utcnow",
        "datetime.datetime.today",
        "datetime.date.today",
    ),
    "randomness": ("random.", "secrets.", "uuid.uuid1", "uuid.uuid4", "uuid.uuid7", "os.urandom", "numpy.random."),
    "environment": (
        "os.environ",
        "os.getenv",
        "os.getpid",
        "os.getcwd",
        "socket.gethostname",
        "platform.node",
        "sys.argv",
    ),
    "io": (
        "builtins.open",
        "builtins.input",
        "subprocess.",
        "os.system",
        "os.listdir",
        "os.remove",
        "os.makedirs",
        "os.path.exists",
        "shutil.",
        "socket.socket",
        "socket.create_connection",
        "urllib.request.",
        "http.client.",
        "smtplib.",
        "sqlite3.connect",
        "requests.",
        "httpx.",
        "aiohttp.",
        "boto3.",
        "psycopg.",
        "psycopg2.",
        "redis.",
    ),
    "threads": (
        "threading.Thread",
        "threading.Timer",
        "concurrent.futures.ThreadPoolExecutor",
        "concurrent.futures.ProcessPoolExecutor",
        "multiprocessing.",
        "asyncio.to_thread",
    ),
}
FILE_METHODS = {"read_text", "read_bytes", "write_text", "write_bytes"}


class Hazards:
    def __init__(self, definitions: Definitions) -> None:
        self._definitions, self._order = definitions, CommandOrder(definitions)
        self.of = cache(self._find)

    def _find(self, function: Function) -> list[Hazard]:
        calls = _calls_in(function, self._definitions.body(function), self._definitions.registry.types)
        return [*calls, *self._order.hazards_in(function)]


def _calls_in(function: Function, normal: NormalForm, types: Inference) -> list[Hazard]:
    found = [
        (kind, name, node, line)
        for name, sites in normal.externals.items()
        for kind, prefixes in SOURCES.items()
        if name.startswith(prefixes)
        for scope, node, line in sites
        if scope is function and (node["kind"] == "Call" or kind == "environment") and not _is_harmless(name, node)
    ]
    if normal.attributes & FILE_METHODS:
        on_files = (call for call in function.calls if call["func"].get("attr") in FILE_METHODS)
        found += [("io", call["func"]["attr"], call, call["line"]) for call in on_files]
    logged = _only_logged(function, types) if found else set()
    return [
        Hazard(kind=kind, what=name.removeprefix("builtins."), file=function.file, line=line)
        for kind, name, node, line in found
        if id(node) not in logged or kind in ("io", "threads")
    ]


def _is_harmless(name: str, call: Node) -> bool:
    return (name == "random.Random" and "args" in call) or name.endswith(("Error", "Exception"))


def _only_logged(function: Function, types: Inference) -> set[int]:
    """The nodes of log statements, and of assignments to locals that only those read."""
    logging = {
        id(node): node
        for node in function.nodes
        if node["kind"] == "Expr" and is_a_log_call(types, node["value"], function)
    }
    assignments = [
        node for node in function.nodes if node["kind"] == "Assign" and all("id" in each for each in node["targets"])
    ]
    size = None
    while size != (size := len(logging)):
        read, pending = set(), list(function.statements)
        while pending:
            node = pending.pop()
            if id(node) not in logging:
                read.add(node["id"] if node["kind"] == "Name" else None)
                pending += children(node)
        logging |= {
            id(node): node
            for node in assignments
            if all(
                each["id"] not in read and types.names.meaning(each, function) == Local(function, each["id"])
                for each in node["targets"]
            )
        }
    return {id(each) for node in logging.values() for each in walk(node)}
