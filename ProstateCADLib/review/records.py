"""Frozen dataclasses as versioned JSON files, which are checked when read and survive a crash when written."""

import json
import math
import os
from dataclasses import asdict, is_dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from ProstateCADLib.errors import InputError
from ProstateCADLib.outputs import new_file

Record = TypeVar("Record")
MAX_BYTES = 50 * 2**20
_hints = cache(get_type_hints)


def record_to_json(record: Any, version: int) -> str:
    return json.dumps({"format_version": version, **asdict(record)}, allow_nan=False) + "\n"


def record_from_json(kind: type[Record], text: str | bytes, version: int, name: str) -> Record:
    """`name` stands for the text in messages."""
    try:
        stored = json.loads(text)
        if (found := stored.pop("format_version")) > version:
            raise InputError(f"{name} has format {found}. Update ProstateCAD to open it.")
        return checked(kind, stored)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{name} is damaged, or is another kind of file ({error!r}). Restore a copy.") from error


def read_record(kind: type[Record], path: Path, version: int) -> Record:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES >> 20} MB, so ProstateCAD did not write it. Choose another.")
        return record_from_json(kind, path.read_bytes(), version, str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def write_record(record: Any, path: Path, version: int, *, overwrite: bool = True) -> None:
    try:
        with new_file(path, overwrite=overwrite) as draft, draft.open("w", encoding="utf-8") as file:
            file.write(record_to_json(record, version))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise InputError(f"Cannot save {path}: {error.strerror}. Make room or restore access, and retry.") from error


def checked(kind: type[Record], value: Any) -> Record:
    """`value`, which may be as JSON gives it, as the annotated type `kind`. Raises TypeError or ValueError."""
    converted: Record = _converted(kind, value)
    return converted


def _converted(kind: Any, value: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):  # always "something or None"
        return None if value is None else _converted(arguments[0], value)
    if origin is tuple and isinstance(value, list | tuple):
        if arguments == (int, ...) and set(map(type, value)) <= {int}:  # outlines are long
            return tuple(value)
        kinds = [arguments[0]] * len(value) if arguments[-1] is ... else arguments
        return tuple(_converted(*pair) for pair in zip(kinds, value, strict=True))
    if isinstance(kind, type) and is_dataclass(kind):
        entries = vars(value) if isinstance(value, kind) else value
        return kind(**{name: _converted(_hints(kind)[name], entry) for name, entry in entries.items()})
    if origin is Literal and value in arguments:
        return arguments[arguments.index(value)]
    if kind is float and isinstance(value, int | float) and math.isfinite(value):
        return float(value)
    if type(value) is kind and kind is not float:
        return value
    allowed = f"one of {', '.join(map(repr, arguments))}" if origin is Literal else f"a {kind.__name__}"
    raise ValueError(f"{str(value)[:40]!r} is not {allowed}")
