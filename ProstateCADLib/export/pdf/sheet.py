"""A4 pages that are filled from the top. Lengths are in points, and y runs down."""

import io
from collections.abc import Iterable, Sequence

from PIL import Image
from reportlab import rl_config
from reportlab.lib.pagesizes import A4
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from ProstateCADLib import __version__
from ProstateCADLib.export.contents import Colour
from ProstateCADLib.export.pdf import lettering
from ProstateCADLib.export.pdf.lettering import INK, Style
from ProstateCADLib.export.wording import Fact

PAGE_WIDTH, PAGE_HEIGHT = A4
LEFT, TOP, BOTTOM = 40.0, 36.0, PAGE_HEIGHT - 44
WIDTH = PAGE_WIDTH - 2 * LEFT
RIGHT = LEFT + WIDTH
WHITE, GREY, RULE, PANEL = (1.0, 1.0, 1.0), (0.36, 0.4, 0.45), (0.8, 0.82, 0.85), (0.95, 0.96, 0.97)
BODY, STRONG, LABEL, SMALL = Style(), Style(bold=True), Style(8, colour=GREY), Style(7, colour=GREY)
HEADING = Style(10.5, bold=True)

rl_config.useA85 = 0  # it makes pictures a quarter larger, and in pure Python takes longer than all else


class Sheet:
    def __init__(self, title: str, footer: str) -> None:
        self._file, self._footer = io.BytesIO(), footer
        # With no date and no random ID, the same findings give the same bytes.
        self.canvas = Canvas(self._file, pagesize=A4, invariant=True, lang="en")
        self.canvas.setDateFormatter(lambda *_: "")
        self.canvas.setTitle(title)
        self.canvas.setSubject("")
        self.canvas.setAuthor("ProstateCAD")
        self.canvas.setCreator(f"ProstateCAD {__version__}")
        self.y = TOP

    def finish(self) -> bytes:
        pages = self.canvas.getPageNumber()
        self._end_page()
        self.canvas.beginForm("pages")
        self.text(RIGHT - 10, BOTTOM + 10, str(pages), SMALL)
        self.canvas.endForm()
        self.canvas.save()
        return self._file.getvalue()

    def need(self, height: float) -> None:
        """Start a new page unless this much is left."""
        if self.y + height > BOTTOM and self.y > TOP:
            self._end_page()

    def _end_page(self) -> None:
        self.rule(BOTTOM + 6)
        self.text(LEFT, BOTTOM + 10, lettering.shortened(self._footer, WIDTH - 60, SMALL), SMALL)
        self.text(RIGHT - 12, BOTTOM + 10, f"Page {self.canvas.getPageNumber()} of", SMALL, align=1)
        self.canvas.doForm("pages")
        self.canvas.showPage()
        self.y = TOP

    def text(self, x: float, top: float, line: str, style: Style = BODY, *, align: float = 0) -> None:
        """`align` is the share of the line that lies left of `x`."""
        left = x - align * lettering.width(line, style) if align else x
        lettering.draw(self.canvas, left, PAGE_HEIGHT - top - 0.95 * style.size, line, style)

    def text_on_picture(self, x: float, top: float, line: str, size: float = 6.5, *, align: float = 0) -> None:
        """White on a dark tab, to be read over any grey."""
        style = Style(size, bold=True, colour=WHITE)
        width = lettering.width(line, style)
        self.box(x - align * width - 1.5, top - 0.5, width + 3, style.leading, INK)
        self.text(x, top, line, style, align=align)

    def paragraph(self, text: str, style: Style = BODY, *, indent: float = 0) -> None:
        for line in lettering.wrap(text, WIDTH - indent, style):
            self.need(style.leading)
            self.text(LEFT + indent, self.y, line, style)
            self.y += style.leading

    def heading(self, text: str, room: float = 30) -> None:
        """`room` is for what must follow on the same page."""
        self.y += 10
        self.need(HEADING.leading + room)
        self.paragraph(text, HEADING)
        self.y += 2

    def facts(self, facts: Iterable[Fact], style: Style = BODY, *, indent: float = 115) -> None:
        for label, value in facts:
            self.need(style.leading)
            self.text(LEFT, self.y, label, Style(style.size, colour=GREY))
            self.paragraph(value, style, indent=indent)

    def rule(self, y: float) -> None:
        self.shape([(LEFT, y), (RIGHT, y)], stroke=RULE)

    def box(self, x: float, top: float, width: float, height: float, fill: Colour) -> None:
        self.canvas.setFillColorRGB(*fill)
        self.canvas.roundRect(x, PAGE_HEIGHT - top - height, width, height, 3, stroke=0, fill=1)

    def shape(
        self,
        points: Sequence[Sequence[float]],
        *,
        fill: Colour | None = None,
        stroke: Colour | None = None,
        line: float = 0.5,
    ) -> None:
        path = " l ".join(f"{x:.2f} {PAGE_HEIGHT - y:.2f}" for x, y in points).replace(" l ", " m ", 1) + " l "
        self.canvas.setFillColorRGB(*fill or INK)
        self.canvas.setStrokeColorRGB(*stroke or INK)
        self.canvas.setLineWidth(line)
        self.canvas.setLineJoin(1)
        self.canvas.addLiteral(path + ("b" if fill and stroke else "f" if fill else "S"))

    def badge(self, x: float, y: float, number: int, colour: Colour, radius: float = 6.5) -> None:
        """A lesion's number in its colour, centred on a point."""
        self.canvas.setFillColorRGB(*colour)
        self.canvas.setStrokeColorRGB(*INK)
        self.canvas.setLineWidth(0.5)
        self.canvas.circle(x, PAGE_HEIGHT - y, radius, fill=1)
        style = Style(radius * (1.3 if number < 100 else 0.95), bold=True, colour=ink_on(colour))
        self.text(x, y - 0.6 * style.size, str(number), style, align=0.5)

    def picture(self, image: Image.Image, x: float, top: float, width: float) -> None:
        image.save(jpeg := io.BytesIO(), "JPEG", quality=92, subsampling=0)
        height = width * image.height / image.width
        self.canvas.drawImage(ImageReader(jpeg), x, PAGE_HEIGHT - top - height, width, height)


def ink_on(colour: Colour) -> Colour:
    return WHITE if colour[1] < 0.5 else INK
