"""The seven features of an analysis square (Leng 2020, table 4.2)."""

import numpy as np
from PIL import Image, ImageDraw

from ProstateCADLib.grids import Array
from ProstateCADLib.pathology.colours.lookup import Lookup, packed
from ProstateCADLib.pathology.colours.pixel_classes import CYTOPLASM, NUCLEI, STROMA, Ranges, classify
from ProstateCADLib.pathology.colours.sampling import ANALYSIS_PIXEL_UM
from ProstateCADLib.pathology.colours.stains import STAINED, STEPS_PER_DENSITY, Stains, positive_steps, stain_codes
from ProstateCADLib.pathology.slides import Slide


class HeCounter:
    def __init__(self, slide: Slide, glass: Array, ranges: Ranges) -> None:
        self._slide, self._level = slide, slide.level_for(ANALYSIS_PIXEL_UM)
        self._classes = Lookup(lambda rgb: classify(rgb, glass, ranges), np.uint8)

    def measure(self, corners_um: Array) -> list[float]:
        """The percentages of nuclei, cytoplasm and stroma in an upright square."""
        classes = self._classes(packed(self._slide.around(corners_um, self._level)[0]))
        return [100 * int(np.count_nonzero(classes == value)) / classes.size for value in (NUCLEI, CYTOPLASM, STROMA)]


class IhcCounter:
    def __init__(self, slide: Slide, glass: Array, stains: Stains) -> None:
        self._slide, self._level = slide, slide.level_for(ANALYSIS_PIXEL_UM)
        self._codes = Lookup(lambda rgb: stain_codes(rgb, glass, stains), np.uint32)

    def measure(self, corners_um: Array) -> list[float]:
        """In a square at any turn: OD × %Pos of brown and red, the percentages with only either, and with any stain.

        The square is cut out of the slide's own pixels, since resampling would mix colours that no stain has.
        """
        tile, corners_px = self._slide.around(corners_um, self._level)
        inside = Image.new("1", tile.size)
        middle = corners_px.mean(axis=0)
        # Pillow fills every pixel that the outline touches, so draw it half a pixel further in.
        shrunk = corners_px + (middle - corners_px) / max(float(np.linalg.norm(corners_px[0] - corners_px[1])), 1)
        ImageDraw.Draw(inside).polygon(shrunk.ravel().tolist(), fill=1)
        codes = self._codes(packed(tile)[np.asarray(inside)])
        brown, red = positive_steps(codes)
        both = np.count_nonzero(np.minimum(brown, red))
        sums = [brown.sum() / STEPS_PER_DENSITY, red.sum() / STEPS_PER_DENSITY]
        counts = [np.count_nonzero(brown) - both, np.count_nonzero(red) - both, np.count_nonzero(codes & STAINED)]
        return [100 * float(total) / max(len(codes), 1) for total in (*sums, *counts)]
