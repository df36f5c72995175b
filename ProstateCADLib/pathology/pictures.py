"""Pictures by which a person checks the pixel classes and the alignment."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ProstateCADLib.grids import Array
from ProstateCADLib.pathology import plane
from ProstateCADLib.pathology.colours.lookup import packed, unpacked
from ProstateCADLib.pathology.colours.pixel_classes import CLASSES, classify
from ProstateCADLib.pathology.colours.sampling import ANALYSIS_PIXEL_UM, slide_ranges
from ProstateCADLib.pathology.colours.settings import Colours
from ProstateCADLib.pathology.colours.stains import STAINED, positive_steps, stain_codes
from ProstateCADLib.pathology.slides import Slide, on_white
from ProstateCADLib.pathology.tissue import OVERVIEW_PX, overview_of

HE_KEY = dict(zip((*CLASSES, "unstained"), ((20, 50, 150), (120, 205, 170), (240, 160, 60), (255,) * 3), strict=True))
IHC_KEY = {
    "unstained": (255, 255, 255),
    "negative": (200, 215, 235),
    "brown only": (110, 65, 20),
    "red only": (235, 30, 60),
    "both": (250, 200, 0),
}
FIELD_PX = 1000
KEY_PX = 36


def class_picture(slide: Slide, colours: Colours, *, is_ihc: bool, middle_um: Array | None = None) -> Image.Image:
    """One field at full detail beside the class of each of its pixels. By default it lies in the tissue's middle."""
    overview, level = overview_of(slide), slide.level_for(ANALYSIS_PIXEL_UM)
    if middle_um is None:
        tissue_um = plane.centres(overview.stained) * overview.pixel_um
        middle_um = tissue_um[plane.distances(tissue_um, tissue_um.mean(axis=0)).argmin()]
    size_um = np.minimum(FIELD_PX * slide.level_pixel_um(level), slide.size_um)
    corner_um = (middle_um - size_um / 2).clip(0, slide.size_um - size_um)
    tile = slide.around(plane.box_corners(corner_um, size_um), level)[0]
    rgb = unpacked(packed(tile))
    if is_ihc:
        codes = stain_codes(rgb, overview.glass, colours.stains)
        brown, red = positive_steps(codes)
        key, classes = IHC_KEY, (codes & STAINED > 0) + 1 * (brown > 0) + 2 * (red > 0)
    else:
        key, classes = HE_KEY, classify(rgb, overview.glass, colours.ranges or slide_ranges(slide, overview)) - 1
    picture = Image.new("RGB", (max(2 * tile.width + 8, 900), tile.height + KEY_PX), "white")
    picture.paste(on_white(tile))
    picture.paste(Image.fromarray(np.array(list(key.values()), np.uint8)[classes]), (tile.width + 8, 0))
    draw, left, font = ImageDraw.Draw(picture), 8.0, ImageFont.load_default(16)
    for index, (name, colour) in enumerate(key.items()):
        text = f"{name} {100 * np.mean(classes == index):.1f}%"
        draw.rectangle((left, tile.height + 8, left + 20, tile.height + 28), colour, "black")
        draw.text((left + 26, tile.height + 8), text, "black", font)
        left += 46 + draw.textlength(text, font)
    return picture


def ihc_on_he(ihc: Slide, to_ihc: Array, size_px: tuple[int, int], pixel_um: float) -> Image.Image:
    """The IHC slide as it lies over an overview of the H&E slide."""
    own_um = max(pixel_um, float(ihc.size_um.max()) / (2 * OVERVIEW_PX))
    return plane.warped(ihc.overview(own_um), plane.scaling(1 / own_um) @ to_ihc @ plane.scaling(pixel_um), size_px)


def chequerboard(he: Slide, ihc: Slide, to_ihc: Array) -> Image.Image:
    """The two slides in alternate fields. Well aligned, their structures run on across the borders."""
    overview = overview_of(he)
    width, height = overview.picture.size
    rows, columns = np.indices((height, width)) // max(max(width, height) // 12, 1)
    moved = ihc_on_he(ihc, to_ihc, (width, height), overview.pixel_um)
    return Image.composite(overview.picture, moved, Image.fromarray((rows + columns) % 2 == 0))


def square_picture(slide: Slide, corners_um: Array, side_px: int) -> Image.Image:
    """A square at any turn, shown upright."""
    level = slide.level_for(float(plane.distances(corners_um[0], corners_um[1])) / side_px)
    tile, corners_px = slide.around(corners_um, level)
    own_px = max(round(float(plane.distances(corners_px[0], corners_px[1]))), 1)
    upright = plane.warped(
        on_white(tile), plane.fit_affine(plane.box_corners((0, 0), own_px), corners_px), (own_px,) * 2
    )
    return upright.resize((side_px, side_px), Image.Resampling.LANCZOS)
