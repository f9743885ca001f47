"""Wall time and memory of a command, with all that it starts."""

import contextlib
import json
import subprocess
import sys
from dataclasses import dataclass
from time import perf_counter

import psutil


@dataclass(order=True)
class Timing:
    seconds: float
    peak_bytes: int

    def __str__(self):
        return f"{self.seconds:7.2f} s {self.peak_bytes / 1e6:6.0f} MB"


def _resident(process):
    with contextlib.suppress(psutil.Error):
        return sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    return 0


def timed(folder, *arguments, code=0):
    started, peak = perf_counter(), 0
    process = psutil.Popen([sys.executable, *map(str, arguments)], cwd=folder, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, _resident(process))
        with contextlib.suppress(psutil.TimeoutExpired):
            process.wait(0.25)
    assert process.returncode == code, arguments
    return Timing(perf_counter() - started, peak)


def median(measure, rounds=3):
    return sorted(measure() for _ in range(rounds))[rounds // 2]


def check(project, *flags, verdict, runs):
    """A time counts only if every run got the verdict that it should."""
    report = project.root / "report.json"
    arguments = ["-m", "upgrade_check", *flags, "--app=app", "--format=json", "--output", report]
    timing = timed(project.new, *arguments, code=int(verdict != "migrate"))
    assert json.loads(report.read_text())[verdict] == runs
    return timing
