"""Writing CSV that a spreadsheet opens as it was meant."""

import csv
from collections.abc import Iterable
from pathlib import Path

from ProstateCADLib.tables.cells import FORMULA_STARTS, parse_number


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Write to a draft from `outputs`. None is an empty cell; text that would run as a formula gets an apostrophe."""
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_as_text, header))
        writer.writerows(map(_as_text, row) for row in rows)


def _as_text(value: object) -> str:
    text = "" if value is None else str(value)
    runs = text.lstrip(" ").startswith(FORMULA_STARTS) and not isinstance(value, float) and parse_number(text) is None
    return f"'{text}" if runs else text
