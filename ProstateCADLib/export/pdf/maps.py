"""Where the lesions lie: on the sector diagram, and in the patient's own gland."""

from collections import defaultdict

import numpy as np

from ProstateCADLib.export.contents import Contents
from ProstateCADLib.export.pdf.gland_picture import gland_pictures
from ProstateCADLib.export.pdf.lettering import Style
from ProstateCADLib.export.pdf.sheet import GREY, LABEL, LEFT, RIGHT, SMALL, WHITE, WIDTH, Sheet, ink_on
from ProstateCADLib.review import sector_diagram as diagram
from ProstateCADLib.review.model import Finding
from ProstateCADLib.segmentation.sectors import SECTOR_NAMES

_DIAGRAM_WIDTH = 305.0
_SCALE = _DIAGRAM_WIDTH / diagram.WIDTH
_PICTURE = 92.0
_MOST_BADGES = 3


def draw_maps(sheet: Sheet, contents: Contents) -> None:
    height = _SCALE * diagram.HEIGHT
    sheet.heading("Location", height)
    _sectors(sheet, contents, LEFT if contents.gland else LEFT + (WIDTH - _DIAGRAM_WIDTH) / 2)
    if contents.gland:
        _gland(sheet, contents)
    sheet.y += height


def _sectors(sheet: Sheet, contents: Contents, left: float) -> None:
    corner = np.array([left, sheet.y])
    held: dict[str, list[Finding]] = defaultdict(list)
    for finding in contents.findings:
        held[finding.lesion.sector].append(finding)
    for name, polygon in diagram.SECTORS.items():
        fill = contents.colour(held[name][0]) if held[name] else diagram.tint(name)
        sheet.shape((corner + _SCALE * np.array(polygon)).tolist(), fill=fill, stroke=GREY, line=0.4)
    for polygon in diagram.URETHRA:
        sheet.shape((corner + _SCALE * np.array(polygon)).tolist(), fill=WHITE, stroke=GREY, line=0.4)
    for caption, centre in diagram.CAPTIONS.items():
        x, y = corner + _SCALE * np.array(centre)
        sheet.text(x, y - 5, caption, LABEL, align=0.5)
    for name in diagram.SECTORS:
        x, y = corner + _SCALE * np.array(diagram.centre_of(name))
        shown = held[name][:_MOST_BADGES]
        for place, finding in reversed(list(enumerate(shown))):
            sheet.badge(x + 9 * (place - (len(shown) - 1) / 2), y, finding.number, WHITE, 5)
        if not shown and name in SECTOR_NAMES.values():
            sheet.text(x, y - 2.8, name.split()[-1], Style(4.5, colour=GREY), align=0.5)


def _gland(sheet: Sheet, contents: Contents) -> None:
    top = sheet.y + 28
    for place, (view, picture) in enumerate(gland_pictures(contents).items()):
        left = RIGHT - _PICTURE - (1 - place) * (_PICTURE + 14)
        middle = left + _PICTURE / 2
        sheet.picture(picture.image, left, top, _PICTURE)
        sheet.text(middle, sheet.y + 1.5, f"From the {view}", LABEL, align=0.5)
        sheet.text(middle, top - 9, "base", SMALL, align=0.5)
        sheet.text(middle, top + _PICTURE, "apex", SMALL, align=0.5)
        for side, word in enumerate(("right", "left") if view == "front" else ("front", "back")):
            sheet.text(left + side * _PICTURE, top + _PICTURE - 9, word, SMALL, align=side)
        for region, centre in reversed(list(zip(contents.lesions, picture.lesion_centres, strict=True))):
            assert region.finding
            x, y = np.array([left, top]) + _PICTURE * centre
            sheet.text(x, y - 4.2, str(region.finding.number), Style(7, True, ink_on(region.colour)), align=0.5)
