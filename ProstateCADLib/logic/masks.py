"""Small masks placed on a large grid."""

import itertools
from collections.abc import Iterable

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.grids import empty_grid, image_like, positions_lps, resample_labels, to_array


def paint(masks: Iterable[tuple[int, sitk.Image]], grid: sitk.Image) -> sitk.Image:
    """A label map of masks with their values. Only the voxels that a mask reaches are resampled."""
    labels = np.zeros(grid.GetSize()[::-1], np.uint8)
    for value, mask in masks:
        corners = itertools.product(*((-0.5, size - 0.5) for size in mask.GetSize()))
        points = map(mask.TransformContinuousIndexToPhysicalPoint, corners)
        reached = np.array([grid.TransformPhysicalPointToIndex(point) for point in points])
        low, high = reached.min(axis=0).clip(0), np.minimum(reached.max(axis=0) + 1, grid.GetSize())
        if (low < high).all():
            part = empty_grid(grid, high - low, grid.GetSpacing(), positions_lps(grid, low[::-1]))
            labels[tuple(map(slice, low[::-1], high[::-1]))][to_array(resample_labels(mask, part)) > 0] = value
    return image_like(labels, grid)
