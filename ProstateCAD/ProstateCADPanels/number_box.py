"""A box for a number that takes what people type. Qt's own ignores digits typed into words, and reads 7,2 as 72."""

import re
from collections import Counter

import qt


def number_box(
    tooltip: str, least: float, most: float, *, decimals: int = 0, unit: str = "", unset: str = ""
) -> qt.QDoubleSpinBox:
    """`unset` is shown in place of the least value."""
    box, suffix = qt.QDoubleSpinBox(), unit and f" {unit}"
    box.setLocale(qt.QLocale.c())
    box.decimals, box.minimum, box.maximum, box.singleStep = decimals, least, most, 0.1 if decimals else 1
    box.suffix, box.specialValueText, box.toolTip = suffix, unset, tooltip
    edit = next(child for child in box.children() if isinstance(child, qt.QLineEdit))

    def tidy(text: str) -> None:
        typed, cursor = text.removesuffix(suffix), edit.cursorPosition
        if unset and box.value == box.minimum and re.search(r"[^\W\d]", typed):
            typed, cursor = "".join(Counter(text) - Counter(unset)), 1
        typed = re.sub(r"[^\d.]", "", typed.replace(",", "."))
        if text not in (typed + suffix, unset):
            edit.text = typed + suffix
            edit.cursorPosition = min(cursor, len(typed))

    edit.setValidator(None)
    edit.connect("textChanged(QString)", tidy)
    return box
