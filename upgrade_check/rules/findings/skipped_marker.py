"""A history holds a patch's marker, and the candidate goes past it without asking."""

from dataclasses import replace

from upgrade_check.rules.case import Case, RawFinding
from upgrade_check.rules.computed_names import COMPUTED
from upgrade_check.rules.patches.ids import id_of, may_be_data, patch_keys


def skipped_marker(raw: RawFinding, key: str, case: Case) -> RawFinding:
    """The departure, said of the patch and with its cure."""
    comparison, before = case.comparison, case.baseline
    old, new = (patch_keys([comparison.old]), patch_keys([comparison.new])) if comparison else (set(), set())
    computed = case.observation.computed_names | (before.computed_names if before else set())
    engine = comparison.new.engine if comparison else None
    name = COMPUTED if may_be_data(key, old | new, computed) else id_of(key, engine)
    restore = f'call deprecate_patch("{name}") where the patch stood, and keep the code of its new branch'
    if key in new:
        why, cure = "calls at another point, if at all", "keep the call where it stood, after the same commands"
    elif comparison:
        why, cure = "no longer calls", restore
    else:
        why, cure = "does not call at that point", f"if the call was deleted, {restore}"
    return replace(raw, summary=f"the history has the marker of patch {name}, which the code {why}", particulars=cure)
