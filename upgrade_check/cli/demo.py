"""Parks real runs of a small application, changes it, and checks it with the ordinary command."""

import shlex
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from structure.common.console import write
from structure.common.errors import InputError
from upgrade_check.engines import ENGINES

PARKING_SECONDS = 60
MODULES = {"upgrade-check": "upgrade_check", "harvest-verify": "structure"}


def _changed(source: str) -> str:
    """Stock is held for longer, and a return's first two commands change places."""
    lines = source.replace("item, 30", "item, 45").splitlines(keepends=True)
    label = max(index for index, line in enumerate(lines) if "print_label" in line)
    lines[label : label + 2] = lines[label + 1], lines[label]
    return "".join(lines)


def _show(folder: Path, name: str, *arguments: str) -> None:
    write(f"\n$ {shlex.join([name, *arguments])}\n")
    if subprocess.run([sys.executable, "-m", MODULES[name], *arguments], cwd=folder).returncode != 1:
        raise InputError(f"{name} did not end as the demo expects. See its output above.")


def demo(engine: str, address: str | None) -> None:
    if not find_spec(ENGINES[engine].package):
        raise InputError(f"The demo needs the {engine} extra. Install upgrade-check[{engine}].")
    shipped = files(f"upgrade_check.engines.{engine}.demo")
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        source = shipped.joinpath("shop.py").read_text("utf-8")
        for build, text in (("v1", source), ("v2", _changed(source))):
            (scratch / build).mkdir()
            (scratch / build / "shop.py").write_text(text, "utf-8")
        where, flags = ENGINES[engine].demo_store(address, cleanup)
        write(f"Parking three runs of a small shop (v1) on {engine}.\n")
        try:
            subprocess.run(
                [sys.executable, "-c", shipped.joinpath("park.py").read_text("utf-8"), *where],
                cwd=scratch / "v1",
                check=True,
                capture_output=True,
                timeout=PARKING_SECONDS,
            )
        except subprocess.SubprocessError:
            raise InputError(
                "The demo could not park its runs. Check that the engine is installed, and that the server is up."
            ) from None
        write(
            "In v2, an order holds stock for 45 minutes instead of 30, "
            "and a return emails before it prints the label.\n"
        )
        _show(scratch / "v2", "harvest-verify", "diff", "../v1", ".")
        _show(scratch / "v2", "upgrade-check", "--app", "shop", *flags, "--baseline-source", "../v1")
