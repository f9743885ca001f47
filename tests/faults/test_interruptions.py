"""Signals, a full disk and a closed pipe leave no process and no half-written file."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import pytest

from tests.support.held_replay import with_a_gate
from tests.support.project import checked, processes_in


def begin(folder, *arguments, module="upgrade_check", **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen([sys.executable, "-B", "-m", module, *arguments], cwd=folder, **options)


def finish(process):
    out, err = process.communicate(timeout=60)
    return checked(process.returncode, out or "", err)


def files_in(folder):
    return {each: each.is_file() and each.read_bytes() for each in folder.rglob("*")}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_during_a_replay(dbos_shop, tmp_path, number):
    project = with_a_gate(tmp_path, "dbos")
    (report := tmp_path / "report.json").write_text("the last report")
    os.mkfifo(project.new / "gate")
    process = begin(project.new, "--app=app", *dbos_shop.where, "--output", report)
    with open(project.new / "gate", "w"):
        process.send_signal(number)
        result = finish(process)
        assert processes_in(tmp_path) == []
    assert number == signal.SIGKILL or result.is_refusal("Interrupted")
    assert report.read_text() == "the last report"


def test_an_interrupted_export_leaves_the_old_bundle_whole(shop_on, tmp_path):
    shop = shop_on("temporal")
    before = files_in(shutil.copytree(shop.bundle, tmp_path, dirs_exist_ok=True))
    process = begin(tmp_path, "history", "export-sample", *shop.where, "--output-dir=.", "--requests-per-second=2")
    while not list(tmp_path.glob(".exporting-*")):
        assert process.poll() is None
        time.sleep(0.05)
    process.terminate()
    assert finish(process).is_refusal("Interrupted") and files_in(tmp_path) == before


@pytest.mark.parametrize("what", ["report", "bundle", "manifest"])
def test_a_write_that_fails_leaves_the_old_file(shop_on, tmp_path, what):
    shop = shop_on("temporal")
    shutil.copytree(shop.bundle, tmp_path, dirs_exist_ok=True)
    (old := tmp_path / "old.txt").write_text("the last one")
    module, *arguments = {
        "report": ["upgrade_check", "report", shop.report, "--format=json", "--output", old],
        "bundle": ["upgrade_check", "history", "export-sample", *shop.where, "--output-dir", tmp_path],
        "manifest": ["structure", "--emit-structure", old],
    }[what]
    before = files_in(tmp_path)
    process = begin(
        shop.new, *arguments, module=module, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600))
    )
    assert finish(process).is_refusal("Cannot write") and files_in(tmp_path) == before


def test_a_full_disk_or_a_closed_pipe_is_not_a_verdict(dbos_shop):
    reader, writer = os.pipe()
    os.close(reader)
    with open("/dev/full", "w") as full, open(writer, "w") as closed:
        for sink in (full, closed):
            assert finish(begin(dbos_shop.new, "report", dbos_shop.report, stdout=sink)).is_refusal("Cannot write")
