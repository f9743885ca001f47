"""What lock and requirements files say: each package's identity, and which others it requires."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from posixpath import basename, dirname, join, normpath
from typing import Any

from structure.common.errors import InputError
from structure.common.files import parse_json, parse_toml
from structure.common.hashing import digest
from structure.engines import ENGINE_PACKAGES
from structure.manifest import Lock

_WITH_PINS = r"setup\.(?:cfg|py)|Pipfile|environment\.ya?ml|(?:[\w.-]*\.)?(?:Docker|Container)file(?:\.[\w.-]+)?"
LOCK_FILE = re.compile(
    rf"(?:^|/)((?:uv|poetry|pdm|Pipfile)\.lock|(?:pylock(?:\.[\w-]+)?|pyproject)\.toml|{_WITH_PINS}"
    r"|(?:requirements/[\w.-]+|[\w.-]*(?:requirements|reqs|constraints)[\w.-]*)\.(?:txt|lock|in))$"
)
FOR_DEVELOPMENT = re.compile(r"(?<![a-z])(dev|devel|development|tests?|testing|docs?|lint|linting)(?![a-z])")
_DOWNLOAD = re.compile(rb'(?m)^ +\{ ?(?:url|file) = ".*\},$')  # most of a lock file, and slow to parse
_INCLUDE = re.compile(r"(?:-[rc]|--requirement|--constraint)[ =]*(\S+)")
_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*)\s*(?:\[.*?\])?\s*(@\s*\S+|(?:[=<>!~][^;]*)?)\s*(?:;.*)?")
_EGG = re.compile(r"(?:-e\s*|--editable[ =])?(\S+)[#&]egg=([\w.-]+).*")
_OPTION = re.compile(
    r"--(?:index-url|extra-index-url|find-links|trusted-host|no-|only-|pre|require-hashes)|-[if] |(?:-e *)?\."
)
_PIN = re.compile(r"""(?<![\w.-])([A-Za-z][\w.-]*)(?:\[.*?\])? *(?:= *["'](?===))?==? ?(\d[\w.*+!]*)""")
_COMMIT = re.compile(r"[@#]([0-9a-f]{7,40})\b")
Package = tuple[str, str, list[str]]


@cache
def normal_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def name_in(requirement: str) -> str:
    return normal_name(re.split(r"[^\w.-]", requirement, maxsplit=1)[0])


def _origin(text: object) -> str:
    """A commit, or else a digest, since a URL can hold a password."""
    commits = _COMMIT.findall(f"@{text}")
    return commits[-1][:12] if commits else digest(text)[:12] if text else ""


def _from_toml(entry: dict[str, Any]) -> Package:
    source = {**entry, **entry.get("source", {}), **entry.get("vcs", {}), **entry.get("archive", {})}
    is_direct = source.get("type", "url") in ("url", "file")  # Poetry gives an index's URL in the same place
    pins = [source.get(key) for key in ("resolved_reference", "commit-id", "revision", "git", "hashes")]
    origin = next(filter(None, [*pins, is_direct and source.get("url")]), None)
    needs = [each["name"] if isinstance(each, dict) else each for each in entry.get("dependencies", [])]
    needs += [each["name"] for extra in entry.get("optional-dependencies", {}).values() for each in extra]
    return entry["name"], f"{entry.get('version', '')} {_origin(origin)}".strip(), needs


def _from_pipfile(lock: dict[str, Any]) -> Iterator[Package]:
    for name, entry in lock["default"].items():
        version, origin = entry.get("version", "").lstrip("="), _origin(entry.get("ref") or entry.get("file"))
        yield name, f"{version} {origin}".strip(), []


def _from_pyproject(tables: dict[str, Any]) -> Iterator[Package]:
    """Only a pin says which version runs."""
    project, tool = tables.get("project", {}), tables.get("tool", {})
    poetry, uv = tool.get("poetry", {}), tool.get("uv", {})
    groups = project.get("optional-dependencies", {}) | tables.get("dependency-groups", {})
    lists = [
        project.get("dependencies", ()),
        *(uv.get(f"{each}-dependencies", ()) for each in ("override", "constraint")),
    ]
    lists += [each for name, each in groups.items() if not FOR_DEVELOPMENT.search(name)]
    for found in (_REQUIREMENT.fullmatch(str(each)) for listed in lists for each in listed):
        if found and found[2].startswith(("==", "@")):
            yield _required(found)
    poetrys = [poetry, *(each for name, each in poetry.get("group", {}).items() if not FOR_DEVELOPMENT.search(name))]
    for name, wanted in (each for table in poetrys for each in table.get("dependencies", {}).items()):
        details = wanted if isinstance(wanted, dict) else {"version": wanted}
        if details.keys() & {"git", "url"}:
            yield name, _origin(details), []
        elif name != "python" and re.match(r"=*\d", str(details.get("version"))):
            yield name, details["version"].lstrip("="), []
    yield from ((name, _origin(each), []) for name, each in uv.get("sources", {}).items() if {"git", "url"} & {*each})


def _required(requirement: re.Match[str]) -> Package:
    wanted = requirement[2].replace(" ", "")
    return requirement[1], _origin(wanted) if wanted.startswith("@") else wanted.lstrip("="), []


def _from_requirements(path: str, read: Callable[[str], bytes], seen: set[str]) -> Iterator[Package]:
    content = read(path)
    text = content.decode("utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")  # as pip does
    for whole in re.sub(r"\\\r?\n", " ", text).splitlines():
        line = re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", whole).strip()
        if included := _INCLUDE.fullmatch(line):
            if (other := normpath(join(dirname(path), included[1]))) not in seen:
                yield from _from_requirements(other, read, seen | {other})
        elif egg := _EGG.fullmatch(line):
            yield egg[2], _origin(egg[1]), []
        elif found := _REQUIREMENT.fullmatch(line):
            yield _required(found)
        elif line and not _OPTION.match(line):
            raise ValueError("a requirement with no name")


def read_lock(path: str, read: Callable[[str], bytes], exempt: set[str]) -> Lock:
    """`read` raises KeyError for a file that the build lacks."""
    contents = {}

    def noting(file: str) -> bytes:
        contents[file] = read(file)
        return contents[file]

    try:
        if re.fullmatch(_WITH_PINS, basename(path)):
            pins = _PIN.findall(noting(path).decode(errors="replace"))
            packages: list[Package] = [(name, pin, []) for name, pin in pins]
        elif "requirements" in "/".join(path.split("/")[-2:]) or path.endswith((".txt", ".in")):
            packages = list(_from_requirements(path, noting, {path}))
        elif basename(path) == "pyproject.toml":
            packages = list(_from_pyproject(parse_toml(noting(path), path)))
        elif basename(path) == "Pipfile.lock":
            packages = list(_from_pipfile(parse_json(noting(path), path)))
        else:
            lock = parse_toml(_DOWNLOAD.sub(b"", noting(path)), path)
            packages = list(map(_from_toml, lock.get("package") or lock.get("packages") or []))
        identities, requires = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
        for name, identity, needs in packages:
            identities[normal_name(name)] |= {identity} - {""}
            requires[normal_name(name)].update(map(name_in, needs))
    except (InputError, ValueError, LookupError, TypeError, AttributeError):
        return Lock(hash=digest([each.replace(b"\r\n", b"\n") for each in contents.values()]))
    every = {name: ", ".join(sorted(each)) for name, each in sorted(identities.items()) if each}
    found = {name: each for name, each in every.items() if name not in exempt}
    return Lock(
        hash=digest(found),
        packages=found,
        requires={name: sorted(each) for name, each in requires.items() if each},
        engines={name: each for name, each in every.items() if name in ENGINE_PACKAGES},
    )
