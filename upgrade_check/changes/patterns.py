"""The patterns of standing rules. `*` stays within a name, `**` crosses folders, and a folder covers its files."""

from fnmatch import fnmatchcase
from pathlib import PurePosixPath


def flaw_in(pattern: str) -> str | None:
    if not (pattern.strip() and PurePosixPath(pattern).parts):
        return "the pattern is empty. Write one such as 'prompts/**'"
    if pattern.startswith(("/", "~")) or "\\" in pattern:
        return "write the pattern with forward slashes, from the folder that the check runs in, as in 'prompts/**'"
    return None


def matches(pattern: str, path: str) -> bool:
    names, places = path.split("/"), {0}  # how many of the names the pattern so far can have used up
    for part in PurePosixPath(pattern).parts:
        if part == "**" and places:
            places = set(range(min(places), len(names) + 1))
        else:
            places = {each + 1 for each in places if each < len(names) and fnmatchcase(names[each], part)}
    names_a_folder = not any(sign in PurePosixPath(pattern).name for sign in "*?[")
    return len(names) in places or (names_a_folder and bool(places))
