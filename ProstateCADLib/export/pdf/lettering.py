"""Measures, wraps and draws text in any script. Nothing here reads markup, so a person's text stays as typed."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import NamedTuple

from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

from ProstateCADLib.export.contents import Colour
from ProstateCADLib.export.fonts import font_file
from ProstateCADLib.export.pdf.right_to_left import in_visual_order

INK: Colour = (0.1, 0.12, 0.15)
_KOREAN = re.compile("[\u1100-\u11ff\u3130-\u318f\uac00-\ud7af]")
_JAPANESE = re.compile("[\u3005\u3040-\u30ff\uff61-\uff9f]")
_EAST_ASIAN = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef]")
_NARROWING = 0.88
"""DejaVu Sans is drawn for screens, and too wide for a page."""


@dataclass(frozen=True)
class Style:
    size: float = 9
    bold: bool = False
    colour: Colour = INK

    @property
    def leading(self) -> float:
        return 1.3 * self.size


class _Run(NamedTuple):
    font: str
    text: str
    narrowing: float = _NARROWING
    stands_for: str = ""
    """The true text, where there are no glyphs for it."""

    def width(self, size: float) -> float:
        return float(self.narrowing * pdfmetrics.stringWidth(self.text, self.font, size))


def width(line: str, style: Style) -> float:
    return sum(run.width(style.size) for run in _runs(line, bold=style.bold))


def draw(canvas: Canvas, x: float, y: float, line: str, style: Style) -> None:
    for run in _runs(line, bold=style.bold):
        text = canvas.beginText(x, y)
        text.setFillColorRGB(*style.colour)
        text.setFont(run.font, style.size)
        text.setHorizScale(100 * run.narrowing)
        text.textOut(run.text)
        if run.stands_for:  # so that searching and copying still give it
            canvas.addLiteral(f"/Span <</ActualText <FEFF{run.stands_for.encode('utf-16-be').hex()}>>> BDC")
        canvas.drawText(text)
        if run.stands_for:
            canvas.addLiteral("EMC")
        x += run.width(style.size)


def wrap(text: str, room: float, style: Style) -> list[str]:
    """Lines break at spaces, and within a word only if it fills a line by itself."""
    lines: list[str] = []
    for paragraph in text.splitlines():
        line = ""
        for word in paragraph.split():
            # No line is as long as this, and measuring a huge word again and again would take for ever.
            if len(word) < room and width(longer := f"{line} {word}".lstrip(), style) <= room:
                line = longer
            else:
                lines += [line] * bool(line)
                *full, line = _pieces(word, room, style)
                lines += full
        lines.append(line)
    return lines


def shortened(text: str, room: float, style: Style) -> str:
    first, *others = wrap(" ".join(text.split()), room - style.size, style) or [""]
    return first + "…" * bool(others)


def _pieces(word: str, room: float, style: Style) -> Iterator[str]:
    start = 0
    while start < len(word):
        piece = word[start : start + int(room)]
        while len(piece) > 1 and (needed := width(piece, style)) > room:
            piece = piece[: max(int(len(piece) * room / needed), 1)]
        yield piece
        start += len(piece)


def _runs(line: str, *, bold: bool) -> Iterator[_Run]:
    """From left to right."""
    letters = _dejavu(bold=bold)
    if line.isascii():
        yield _Run(letters, line)
        return
    line = in_visual_order(unicodedata.normalize("NFC", line))
    known, is_japanese = pdfmetrics.getFont(letters).face.charToGlyph, _JAPANESE.search(line)

    def font_of(character: str) -> str | None:
        if _KOREAN.match(character):
            return _viewers_font("HYGothic-Medium")
        if _EAST_ASIAN.match(character):
            return _viewers_font("HeiseiKakuGo-W5" if is_japanese else "STSong-Light")
        return letters if ord(character) in known else None

    for font, characters in groupby((one for one in line if unicodedata.category(one) != "Cf"), font_of):
        text = "".join(characters)
        if font is None:
            yield _Run(letters, "\ufffd" * len(text), stands_for=text)
        else:
            yield _Run(font, text, _NARROWING if font == letters else 1)


@cache
def _dejavu(*, bold: bool) -> str:
    file = font_file(bold=bold)
    pdfmetrics.registerFont(TTFont(file.stem, file))
    return file.stem


@cache
def _viewers_font(name: str) -> str:
    """One of Adobe's standard East Asian fonts, for which a viewer supplies its own glyphs."""
    from reportlab.pdfbase.cidfonts import UnicodeCIDFont

    pdfmetrics.registerFont(UnicodeCIDFont(name))
    return name
