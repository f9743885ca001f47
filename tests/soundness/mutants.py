"""python -m tests.soundness.mutants --batches 10

Real functions serve as workflows' helpers. Runs are parked, the helpers are mutated, and the runs are really resumed.
"""

import contextlib
import io
import json
import shutil
import signal
import sys
import tempfile
from collections import Counter
from difflib import unified_diff
from pathlib import Path
from random import Random

import click

from tests.soundness.real_functions import FUNCTIONS, mutant_of, source_of
from tests.support.project import BY_MANIFESTS, BY_SOURCE, Project, command, write

MOST_LINES = 20_000  # a mutant that runs more is taken never to end
FLOW = """from dbos import DBOS
from kit import a, b, stop
from {run}_helper import {name}

def helper(data):
    {kept}{use}
    a()
    return {given}

@DBOS.workflow(name={run!r})
def main():
    data = [5, 1, 9, 3]
    {before}
    stop()
    {after}
    if {guard}:
        b()
    return repr((found, data))
"""
CALL = "found = helper(data)"
PLACES = {
    "ahead": {"before": "a()", "after": CALL},
    "passed": {"before": CALL, "after": "pass"},
    "dropped": {"before": CALL, "after": "pass", "kept": "", "given": "None"},
}
RESUME = """
while DBOS.list_workflows(status=["PENDING", "ENQUEUED"], limit=1):
    time.sleep(0.1)
steps = lambda run: [each["function_name"] for each in DBOS.list_workflow_steps(run.workflow_id)]
ends = {each.workflow_id: [steps(each), type(each.error).__name__, repr(each.output)] for each in DBOS.list_workflows()}
print("\\n" + json.dumps(ends))
"""


def lines_run(source, use):
    """None if it does not end."""
    lines = []

    def note(frame, event, _):
        if frame.f_code.co_filename == "helper":
            lines.append(frame.f_lineno)
            if len(lines) > MOST_LINES:
                raise TimeoutError
            return note

    def give_up(*_):
        raise TimeoutError

    names, usual = {"data": [5, 1, 9, 3], "__name__": "helper"}, signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, 1)
    try:
        exec(compile(source, "helper", "exec"), names)
        sys.settrace(note)
        with contextlib.redirect_stdout(io.StringIO()):
            eval(use, names)
    except (TimeoutError, MemoryError):
        return None
    except Exception:
        pass  # a mutant may raise, and that is a difference like any other
    finally:
        sys.settrace(None)
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)
    return set(lines)


def _builds(random, size):
    old, new = {}, {}
    for number, (module, name, use) in enumerate(random.sample(FUNCTIONS * (1 + size // len(FUNCTIONS)), size)):
        place, source = random.choice(list(PLACES)), source_of(module, name)
        run, lines = f"m{number}_{name.strip('_')}_{place}", lines_run(source, use)
        parts = {"kept": "found = ", "given": "found", "guard": "sum(repr((found, data)).encode()) % 2"} | PLACES[place]
        old |= {f"{run}.py": FLOW.format(run=run, name=name, use=use, **parts), f"{run}_helper.py": source}
        while lines_run(mutant := mutant_of(source, lines, random), use) is None:
            continue
        new[f"{run}_helper.py"] = mutant
    runs = [each.removesuffix("_helper.py") for each in new]
    return runs, old | {"app.py": f"import {', '.join(runs)}\n"}, new


def resumed(project, build):
    copy = project.root / f"{build}.sqlite"
    for each in project.root.glob("runs.sqlite*"):
        shutil.copy(each, each.with_name(each.name.replace("runs", build)))
    same = {"application_version": "v1", "executor_id": "v1", "system_database_url": f"sqlite:///{copy}"}
    return json.loads(project.drive(RESUME, build=build, parking=False, **same).splitlines()[-1])


def try_mutants(folder, seed, size):
    """The counts, and each wrong answer with its mutation."""
    runs, old, new = _builds(Random(seed), size)
    project = Project(folder, "dbos", old).on_dbos()
    project.drive(f"for run in {runs}: start(run, getattr(app, run).main)")
    write(project.new, new)
    project.emit_manifests()
    verdicts = {"manifests": project.check(*BY_MANIFESTS).verdicts, "source": project.check(*BY_SOURCE).verdicts}
    diff = command(folder, "structure", "diff", "v1.json", "v2.json", "--format=json").json["workflows"]
    compatible = {each["name"] for each in diff if each["compatibility"] == "compatible"}
    before, after = (resumed(project, each) for each in ("v1", "v2"))
    counts, faults = Counter(), []
    for run in runs:
        assert before[run][1] == "NoneType", run
        differs = before[run] != after[run]
        wrong = [f"migrate from {mode}" for mode, each in verdicts.items() if differs and each[run] == "migrate"]
        is_ill_typed = after[run][1] in ("TypeError", "AttributeError")  # which `compatible` assumes that no code is
        wrong += ["compatible"] * (run in compatible and not is_ill_typed and before[run][:2] != after[run][:2])
        counts["called compatible, and ill-typed"] += run in compatible and is_ill_typed
        edit = unified_diff(*(each[f"{run}_helper.py"].splitlines() for each in (old, new)), lineterm="")
        faults += ["\n".join([f"seed {seed}, {run}: wrong {' and '.join(wrong)}", *edit])] * bool(wrong)
        counts.update({"mutants": 1, "differ": differs, "called compatible": run in compatible})
        counts.update(f"alike, migrate from {mode}" for mode, each in verdicts.items() if each[run] == "migrate")
    return counts, faults


@click.command()
@click.option("--batches", default=1, help="Each has 93 mutants.")
@click.option("--seed", default=1, help="Of the first batch.")
def main(batches, seed):
    counts, faults = Counter(), []
    for each in range(seed, seed + batches):
        with tempfile.TemporaryDirectory() as folder:
            more, found = try_mutants(Path(folder), each, 3 * len(FUNCTIONS))
        counts, faults = counts + more, faults + found
    lines = [*faults, *(f"{name}: {count:,}" for name, count in sorted(counts.items())), f"faults: {len(faults)}"]
    click.echo("\n".join(lines))
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
