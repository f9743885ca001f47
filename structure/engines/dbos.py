"""DBOS. A command's key is the `function_name` of its row."""

from dataclasses import replace

from structure.engines.table import CommandForm, EarlyPatching, EngineTable, WorkerForm


def _row(name: str, *compares: tuple[int | None, str], duration: tuple[int, str] | None = None) -> CommandForm:
    return CommandForm(name, f"DBOS.{name}", compares=compares, duration=duration)


def _sync_and_async(forms: dict[str, CommandForm]) -> dict[str, CommandForm]:
    return forms | {f"{name}_async": replace(form, is_awaited=True) for name, form in forms.items()}


_STARTERS = ("scheduled", "kafka_consumer")
_INLINE_STEP = CommandForm("step", named_by=(1, "func"), inline=(0, "dbos_step_options"), payload_only=True)
_CHILD = CommandForm("child", named_by=(0, "func"), payload_only=True)

DBOS = EngineTable(
    name="dbos",
    title="DBOS",
    package="dbos",
    api=("dbos.DBOS.", "dbos._dbos.DBOS."),
    decorators={
        "dbos.*.workflow": "workflow",
        "dbos.*.step": "step",
        "dbos.*.transaction": "step",
        **{f"dbos.*.{name}": "neutral" for name in ("dbos_class", "durable_object", *_STARTERS)},
    },
    workflow_marks=(".workflow",),
    workflow_patterns=(r"@[\w.()]*\.workflow\b", r"\.workflow\(", *(rf"{d}(?i:bos)\w*\.workflow\b" for d in "dD")),
    step_kind="step",
    commands=_sync_and_async(
        {
            "run_step": _INLINE_STEP,
            "reserve_step": CommandForm("step"),
            "start_workflow": _CHILD,
            "enqueue_workflow": CommandForm("child", named_by=(1, "func"), payload_only=True),
            "enqueue_workflow_with_options": CommandForm("child"),
            "recv": CommandForm(
                "recv", "DBOS.recv", topic=(0, "topic"), compares=((0, "topic"),), duration=(1, "timeout_seconds")
            ),
            "patch": CommandForm("patch", named_by=(0, "patch_name"), prefix="DBOS.patch-"),
            "deprecate_patch": CommandForm("patch", named_by=(0, "patch_name"), prefix="DBOS.patch-", deprecates=True),
            "sleep": _row("sleep", duration=(0, "seconds")),
            "send": _row("send"),
            "send_bulk": _row("send_bulk"),
            "set_event": _row("setEvent"),
            "get_event": _row("getEvent", duration=(2, "timeout_seconds")),
            "write_stream": _row("writeStream"),
            "close_stream": _row("closeStream"),
            "read_stream": CommandForm("readStream", compares=((1, "key"),)),  # a row for each value
            "get_result": _row("getResult"),
            "wait_first": _row("waitFirst", (0, "handles")),
            "asyncio_wait": replace(_row("asyncio_wait", (0, "fs"), (None, "return_when")), is_awaited=True),
            "get_workflow_status": _row("getStatus"),
            "retrieve_workflow": _row("getStatus"),
        }
    ),
    methods=_sync_and_async(
        {
            "enqueue": _CHILD,
            "debounce": CommandForm("management"),
            "run_tx_step": _INLINE_STEP,
            "get_result": _row("getResult"),
            "get_status": _row("getStatus"),
        }
    ),
    silent=frozenset(
        {
            "debug",
            "info",
            "warning",
            "error",
            "exception",
            "critical",
            "set_attribute",
            "add_event",
            "required_roles",
            "default_required_roles",
            "set_authentication",
            "DBOS",
        }
    ),
    other_call=CommandForm("management"),
    direct_child=(_row("getResult"),),
    hand_back=("dbos.DBOS.recv", "dbos.DBOS.get_", "dbos.DBOS.run_"),
    message_kinds=("recv", "getEvent", "readStream"),
    senders=_sync_and_async({"send": CommandForm("send", named_by=(1, "message"), topic=(2, "topic"))}),
    validating_options=("validate_args", "serialization_type"),
    steps_are_calls=True,
    records_qualnames=True,
    starters=_STARTERS,
    starts_by_keyword=True,
    without_results=("child", "patch", "sleep", "send", "send_bulk", "set_event", "write_stream", "close_stream"),
    objects_travel=True,
    worker_forms={
        "dbos.DBOS.launch": WorkerForm("worker"),
        "dbos.DBOS.listen_queues": WorkerForm("worker", (0, "queues")),
        "dbos.Queue": WorkerForm("declared", (0, "name")),
        "dbos.DBOS.register_queue": WorkerForm("stored", (0, "name")),
        "dbos.DBOS.register_queue_async": WorkerForm("stored", (0, "name")),
    },
    worker_patterns=(r"\.launch\(", r"listen_queues\(", r"Queue\(", "register_queue", r"DBOS\("),
    setting_takers={"dbos.DBOS": "config"},
    replay_settings=("serializer", "enable_patching"),
    queue_option="queue_name",
    enqueuers=("enqueue",),
    own_queues=("_dbos",),
    replayed_options=("durable_retries",),
    patch_call="DBOS.patch",
    deprecation_gives=True,
    deprecation_call="DBOS.deprecate_patch",
    awaited_suffix="_async",
    patch_patterns=tuple(rf"{d}(?i:bos)\w*\.(deprecate_)?patch" for d in "dD"),
    patches_by_position=True,
    early_patching=EarlyPatching("2.", "enable_patching", ("recv", "getEvent")),
    upgrade_setting="auto_upgrade",
)
