"""Telling tissue from glass in the overview of a slide."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import Array
from ProstateCADLib.pathology.slides import Slide
from ProstateCADLib.progress import Progress, silent

OVERVIEW_PX = 1600
TISSUE_DENSITY = 0.025
"""The palest counterstain is about twice as dense."""
BLACK = 12
"""No stain is this dark in all three channels; ink and the corners of a turned picture are."""


@dataclass(frozen=True)
class Overview:
    picture: Image.Image
    pixel_um: float
    glass: Array
    """The red, green and blue of bare glass."""
    density: Array
    """The optical density beyond the glass's, shaped (3, rows, columns)."""
    scanned: Array
    """False in black padding."""

    @property
    def stained(self) -> Array:
        return np.asarray(self.density.max(axis=0) > TISSUE_DENSITY)

    def pieces(self) -> Array:
        """The mask of the tissue, without dust and hairlines."""
        parts, count = ndimage.label(ndimage.uniform_filter(self.stained.astype(np.float32), 7) > 0.45)
        areas = np.bincount(parts.ravel(), minlength=count + 1)
        areas[0] = 0
        return np.asarray((areas > 0.02 * areas.max())[parts])


def overview_of(slide: Slide, pixel_um: float | None = None, progress: Progress = silent) -> Overview:
    """By default at most `OVERVIEW_PX` across. A slide without tissue is an error."""
    pixel_um = pixel_um or float(max(slide.size_um.max() / OVERVIEW_PX, slide.pixel_um.max()))
    picture = slide.overview(pixel_um, progress)
    rgb = np.ascontiguousarray(np.moveaxis(np.asarray(picture), -1, 0))
    scanned, glass = ~_padding(rgb), _glass_colour(rgb)
    levels = optical_density(np.arange(256)[:, None], glass).clip(0).astype(np.float32)
    density = np.stack([levels[:, channel][rgb[channel]] for channel in range(3)]) * scanned
    overview = Overview(picture, pixel_um, glass, density, scanned)
    if np.count_nonzero(overview.stained) < 100 or np.ptp(rgb, axis=(1, 2)).max() < 8:
        raise InputError(f"{slide.path} shows no tissue. Check that it is the scan, and not a blank or a label.")
    return overview


def optical_density(rgb: Array, glass: Array) -> Array:
    return np.asarray(np.log10(glass / np.maximum(rgb, 1), dtype=np.float32))


def _padding(rgb: Array) -> Array:
    """Black that reaches the picture's edge, with its blurred rim."""
    black = rgb.max(axis=0) <= BLACK
    if not black.any():
        return np.asarray(black)
    parts, _ = ndimage.label(black)
    at_edge = np.unique(np.r_[parts[0], parts[-1], parts[:, 0], parts[:, -1]])
    return np.asarray(ndimage.maximum_filter(np.isin(parts, at_edge[at_edge > 0]), 7))


def _glass_colour(rgb: Array) -> Array:
    """Glass is bright, grey and even. Pure white is more often padding, and counts only if nothing else does."""
    rows, columns = (side // 6 for side in rgb.shape[1:])
    blocks = rgb[:, : 6 * rows, : 6 * columns].reshape(3, rows, 6, columns, 6).transpose(0, 1, 3, 2, 4)
    blocks = blocks.reshape(3, -1, 36).astype(np.float32)
    colours, spread = blocks.mean(axis=2), blocks.mean(axis=0).std(axis=1)
    darkest = colours.min(axis=0)
    even = (spread < 2.5) & (darkest > 180) & (np.ptp(colours, axis=0) < 25)
    tinted = even & (darkest < 253)
    if tinted.sum() <= max(0.01 * len(tinted), 0.1 * even.sum()):
        return np.full(3, 255.0)
    colour = np.asarray(np.median(colours[:, tinted], axis=1), float)
    # Beside pure white, a pale counterstain could pass for glass, but it is darker and grainier.
    is_counterstain = tinted.sum() < 0.9 * even.sum() and colour.min() < 228 and np.median(spread[tinted]) > 1
    return np.full(3, 255.0) if is_counterstain else colour
