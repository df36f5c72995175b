"""From a probability map to separate regions, the most suspicious first."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ProstateCADLib.grids import Array

MOST_REGIONS = 12
OUTLINE_SHARES = (0.4, 0.55, 0.7)
"""A region is outlined at the first of these shares of its peak that parts it from the stronger regions."""


@dataclass(frozen=True)
class Region:
    peak: float
    voxels: Array
    """Indices, shaped (n, 3)."""
    centre: Array
    """The mean index, weighted by probability."""


def find_regions(probability: Array, least_peak: float) -> list[Region]:
    """The regions whose peaks reach `least_peak`. Raising it drops regions from the end, and changes no other."""
    bounds = ndimage.find_objects(
        ((probability > 0) & (probability >= least_peak * OUTLINE_SHARES[0])).astype(np.uint8)
    )
    if not bounds:
        return []
    values, corner = probability[bounds[0]], np.array([axis.start for axis in bounds[0]])
    summits = np.argwhere((values == ndimage.maximum_filter(values, 3)) & (values >= least_peak) & (values > 0))
    regions: list[Region] = []
    taken = np.zeros(values.shape, bool)
    for summit in map(tuple, summits[np.argsort(-values[tuple(summits.T)], kind="stable")]):
        inside = None if taken[summit] else _outline(values, summit, taken)
        if inside is not None:
            taken |= inside
            voxels = np.argwhere(inside) + corner
            regions.append(Region(float(values[summit]), voxels, np.average(voxels, 0, values[inside])))
        if len(regions) == MOST_REGIONS:
            break
    return regions


def _outline(values: Array, summit: tuple[int, ...], taken: Array) -> Array | None:
    """None for a summit that is only the shoulder of a higher one."""
    for share in OUTLINE_SHARES:
        parts, _ = ndimage.label(values >= share * values[summit], np.ones((3, 3, 3)))
        inside: Array = parts == parts[summit]
        if not taken[inside].any() and values[inside].max() <= values[summit]:
            return inside
    return None
