"""DBOS's configuration and queues, as far as they can bear on a run. An option that is not listed here counts."""

import math
import os
from typing import Any

from upgrade_check.engines.dbos import private_api
from upgrade_check.model.app import DeclaredQueue
from upgrade_check.replay.options import with_its_methods
from upgrade_check.replay.session import Session

# These say what is logged, how often and over how many connections DBOS polls, and what the plan deals with.
HARMLESS = {
    *("log_level", "otlp_log_level", "console_log_level", "enable_otlp", "otel_attribute_format", "otlp_attributes"),
    *("otlp_traces_endpoints", "otlp_logs_endpoints", "admin_port", "run_admin_server", "run_migrations"),
    *("sys_db_pool_size", "sys_db_polling_concurrency", "sys_db_idle_transaction_timeout_sec", "db_engine_kwargs"),
    *("use_listen_notify", "notification_listener_polling_interval_sec", "notification_coalesce_sec"),
    *("scheduler_polling_interval_sec", "kafka_queue_polling_interval_sec", "observability_query_timeout_sec"),
    *("conductor_url", "conductor_executor_metadata", "conductor_metadata_only_mode", "transact_enterprise_key"),
    *("application_version", "auto_upgrade", "auto_upgrade_interval_sec", "auto_upgrade_grace_sec"),
    "enable_patching",  # judged by the patches that need it
}
DEFAULTS = {"dbos_system_schema": "dbos", "executor_id": "local"}
CONCURRENCIES = ("concurrency", "worker_concurrency", "partition_concurrency", "partition_worker_concurrency")
PARTITIONING = ("partition_queue", "partition_concurrency", "partition_worker_concurrency", "partition_limiter")
RATES = ("limiter", "partition_limiter")
HARMLESS_ON_A_QUEUE = {
    *("name", "application_name", "client_system_database", "database_backed_queue", "polling_interval_sec"),
    *("priority_enabled", "partition_queue", *CONCURRENCIES, *RATES),
}


def executor_id() -> str | None:
    """Whose pending runs it recovers at launch. None where Conductor hands them out."""
    config = private_api.configured
    return None if config.get("conductor_key") else config.get("executor_id") or os.environ.get("DBOS__VMID") or "local"


def lacks_the_flag_to_patch() -> bool:
    return private_api.needs_a_flag_to_patch() and private_api.configured.get("enable_patching") is not True


def _database(url: Any) -> object:
    """Less the credentials, which say nothing of which database it is."""
    return str(url).rpartition("@")[2].partition("?")[0] if url else None


def compared(session: Session) -> dict[str, Any]:
    found = {name: each for name, each in private_api.configured.items() if name not in HARMLESS}
    found |= {name: _database(each) for name, each in found.items() if name.endswith("database_url")}
    found |= {
        "system_database_engine": _database(getattr(found.get("system_database_engine"), "url", None)),
        "conductor_key": bool(found.get("conductor_key")),
        "executor_id": executor_id(),
        "serializer": found.get("serializer") and with_its_methods(found["serializer"]),
        "return after start-up": session.has_returned,
    }
    return {name: each for name, each in found.items() if name not in DEFAULTS or each != DEFAULTS[name]}


def declared_queues(session: Session) -> dict[str, DeclaredQueue]:
    def described(options: dict[str, Any]) -> DeclaredQueue:
        limits = [each for name in CONCURRENCIES if (each := options.get(name)) is not None]
        is_shut = any((options.get(name) or {}).get("limit") == 0 for name in RATES)
        return DeclaredQueue(
            bool(options.get("database_backed_queue")),
            any(options.get(name) not in (None, False) for name in PARTITIONING),
            0 if is_shut else min(limits, default=math.inf),
            {
                name: session.fingerprint(repr(each))
                for name, each in options.items()
                if each and name not in HARMLESS_ON_A_QUEUE
            },
        )

    return {name: described(options) for name, options in private_api.declared_queues().items()}
