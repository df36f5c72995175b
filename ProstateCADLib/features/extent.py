"""The size of a region, as a radiologist measures it."""

import numpy as np

from ProstateCADLib.grids import Array


def longest_diameter_mm(region: Array, spacing_zyx_mm: Array) -> float:
    """The longest line within one slice of a boolean (z, y, x) region, from edge to edge of its pixels."""
    pixel_mm = spacing_zyx_mm[1:]
    longest = 0.0
    for plane in region[region.any(axis=(1, 2))]:
        pixels = np.argwhere(plane) * pixel_mm
        # The ends of the longest line are the first or last pixels of their rows.
        turns = np.flatnonzero(np.diff(pixels[:, 0]))
        ends = pixels[np.r_[0, turns, turns + 1, -1]]
        longest = max(longest, np.linalg.norm(ends[:, None] - ends, axis=2).max() + pixel_mm.min())
    return float(longest)
