"""What the pre-commit hook compares the working tree with."""

import os
from pathlib import Path

from structure.source.git import git, is_ref


def hooks_baseline() -> str | None:
    """None if there is no earlier commit."""
    here = Path.cwd()
    if not is_ref(here, "HEAD"):
        return None
    if start := os.environ.get("PRE_COMMIT_FROM_REF"):
        return git(here, "merge-base", "--end-of-options", start, "HEAD").decode().strip()
    # Outside a commit and with nothing edited, as with --all-files in CI, the last commit is the one to judge.
    if "GIT_INDEX_FILE" in os.environ or git(here, "status", "--porcelain", "--untracked-files=no"):
        return "HEAD"
    return "HEAD^" if b"\nparent " in git(here, "cat-file", "commit", "HEAD").partition(b"\n\n")[0] else None
