"""Wall time, CPU time and memory of a command, with all that it starts."""

import contextlib
import json
import resource
import subprocess
import sys
from dataclasses import dataclass
from time import perf_counter

import psutil

from tests.benchmark.tables import PARTS, PEERS
from tests.support.project import BY_MANIFESTS


@dataclass(order=True)
class Timing:
    seconds: float
    cpu_seconds: float = 0  # of its own processes, and not of a server's
    peak_bytes: int = 0
    own_peak_bytes: int = 0  # without its workers

    def __str__(self):
        cpu = f" ({self.cpu_seconds:.1f} CPU)" if self.cpu_seconds else ""
        return f"{self.seconds:.{1 if self.seconds > 3 else 2}f} s{cpu}"

    def __truediv__(self, other):
        return f"{self.seconds / other.seconds:.1f} ({self.cpu_seconds / other.cpu_seconds:.1f})"

    @property
    def memory(self):
        return f"{self.peak_bytes / 1e6:.0f} MB"

    @property
    def own_memory(self):
        return f"{self.own_peak_bytes / 1e6:.0f} MB"


def resident(process):
    with contextlib.suppress(psutil.Error):
        return sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    return 0


@contextlib.contextmanager
def stopwatch():
    """For the processes that start and end inside it."""

    def cpu_seconds():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    timing, started, used = Timing(0), perf_counter(), cpu_seconds()
    yield timing
    timing.seconds, timing.cpu_seconds = perf_counter() - started, cpu_seconds() - used


def timed(folder, *arguments, code=(0,)):
    with stopwatch() as timing:
        process = psutil.Popen([sys.executable, *map(str, arguments)], cwd=folder, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            timing.peak_bytes = max(timing.peak_bytes, resident(process))
            timing.own_peak_bytes = max(timing.own_peak_bytes, process.memory_info().rss)
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(0.25)
    assert process.returncode in code, arguments
    return timing


def medians(rounds, *measures):
    """They take turns, because a shared machine's speed drifts."""
    timings = zip(*([measure() for measure in measures] for _ in range(rounds)), strict=True)
    return [sorted(each)[rounds // 2] for each in timings]


def beside_the_peer(what, rounds, *measures):
    """Given the peer, the check from manifests and the check with the proof."""
    peer, ours, proved = medians(rounds, *measures)
    return PEERS, what, peer, ours, peer / ours, proved, peer / proved


def check(project, *flags, verdict, runs=None):
    """A time counts only if every run got the verdict that it should."""
    path = project.root / "report.json"
    arguments = ["-m", "upgrade_check", *flags, "--app=app", "--format=json", "--output", path]
    timing = timed(project.new, *arguments, code=[int(verdict != "migrate")])
    report = json.loads(path.read_text())
    assert report[verdict] == len(report["runs"]) == (runs or len(report["runs"]))
    return timing


def partitioned(what, project, flags, runs, requests):
    """Each part alone on the machine, as on one of its own. `requests` reads the store's own counter."""
    for parts in (1, 2, 4):
        before, timings, seen = requests(), [], 0
        for part in range(1, parts + 1):
            timings.append(check(project, *flags, *BY_MANIFESTS, f"--partition={part}/{parts}", verdict="review"))
            seen += json.loads((project.root / "report.json").read_text())["review"]
        assert seen == runs
        yield (
            PARTS,
            what,
            parts,
            max(timings),
            Timing(sum(each.seconds for each in timings)),
            f"{requests() - before:,}",
        )
