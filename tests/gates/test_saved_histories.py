"""Histories that Temporal's own tools saved, and the other files that lie beside them."""

import gzip
import json
import subprocess

import pytest

from tests.gates.test_drift_gate import gate


@pytest.fixture(scope="module")
def shop(shop_on):
    return shop_on("temporal")


@pytest.fixture(scope="module")
def text(shop):
    show = ["temporal", "workflow", "show", "--address", *shop.where[1:], "-w", "order-1", "-o", "json"]
    return subprocess.run(show, check=True, capture_output=True, text=True).stdout


def without_sdk_flags(history):
    for event in history["events"]:
        event.get("workflowTaskCompletedEventAttributes", {}).pop("sdkMetadata", None)
    history["events"][4]["activityTaskScheduledEventAttributes"]["activityId"] = "5"  # as an old SDK numbered them
    return history


def test_however_they_were_saved(shop, text, tmp_path):
    (folder := tmp_path / "histories").mkdir()
    (tmp_path / "elsewhere").mkdir()
    (folder / "linked").symlink_to(tmp_path / "elsewhere")
    for name in ("cli.json", "no-suffix", "history.txt", "linked/inside.json", ".hidden.json"):
        (folder / name).write_text(text)
    (folder / "powershell.json").write_text(text, "utf-16", newline="\r\n")
    (folder / "wrapped.json").write_text(json.dumps({"history": json.loads(text), "nextPageToken": None}), "utf-8-sig")
    (folder / "old-sdk.json").write_text(json.dumps(without_sdk_flags(json.loads(text))))
    (folder / "as-a-string.json").write_text(json.dumps(text))
    (folder / "README.md").write_text("[Histories](x)")
    result = gate(shop, folder)
    assert result.code == 0 and "8 clean" in result.out and "not read: .hidden.json, README.md" in result.out


def test_what_cannot_be_read_whole_is_refused(shop, text, tmp_path):
    for name, payload in (("ui", "MARKER"), ("half", {"metadata": {"encoding": "anNvbi9wbGFpbg=="}, "data": "lamp"})):
        decoded = json.loads(text)
        decoded["events"][4]["activityTaskScheduledEventAttributes"]["input"]["payloads"] = [payload]
        (tmp_path / f"{name}.json").write_text(json.dumps(decoded))
    (tmp_path / "page.json").write_text(json.dumps({"history": json.loads(text), "nextPageToken": "abcd"}))
    (tmp_path / "packed.json.gz").write_bytes(gzip.compress(text.encode()))
    result = gate(shop, tmp_path)
    for words in ("ui.json has decoded", "half.json has decoded", "page.json is only one page", "gz is compressed"):
        assert result.is_refusal(words)
