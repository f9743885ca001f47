"""Finds the baseline of each build from its id, by a pattern such as `release-{build}`."""

import re
from pathlib import Path

from structure.common.errors import InputError
from structure.source.git import is_ref
from upgrade_check.model.run import BuildsInUse
from upgrade_check.options import BuildOptions, Options

BUILD = "{build}"
# An id is data. This leaves out all that git would take for an option, a path, a range or a way to another commit.
PLAIN_ID = re.compile(r"(?!.*\.\.|[A-Z_]*HEAD$)\w[\w.+-]*(/\w[\w.+-]*)*", re.ASCII)


def pattern_in(options: BuildOptions) -> str | None:
    if not any(BUILD in each for each in options.baseline_ref):
        return None
    if options.baseline_ref[1:] or options.baseline_source or options.baseline_structure or options.baseline_python[1:]:
        raise InputError(f"A --baseline-ref with {BUILD} stands for every baseline. Give it alone.")
    return options.baseline_ref[0]


def _ref_of(pattern: str, build: str) -> str | None:
    ref = pattern.replace(BUILD, build)
    return ref if PLAIN_ID.fullmatch(build) and is_ref(Path.cwd(), ref) else None


def with_each_build(options: Options, in_use: BuildsInUse) -> Options:
    """The options as if each build had been named. Runs that are on no build are judged against the first."""
    pattern, first = options.baseline_ref[0], [*options.baseline_build, *in_use.following][:1]
    refs = {each: _ref_of(pattern, each) for each in (*options.baseline_build, *in_use.all)}
    if in_use.has_unassigned and not (first and refs[first[0]]):
        raise InputError(
            f"Some runs are on no build, and --baseline-ref finds no commit for a build that would take them. "
            f"Name that build with --baseline-build, or give a ref with no {BUILD}."
        )
    found = {build: ref for build, ref in refs.items() if ref}
    named = {"baseline_ref": list(found.values()), "baseline_build": list(found)}
    return options.model_copy(update=named | ({} if found else {"baseline_python": []}))
