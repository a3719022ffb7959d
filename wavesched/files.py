"""Reading and writing users' files, with errors that name the file and the place."""

import io
import json
import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from wavesched.errors import InputError, unknown

MAX_FILE_BYTES = 256 * 2**20
# What a library's worker was sent. It reads these in place of its own disk.
SHIPPED: dict[Path, bytes] = {}
# Under -g, clang may print the bytes of a constant as they are, each in a comment of its own.
_RAW_BYTE_COMMENT = re.compile(rb"; [\0\x80-\xff](?=\r?\n)")

Model = TypeVar("Model", bound=BaseModel)


class Document(BaseModel):
    """Base of the models that people type: a misspelt field is an error with a suggestion."""

    model_config = ConfigDict(
        extra="forbid", populate_by_name=True, serialize_by_alias=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _name_the_near_field(cls, data: Any) -> Any:
        if isinstance(data, dict) and not data.keys() <= _spellings(cls):
            stranger = next(key for key in data if key not in _spellings(cls))
            spelt = [field.alias or name for name, field in cls.model_fields.items()]
            raise ValueError(unknown("field", str(stranger), spelt))
        return data


@cache
def _spellings(model: type[BaseModel]) -> set[str]:
    return {*model.model_fields, *(f.alias for f in model.model_fields.values() if f.alias)}


@contextmanager
def errors_in(place: Path | str) -> Iterator[None]:
    """Put `place` in front of any input or file-system error."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    except OSError as error:
        raise InputError(f"{place}: {error.strerror or error}") from None


def check_name(path: Path) -> None:
    """Results name their files, and JSON can hold nothing but Unicode."""
    if any("\ud800" <= letter <= "\udfff" for letter in str(path)):
        raise InputError("the name is not UTF-8; rename it")


def _exists(path: Path) -> bool:
    """Unlike `Path.exists`, this raises for a path that cannot be used, such as a looping link."""
    check_name(path)
    try:
        return bool(path.stat())
    except FileNotFoundError:
        return False


def read_bytes(path: Path) -> bytes:
    if path in SHIPPED:
        return SHIPPED[path]
    with errors_in(path):
        if _exists(path) and path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        if not (content := path.read_bytes()).strip():
            raise InputError("the file is empty")
        return content


def plain_text(text: str) -> str:
    """Without a byte-order mark, and with LF for each CRLF or lone CR."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    return newlines.decode(text.removeprefix("\ufeff"), final=True)


def read_text(path: Path) -> str:
    """The file's content as `plain_text`."""
    try:
        text = plain_text(_RAW_BYTE_COMMENT.sub(b"; ?", read_bytes(path)).decode())
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: byte {error.start} is not UTF-8; save it as UTF-8") from None
    if "\0" in text:  # LLVM would take it for the end of the file
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}: line {line} has a NUL byte; expected UTF-8 text")
    return text


def read_data(path: Path) -> Any:
    """The content of a `.toml` file, or of any other file as JSON."""
    text = read_text(path)
    kind = "TOML" if path.suffix.lower() == ".toml" else "JSON"
    try:
        return tomllib.loads(text) if kind == "TOML" else _parsed_json(text)
    except ValueError as error:
        raise InputError(f"{path}: invalid {kind}: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: invalid {kind}: nested too deeply") from None


def _parsed_json(text: str) -> Any:
    data = json.loads(text)
    if "\\u" in text:  # an escape can spell half a character, which nothing could print
        json.dumps(data, ensure_ascii=False).encode()
    return data


def validate(model: type[Model], data: object) -> Model:
    """`data` as a `model`, or an error that names the first bad field."""
    try:
        return model.model_validate(data)
    except ValidationError as errors:
        first = errors.errors()[0]
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in first["loc"])
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] != "value_error" and isinstance(first["input"], str | int | float):
            cause += f", not {first['input']!r:.60}"
        raise InputError(f"{place.lstrip('.')}: {cause}" if place else cause) from None


def read_model(path: Path, model: type[Model]) -> Model:
    data = read_data(path)
    with errors_in(path):
        return validate(model, data)


def check_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Fail before a long job, not after it, if its output cannot or must not be written."""
    with errors_in(path):
        if _exists(path) and any(source.exists() and path.samefile(source) for source in inputs):
            raise InputError("the output would overwrite the input")
        if path.is_dir():
            raise InputError("is a directory")
        if not path.parent.is_dir():
            raise InputError(f"the directory {path.parent} does not exist")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise InputError("permission denied")


def make_directory(path: Path) -> None:
    with errors_in(path):
        if _exists(path) and not path.is_dir():
            raise InputError("is not a directory")
        path.mkdir(parents=True, exist_ok=True)
        if not os.access(path, os.W_OK):
            raise InputError("permission denied")


def write_whole(path: Path, content: str | bytes) -> None:
    """Write a file so that it appears whole or not at all."""
    data = content.encode() if isinstance(content, str) else content
    with errors_in(path):
        if _exists(path) and not path.is_file():  # a device or a pipe must not be replaced
            path.write_bytes(data)
            return
        target = path.resolve()
        draft = target.with_name(f".wavesched-{os.getpid()}-{id(data)}.tmp")
        try:
            draft.write_bytes(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
