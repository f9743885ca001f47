"""Reading and writing the files that users keep."""

import json
import os
import tomllib
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from structure.common.errors import InputError

Model = TypeVar("Model", bound=BaseModel)

MAX_JSON_BYTES = 512 * 2**20
MAX_TOML_BYTES = 8 * 2**20


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise InputError(
                f"{path} is larger than the limit of {limit // 2**20} MiB. Check that it is the right file."
            )
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def parse_json(content: bytes, where: object) -> Any:
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        problem = f"{error.msg} at line {error.lineno}"
    except (ValueError, RecursionError):
        problem = "it is not Unicode text, or is nested too deeply"
    raise InputError(f"{where} is not valid JSON ({problem}). Write the file again.")


def read_json(path: Path) -> Any:
    return parse_json(read_bytes(path, MAX_JSON_BYTES), path)


def parse_toml(content: bytes, where: object) -> dict[str, Any]:
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{where} is not UTF-8, which TOML requires. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where} is not valid TOML: {error}. Correct it.") from None


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_bytes(path, MAX_TOML_BYTES), path)


def validate(model: type[Model], data: Any, where: object) -> Model:
    """Errors name the field and never its value, which may be a payload."""
    if field := model.model_fields.get("format"):
        found = data.get("format") if isinstance(data, dict) else None
        family = field.default.partition("/")[0]
        if not isinstance(found, str) or found.partition("/")[0] != family:
            raise InputError(f"{where} is not a {family} file. Check that it is the right file.")
        if found != field.default:
            raise InputError(f"{where} has a newer format than {field.default}. Upgrade upgrade-check.")
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"{where} is not valid: {place}: {first['msg']}. Correct it, or write it again.") from None


def load(model: type[Model], path: Path) -> Model:
    return validate(model, read_json(path), path)


def to_json(model: BaseModel, *, is_large: bool = False) -> str:
    """A large one gets its lines and no indentation, which `json` writes in C."""
    layout: dict[str, Any] = {"separators": (",\n", ": ")} if is_large else {"indent": 1}
    return json.dumps(model.model_dump(exclude_none=True), sort_keys=True, **layout) + "\n"


def write_whole(path: Path, content: str | bytes | Iterable[str], *, private: bool = False) -> None:
    """Replace `path` in one step, so that an interruption leaves the old file."""
    parts = [content] if isinstance(content, str | bytes) else content
    pieces = (each.encode() if isinstance(each, str) else each for each in parts)
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(b"".join(pieces))  # a device or a pipe cannot be replaced
            return
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".writing-{os.urandom(8).hex()}")
        try:
            opener = partial(os.open, mode=0o600 if private else 0o666)
            with open(draft, "xb", opener=opener) as file:
                file.writelines(pieces)
            os.replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path, or free space.") from None


Reason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")
