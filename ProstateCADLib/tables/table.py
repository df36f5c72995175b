"""A table's columns as text, numbers or yes and no."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ProstateCADLib.errors import InputError
from ProstateCADLib.tables import cells

Aliases = Mapping[str, Sequence[str]]
"""Other headings that stand for a column's name, best first."""


def name_key(name: str) -> str:
    """What is left of a name without letter case, spaces and punctuation: 'PI-RADS' and 'pi_rads' are one name."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


def find_columns(header: Sequence[str], name: str, aliases: Aliases) -> list[int]:
    """The positions of the headings that best match `name`. A unit in brackets after a heading is allowed."""
    if name and name in header:
        return [index for index, heading in enumerate(header) if name_key(heading) == name_key(name)]
    whole = [name_key(heading) for heading in header]
    without_unit = [name_key(re.split(r"[(\[]", heading)[0]) for heading in header]
    for key in filter(None, map(name_key, (name, *aliases.get(name, ())))):
        for keys in (whole, without_unit):
            if key in keys:
                return [index for index, other in enumerate(keys) if other == key]
    return []


@dataclass(frozen=True)
class Table:
    """Columns are found by `name_key` or alias. Every error names the file, the row, the value and the fix."""

    path: Path
    header: tuple[str, ...]
    """As the user wrote it."""
    rows: tuple[tuple[str, ...], ...]
    row_numbers: tuple[int, ...]
    """As a spreadsheet shows them."""
    separator: str = ""
    """Empty for a workbook."""
    aliases: Aliases = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return bool(find_columns(self.header, name, self.aliases))

    def heading(self, name: str) -> str:
        """The column's heading as the user wrote it."""
        return self.header[self._position(name)]

    def text(self, name: str, *, allow_missing: bool = False) -> list[str]:
        """The cells of a column. An empty one is an error unless allowed."""
        position = self._position(name)
        column = [row[position] for row in self.rows]
        if not allow_missing and "" in column:
            raise self.error(column.index(""), name, "is empty. Fill it in, or remove the row.")
        return column

    def numbers(self, name: str, *, percent: float | None = None) -> list[float]:
        """A column of finite numbers, none missing."""
        values = self.optional_numbers(name, percent=percent)
        if None in values:
            raise self.error(values.index(None), name, "has no value. Fill it in, or remove the row.")
        return [value for value in values if value is not None]

    def optional_numbers(self, name: str, *, percent: float | None = None) -> list[float | None]:
        """A column of finite numbers, with None for an empty cell, NA and the like.

        Where the column may hold percentages, `percent` is what 100% counts as.
        """
        column = self.text(name, allow_missing=True)
        bare = {cell: cells.without_percent(cell) if percent else cell for cell in column}
        marks, has_percent = cells.decimal_marks(bare.values()), any(cell != text for cell, text in bare.items())
        values: dict[str, float | None] = {}
        for index, cell in enumerate(column):
            if cell not in values:
                values[cell] = value = None if cells.is_missing(cell) else self._number(bare[cell], marks, index, name)
                if value and percent and has_percent and percent != 100:
                    if cell == bare[cell]:
                        raise self.error(index, name, "has no % sign, while others have. Write them all alike.")
                    values[cell] = value * percent / 100
        return [values[cell] for cell in column]

    def is_numeric(self, name: str) -> bool:
        """Whether a column is meant as numbers: most of its filled cells are. A slip among them is then reported."""
        filled = [cell for cell in self.text(name, allow_missing=True) if not cells.is_missing(cell)]
        return 2 * sum(cells.parse_number(cells.without_percent(cell)) is not None for cell in filled) > len(filled)

    def flags(self, name: str, positive: str | None = None) -> list[bool]:
        """A column of 1 and 0, yes and no, malignant and benign or the like; or which cells equal `positive`."""
        column = self.text(name)
        spellings = {cell: _flag_spelling(cell) for cell in column}
        if positive is not None and _flag_spelling(positive) not in spellings.values():
            found = ", ".join(list(spellings)[:10])
            raise InputError(f"{self.path}: no '{name}' is '{positive}'. Choose among its values: {found}.")
        for cell, spelling in spellings.items():
            if cells.is_missing(cell) or (positive is None and spelling not in cells.YES | cells.NO):
                raise self.error(column.index(cell), name, "is neither yes nor no. Write 1 or 0.")
        yes = cells.YES if positive is None else {_flag_spelling(positive)}
        return [spellings[cell] in yes for cell in column]

    def where(self, keep: Sequence[bool]) -> "Table":
        """The rows for which `keep` is true."""
        kept = [index for index, wanted in enumerate(keep) if wanted]
        return replace(
            self, rows=tuple(self.rows[i] for i in kept), row_numbers=tuple(self.row_numbers[i] for i in kept)
        )

    def error(self, index: int, name: str, problem: str) -> InputError:
        """An error about one cell, for the caller to raise. `problem` goes on from the value: 'is negative. Fix...'."""
        cell = self.rows[index][self._position(name)]
        subject = f"'{cell[:60]}'" if cell else "the cell"
        return InputError(
            f"{self.path}, row {self.row_numbers[index]}, column '{self.heading(name)}': {subject} {problem}"
        )

    def _position(self, name: str) -> int:
        found = find_columns(self.header, name, self.aliases)
        if not found:
            raise missing_columns(self.path, [name], self.header)
        if len(found) > 1:
            raise InputError(f"{self.path} has {len(found)} columns that could be '{name}'. Rename all but one.")
        return found[0]

    def _number(self, cell: str, column_marks: set[str], index: int, name: str) -> float:
        value = cells.parse_number(cell)
        if value is None or not math.isfinite(value):
            raise self.error(index, name, "is not a number. Write one number, without a unit.")
        if cells.is_ambiguous(cell):
            mark = cell[-4]
            if not (mark == "." and self.separator in (",", "")) and (column_marks or self._marks) != {mark}:
                decimal, whole = cell.replace(",", ".") + "0", cell.replace(mark, "")
                raise self.error(index, name, f"could be {decimal} or {whole}. Write it as one of these.")
        elif cell.count(",") == 1 and "." not in cell and self.separator == "," and "." in self._marks:
            raise self.error(index, name, "has a comma, while other numbers have a point. Write one number.")
        return value

    @cached_property
    def _marks(self) -> set[str]:
        """The table's decimal marks; failing any, what its separator suggests."""
        found = cells.decimal_marks({cell for row in self.rows for cell in row})
        return found or ({","} if self.separator == ";" else {"."})


def missing_columns(path: Path, names: Sequence[str], header: Sequence[str]) -> InputError:
    wanted = ", ".join(f"'{name}'" for name in names)
    found = ", ".join(heading[:40] for heading in header[:30] if heading)
    return InputError(f"{path} has no column {wanted}. Its columns are: {found}. Add or rename the column.")


def _flag_spelling(cell: str) -> str:
    number = cells.parse_number(cell)
    return cell.casefold() if number is None else f"{number:g}"
