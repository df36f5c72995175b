"""Measures, wraps and draws text in any script. Nothing here reads markup, so a person's text stays as typed."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby

from reportlab.pdfbase import pdfmetrics
from reportlab.pdfgen.canvas import Canvas

from ProstateCADLib.export.contents import Colour
from ProstateCADLib.export.fonts import font_file
from ProstateCADLib.export.pdf.right_to_left import in_visual_order

INK: Colour = (0.1, 0.12, 0.15)
_KOREAN = re.compile("[\u1100-\u11ff\u3130-\u318f\uac00-\ud7af]")
_JAPANESE = re.compile("[\u3005\u3040-\u30ff\uff61-\uff9f]")
_EAST_ASIAN = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef]")
_MISSING = ""


@dataclass(frozen=True)
class Style:
    size: float = 9
    bold: bool = False
    colour: Colour = INK

    @property
    def leading(self) -> float:
        return 1.3 * self.size


def width(line: str, style: Style) -> float:
    return sum(
        pdfmetrics.stringWidth(*_shown(run, font, style), style.size) for font, run in _runs(line, bold=style.bold)
    )


def draw(canvas: Canvas, x: float, y: float, line: str, style: Style) -> None:
    canvas.setFillColorRGB(*style.colour)
    for font, run in _runs(line, bold=style.bold):
        shown, name = _shown(run, font, style)
        if font == _MISSING:  # searching and copying still give the true text
            canvas.addLiteral(f"/Span <</ActualText <FEFF{run.encode('utf-16-be').hex()}>>> BDC")
        canvas.setFont(name, style.size)
        canvas.drawString(x, y, shown)
        if font == _MISSING:
            canvas.addLiteral("EMC")
        x += pdfmetrics.stringWidth(shown, name, style.size)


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


def _runs(line: str, *, bold: bool) -> list[tuple[str, str]]:
    """Fonts and their text, from left to right."""
    line = unicodedata.normalize("NFC", line)
    if _is_western(_EAST_ASIAN.sub("", line)):
        letters, known = "Helvetica" + "-Bold" * bold, None
    else:
        line = "".join(character for character in in_visual_order(line) if unicodedata.category(character) != "Cf")
        letters = _dejavu(bold=bold)
        known = pdfmetrics.getFont(letters).face.charToGlyph
    if known is None and not _EAST_ASIAN.search(line):
        return [(letters, line)]

    def font_of(character: str) -> str:
        if _KOREAN.match(character):
            return _viewers_font("HYGothic-Medium")
        if _EAST_ASIAN.match(character):
            return _viewers_font("HeiseiKakuGo-W5" if is_japanese else "STSong-Light")
        return letters if known is None or ord(character) in known else _MISSING

    is_japanese = bool(_JAPANESE.search(line))
    return [(font, "".join(run)) for font, run in groupby(line, font_of)]


def _shown(run: str, font: str, style: Style) -> tuple[str, str]:
    return (run, font) if font != _MISSING else ("\ufffd" * len(run), _dejavu(bold=style.bold))


def _is_western(text: str) -> bool:
    """Whether the fonts built into every PDF viewer will do."""
    return len(text.encode("cp1252", "ignore")) == len(text)


@cache
def _dejavu(*, bold: bool) -> str:
    from reportlab.pdfbase.ttfonts import TTFont

    file = font_file(bold=bold)
    pdfmetrics.registerFont(TTFont(file.stem, file))
    return file.stem


@cache
def _viewers_font(name: str) -> str:
    """One of Adobe's standard East Asian fonts, for which a viewer supplies its own glyphs."""
    from reportlab.pdfbase.cidfonts import UnicodeCIDFont

    pdfmetrics.registerFont(UnicodeCIDFont(name))
    return name
