"""How the text of --worker is read."""

import pytest

from structure.common.errors import InputError
from upgrade_check.builds.commands import command_of

READ = {
    "python worker.py --queue 'a b'": ("script", "worker.py", ("--queue", "a b")),
    "python3.12 -u -X dev -m shop.worker a": ("module", "shop.worker", ("a",)),
    "python -um shop.worker": ("module", "shop.worker", ()),
    "uv run --no-sync uvicorn shop.main:app": ("program", "uvicorn", ("shop.main:app",)),
    "QUEUE=a exec poetry run ./worker.py": ("script", "./worker.py", ()),
    "python -c 'import shop; shop.run()'": ("code", "import shop; shop.run()", ()),
}


@pytest.mark.parametrize(("text", "expected"), READ.items())
def test_what_it_runs(text, expected):
    command = command_of(text)
    assert (command.kind, command.target, command.arguments) == expected


def test_it_keeps_pythons_flags_and_the_variables():
    command = command_of("A=1 B='x y' .venv/bin/python -O -W error worker.py")
    assert command.environment == (("A", "1"), ("B", "x y"))
    assert (command.python, command.python_flags) == (".venv/bin/python", ("-O", "-W", "error"))


@pytest.mark.parametrize(
    "text",
    ["", "python", "python -m", "python 'MARKER", "migrate MARKER && python a.py", "bash start.sh", "python -i a"],
)
def test_what_is_refused(text):
    with pytest.raises(InputError) as refusal:
        command_of(text)
    assert "--worker" in str(refusal.value) and "MARKER" not in str(refusal.value)
