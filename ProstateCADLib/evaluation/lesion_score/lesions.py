"""From two masks to discrete lesions, and which predicted lesion belongs to which true one.

Arrays are slices or volumes. Sizes are the published ones, from voxels of 0.6 mm into millimetres.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, spatial

from ProstateCADLib.grids import Array

PUBLISHED_VOXEL_MM = 0.6
MEDIAN_REACH_MM = 1 * PUBLISHED_VOXEL_MM
DILATION_REACH_MM = 2 * PUBLISHED_VOXEL_MM
SPECK_MM2 = 75 * PUBLISHED_VOXEL_MM**2
SPECK_MM3 = 3 * SPECK_MM2
"""The same area on one slice of 3 mm."""
ASSOCIATION_MM = 3.0
MARGIN_MM = 2 * (MEDIAN_REACH_MM + DILATION_REACH_MM)
"""Cropping this far from the masks changes nothing."""
ROUNDING = 1 + 1e-5
"""Lets a size that equals a limit do so, although files store spacing in single precision."""

FALSE_LESION = -1


@dataclass(frozen=True)
class Association:
    truth: Array
    """True lesion n has value n."""
    prediction: Array
    """Predicted lesion n has value n."""
    owner: Array
    """For each predicted voxel, the true lesion that it belongs to, or `FALSE_LESION`."""


def identify(mask: Array, spacing_mm: Array, *, smooth: bool = False) -> Array:
    """Number the lesions: voxels that a dilation joins are one, and specks are dropped. Predictions are smoothed."""
    if smooth:
        mask = ndimage.uniform_filter(mask, _kernel(MEDIAN_REACH_MM, spacing_mm), np.float32, "constant") > 0.5
    grown = ndimage.maximum_filter(mask, _kernel(DILATION_REACH_MM, spacing_mm), mode="constant")
    labels = ndimage.label(grown, np.ones((3,) * mask.ndim))[0] * mask
    kept = np.bincount(labels.ravel()) * np.prod(spacing_mm) > (SPECK_MM2 if mask.ndim == 2 else SPECK_MM3) * ROUNDING
    kept[0] = False
    return np.asarray((np.cumsum(kept, dtype=np.int32) * kept)[labels])


def associate(truth: Array, prediction: Array, spacing_mm: Array) -> Association:
    """Of numbered lesions. One within reach of several true lesions is split, each voxel going to the nearest."""
    inside = prediction > 0
    points, lesion = np.argwhere(inside) * spacing_mm, prediction[inside]
    chosen, nearest = np.full(len(points), FALSE_LESION), np.full(len(points), np.inf)
    for number, box in enumerate(ndimage.find_objects(truth) if len(points) else [], 1):
        members = (np.argwhere(truth[box] == number) + [side.start for side in box]) * spacing_mm
        tree = spatial.KDTree(members, balanced_tree=False)
        close = np.isfinite(tree.query(points, distance_upper_bound=ASSOCIATION_MM * ROUNDING)[0])
        reached = np.flatnonzero(np.isin(lesion, lesion[close]))
        distance = tree.query(points[reached])[0]
        nearer = distance < nearest[reached]
        chosen[reached[nearer]], nearest[reached[nearer]] = number, distance[nearer]
    owner = np.zeros(prediction.shape, np.int32)
    owner[inside] = chosen
    return Association(truth, prediction, owner)


def _kernel(reach_mm: float, spacing_mm: Array) -> list[int]:
    return [2 * int(reach_mm / step * ROUNDING + 0.5) + 1 for step in spacing_mm]
