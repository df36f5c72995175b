"""Overlap of two masks, and the distances between their surfaces."""

from dataclasses import dataclass

import numpy as np

from ProstateCADLib.grids import Array


@dataclass(frozen=True)
class SurfaceDistances:
    """From each surface voxel of either mask to the nearest of the other's, both directions pooled."""

    hausdorff_mm: float
    hausdorff95_mm: float
    mean_surface_distance_mm: float


def dice(first: Array, second: Array) -> float:
    """The Dice coefficient of two boolean arrays of one shape. Two empty masks agree, and score 1."""
    if first.shape != second.shape:
        raise ValueError(f"Masks of shapes {first.shape} and {second.shape} are not on one grid.")
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return float(2 * np.count_nonzero(np.logical_and(first, second)) / total) if total else 1.0


def surface_distances(first: Array, second: Array, spacing_mm: Array) -> SurfaceDistances | None:
    """Of two boolean arrays, with the spacing along each of their axes. None if either is empty."""
    from scipy import ndimage, spatial

    if not (first.any() and second.any()):
        return None
    one, other = (np.argwhere(mask & ~ndimage.binary_erosion(mask)) * spacing_mm for mask in (first, second))
    gaps = np.concatenate(
        [spatial.KDTree(to, balanced_tree=False).query(start)[0] for start, to in ((one, other), (other, one))]
    )
    return SurfaceDistances(float(gaps.max()), float(np.percentile(gaps, 95)), float(gaps.mean()))
