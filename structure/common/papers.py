"""The files that are known not to be an application's data."""

import re

_PAPERS = re.compile(
    r"(\.\./)*(\.\w.*/|docs?/|tests?/|LICEN[CS]E|Makefile|\.git|[^/]*\.(md|rst)$)"
    r"|(.*/)?(README[^/]*|Dockerfile[^/]*|[^/]*\.lock|[^/]*requirements[^/]*\.txt|pyproject\.toml|setup\.cfg)$"
    r"|.*\.(tsx?|jsx?|vue|s?css|mdx|png|jpe?g|gif|svg|ico|woff2?)$"
)


def is_paper(path: str) -> bool:
    """Documents, tests, the project's own settings, and a front end's files. One that code names still counts."""
    return bool(_PAPERS.match(path))


def may_be_data(path: str) -> bool:
    return not path.endswith(".py") and not is_paper(path)
