"""What the pre-commit hook compares."""

import os
from pathlib import Path

from structure.common.errors import InputError
from structure.source.git import git, is_ref, resolve_ref


def hooks_builds() -> tuple[str, str] | None:
    """The baseline and the candidate. None if there is no earlier commit."""
    here = Path.cwd()
    if not is_ref(here, "HEAD"):
        return None
    head = resolve_ref(here, "HEAD")
    if start := os.environ.get("PRE_COMMIT_FROM_REF"):
        end = resolve_ref(here, os.environ.get("PRE_COMMIT_TO_REF") or head)
        return git(here, "merge-base", "--end-of-options", start, end).decode().strip(), "." if end == head else end
    # In CI, a file that differs from the commit is an earlier hook's doing.
    is_edited = "CI" not in os.environ and git(here, "status", "--porcelain", "--untracked-files=no")
    if "GIT_INDEX_FILE" in os.environ or is_edited:
        return head, "."
    if b"\nparent " not in git(here, "cat-file", "commit", head).partition(b"\n\n")[0]:
        return None
    if not is_ref(here, f"{head}^"):
        raise InputError("This clone lacks the commit before the last. Give actions/checkout `fetch-depth: 2`.")
    return f"{head}^", "."
