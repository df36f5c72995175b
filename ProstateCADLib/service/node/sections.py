"""Reads the tables of a TOML file, and names the key when a value is missing, misspelt or of the wrong kind."""

import difflib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ProstateCADLib.errors import InputError

REQUIRED: Any = object()


class Section:
    def __init__(self, file: Path, prefix: str, values: Mapping[str, Any], keys: Collection[str]) -> None:
        self._file, self._prefix, self._values = file, prefix, values
        for key in values:
            if key not in keys:
                near = difflib.get_close_matches(key.lower(), keys, 1)
                advice = f"Did you mean {near[0]}?" if near else f"The keys here are {', '.join(keys)}."
                raise self.error(key, f"is not a setting. {advice}")

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def error(self, key: str, complaint: str) -> InputError:
        return InputError(f"{self._file}: {self._prefix}{key} {complaint}")

    def text(self, key: str, default: str = REQUIRED) -> str:
        expected = "text in quotes, and not empty"
        if not (text := str(self._take(key, (str,), expected, default)).strip()) or "\0" in text:
            raise self.error(key, f"must be {expected}.")
        return text

    def texts(self, key: str, choices: tuple[str, ...]) -> tuple[str, ...]:
        """Some of `choices`; all of them by default."""
        expected = f"a list of one or more of {', '.join(f'{choice!r}' for choice in choices)}"
        values = self._take(key, (list,), expected, choices)
        if not values or any(value not in choices for value in values):
            raise self.error(key, f"is {values!r}, but must be {expected}.")
        return tuple(values)

    def path(self, key: str) -> Path:
        """A relative one starts from the file's own folder, since a service has no useful working folder."""
        try:
            return self._file.absolute().parent / Path(self.text(key)).expanduser()
        except RuntimeError:
            raise self.error(key, "starts with the home folder of an unknown user. Write the whole path.") from None

    def switch(self, key: str, default: bool) -> bool:
        return bool(self._take(key, (bool,), "true or false, without quotes", default))

    def positive(self, key: str, default: float) -> float:
        expected = "a number above 0 and under a billion, without quotes"
        if not 0 < (value := self._take(key, (int, float), expected, default)) < 10**9:
            raise self.error(key, f"is {value!r}, but must be {expected}.")
        return float(value)

    def whole(self, key: str, highest: int, default: int = REQUIRED) -> int:
        expected = f"a whole number from 1 to {highest}, without quotes"
        if not 1 <= (value := self._take(key, (int,), expected, default)) <= highest:
            raise self.error(key, f"is {value!r}, but must be {expected}.")
        return int(value)

    def section(self, key: str, keys: Collection[str], default: Mapping[str, Any] = REQUIRED) -> "Section":
        return Section(
            self._file, f"{key}.", self._take(key, (dict,), f"a table that starts with [{key}]", default), keys
        )

    def sections(self, key: str, keys: Collection[str]) -> list["Section"]:
        expected = f"one or more tables that each start with [[{key}]]"
        tables = self._take(key, (list,), expected, REQUIRED)
        if not tables or not all(isinstance(table, dict) for table in tables):
            raise self.error(key, f"must be {expected}.")
        return [Section(self._file, f"{key}[{number}].", table, keys) for number, table in enumerate(tables, 1)]

    def _take(self, key: str, types: tuple[type, ...], expected: str, default: Any) -> Any:
        if key not in self._values:
            if default is REQUIRED:
                raise self.error(key, f"is missing. It must be {expected}.")
            return default
        if type(value := self._values[key]) not in types:
            raise self.error(key, f"is {value!r}, but must be {expected}.")
        return value
