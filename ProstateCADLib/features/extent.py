"""The size of a region, as a radiologist measures it."""

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import pdist

from ProstateCADLib.grids import Array


def longest_diameter_mm(region: Array, spacing_zyx_mm: Array) -> float:
    """The longest line within one slice of a boolean (z, y, x) region, from edge to edge of its pixels."""
    pixel_mm = spacing_zyx_mm[1:]
    longest = 0.0
    for plane in region[region.any(axis=(1, 2))]:
        rim = np.argwhere(plane & ~ndimage.binary_erosion(plane)) * pixel_mm
        longest = max(longest, pdist(rim).max(initial=0) + pixel_mm.min())
    return float(longest)
