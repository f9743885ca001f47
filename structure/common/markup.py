"""Users' text in Markdown and in GitHub Actions' annotations, where it stays text."""

import os
import re
from pathlib import Path

from structure.common.console import inert

MAX_BYTES = 60_000  # of a comment. GitHub allows 65,536 characters.
MAX_TEXT = 500
_PLAIN = re.compile(
    r"\(?(?:[A-Za-z][a-z]*(?:['-][a-z]+)*|\d[\d,]*|BREAKING|INCOMPLETE|DBOS|JSON|HTML)\)?[,.;:]?|[,.;:]+"
)


def fence(text: str, least: int) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall("`+", text)), default=0))


def code(text: str) -> str:
    """Nothing in a code span is markup, a link or a mention."""
    text = inert(text)[:MAX_TEXT]
    padding = " " * (not text.strip() or "`" in (text[0], text[-1]) or text != text.strip())
    return f"{fence(text, 1)}{padding}{text}{padding}{fence(text, 1)}"


def prose(text: str) -> str:
    """Plain words and numbers stay as they are. All else is taken for code, so none of it can become markup."""

    def word(found: re.Match[str]) -> str:
        if found[1] or _PLAIN.fullmatch(found[0]):
            return code(found[1]) if found[1] else found[0]
        core = found[0].rstrip(",.;:") or found[0]
        opens = core[0] == "(" and (core[-1] == ")" or ")" not in core) and len(core) > 2
        closes = core[-1] == ")" and core[opens:].count(")") > core[opens:].count("(") and len(core) > 2
        end = len(core) - closes
        return "(" * opens + code(core[opens:end]) + found[0][end:]

    return re.sub(r"(?<!\S)`([^`]+)`(?=[,.;:]?(?:\s|$))|\S+", word, inert(text)[: 4 * MAX_TEXT])


def log_line(text: str) -> str:
    return inert(text).replace("%", "%25").replace("##[", "# #[")  # the runner's older commands need no line start


def _property(text: str) -> str:
    return log_line(text).replace(":", "%3A").replace(",", "%2C")


def _in_repository(file: str) -> str:
    path, workspace = Path(file).resolve(), Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    return path.relative_to(workspace).as_posix() if path.is_relative_to(workspace) else file


def annotation(level: str, title: str, *lines: str, file: str | None = None, line: int | None = None) -> str:
    place = f"file={_property(_in_repository(file))},line={line or 1}," if file else ""
    return f"::{level} {place}title={_property(title)}::" + "%0A".join(log_line(each) for each in lines if each)


def add_to_job_summary(markdown: str) -> None:
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(summary, "a", encoding="utf-8") as file:
            file.write(markdown)
