"""The size of a region, as a radiologist measures it. Regions are boolean (z, y, x) arrays."""

import numpy as np
from scipy import ndimage

from ProstateCADLib.grids import Array

CONTACT_WITHIN_MM = 1.5
"""Neither a lesion's outline nor the gland's is known more closely."""


def longest_diameter_mm(region: Array, spacing_zyx_mm: Array) -> float:
    """The longest line within one slice, from edge to edge of its pixels."""
    pixel_mm = spacing_zyx_mm[1:]
    longest = 0.0
    for plane in region[region.any(axis=(1, 2))]:
        pixels = np.argwhere(plane) * pixel_mm
        # The ends of the longest line are the first or last pixels of their rows.
        turns = np.flatnonzero(np.diff(pixels[:, 0]))
        ends = pixels[np.r_[0, turns, turns + 1, -1]]
        longest = max(longest, np.linalg.norm(ends[:, None] - ends, axis=2).max() + pixel_mm.min())
    return float(longest)


def widest_slice(region: Array, spacing_zyx_mm: Array) -> int:
    """The slice of the longest diameter; of equals, the fullest."""
    sizes = [(longest_diameter_mm(plane[None], spacing_zyx_mm), plane.sum()) for plane in region]
    return sizes.index(max(sizes))


def diameters_mm(region: Array, spacing_zyx_mm: Array) -> tuple[float, float, float]:
    """The longest line within a slice, the extent across it in that slice, and the extent across the slices."""
    plane, pixel_mm = region[widest_slice(region, spacing_zyx_mm)], spacing_zyx_mm[1:]
    rim = np.argwhere(plane & ~ndimage.binary_erosion(plane)) * pixel_mm
    distances = np.linalg.norm(rim[:, None] - rim, axis=2)
    start, end = np.unravel_index(distances.argmax(), distances.shape)
    dy, dx = (rim[end] - rim[start]) / (distances.max() or 1)
    slices = np.ptp(np.flatnonzero(region.any(axis=(1, 2)))) + 1
    edge_mm = pixel_mm.min()
    return float(distances.max() + edge_mm), float(np.ptp(rim @ (dx, -dy)) + edge_mm), float(slices * spacing_zyx_mm[0])


def capsule_contact_mm(region: Array, gland: Array, spacing_zyx_mm: Array) -> float:
    """The longest chord, within one slice, of the gland's outline where the region reaches it."""
    pixel_mm, longest = spacing_zyx_mm[1:], 0.0
    for plane, section in zip(region, gland, strict=True):
        # The edge of the array is no capsule.
        outline = section & ~ndimage.binary_erosion(section, border_value=1)
        if not (plane.any() and outline.any()):
            continue
        distance_mm, nearest = ndimage.distance_transform_edt(~outline, pixel_mm, return_indices=True)
        # Carried straight to the outline, so that the tolerance does not lengthen the contact.
        touched = np.zeros_like(outline)
        touched[tuple(nearest[:, plane & (distance_mm <= CONTACT_WITHIN_MM)])] = True
        longest = max(longest, longest_diameter_mm(touched[None], spacing_zyx_mm))
    return longest
