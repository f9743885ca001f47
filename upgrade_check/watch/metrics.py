"""A watch's status as Prometheus metrics."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from upgrade_check.model.report import WORST_FIRST
from upgrade_check.watch.status import Status

PREFIX = "upgrade_check_"


class Metrics(Collector):
    def __init__(self, status: Status) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        status, report = self._status, self._status.report
        gauges = {
            "safe": ("1 if the check passes, on a result that is not stale.", not report.exit_code),
            "stale": ("1 if the last round failed, or the next is overdue.", bool(status.why_stale)),
            "last_result_timestamp_seconds": ("When the last round that gave a result began.", status.at),
            "decisions": ("The changes that are open.", report.decisions),
            "stranded_runs": ("The runs that no worker will take.", sum(bool(run.is_stranded) for run in report.runs)),
        }
        yield from (GaugeMetricFamily(PREFIX + name, text, value) for name, (text, value) in gauges.items())
        yield CounterMetricFamily(f"{PREFIX}failed_rounds", "The rounds that gave no result.", status.failed_rounds)
        counts = Counter((run.workflow_name, run.holder or "", run.verdict) for run in report.runs)
        runs = GaugeMetricFamily(f"{PREFIX}runs", "The open runs.", labels=["workflow", "build", "verdict"])
        for workflow, build in sorted({each[:2] for each in counts}):
            for verdict in WORST_FIRST:
                runs.add_metric([workflow, build, verdict], counts[workflow, build, verdict])
        yield runs
