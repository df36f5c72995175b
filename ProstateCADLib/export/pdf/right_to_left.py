"""Hebrew and Arabic within a line that runs from left to right. A PDF draws glyphs just as it is given them."""

import re
import unicodedata
from functools import cache

_LETTERS = "\u0590-\u065f\u066d-\u06ef\u06fa-\u077f\ufb1d-\ufdff\ufe70-\ufefc"
_RUN = re.compile(rf"[{_LETTERS}](?:[{_LETTERS}\W\d]*[{_LETTERS}\d])?")
_NUMBER = re.compile(r"\d+(?:[.,:/-]\d+)*")
_MIRRORED = str.maketrans("()[]{}<>", ")(][}{><")
_UNIT = re.compile("(\u0644[\u0622\u0623\u0625\u0627]|.)([\u064b-\u065f\u0670]*)")
"""A letter, or lam with alef, and its vowel marks."""
_TATWEEL = "\u0640"


def in_visual_order(line: str) -> str:
    """Each such run joined up and reversed, except for the numbers in it."""

    def turned(run: re.Match[str]) -> str:
        return _NUMBER.sub(lambda number: number[0][::-1], _joined(run[0]))[::-1].translate(_MIRRORED)

    return _RUN.sub(turned, line)


def _joined(run: str) -> str:
    """An Arabic letter has a shape for each way in which it joins its neighbours."""
    units, shapes = _UNIT.findall(run), _shapes()
    joins = [
        (letter, "initial") in shapes and (following, "final") in shapes
        for (letter, _), (following, _) in zip(units, [*units[1:], ("", "")], strict=True)
    ]
    forms = (("isolated", "initial"), ("final", "medial"))
    return "".join(
        shapes.get((letter, forms[before][after]), letter) + marks
        for (letter, marks), before, after in zip(units, [False, *joins], joins, strict=False)
    )


@cache
def _shapes() -> dict[tuple[str, str], str]:
    shapes = {(_TATWEEL, form): _TATWEEL for form in ("initial", "final")}
    for shape in map(chr, (*range(0xFB50, 0xFC00), *range(0xFE80, 0xFEFD))):
        if decomposition := unicodedata.decomposition(shape):
            form, *codes = decomposition.split()
            shapes["".join(chr(int(code, 16)) for code in codes), form.strip("<>")] = shape
    return shapes
