"""Where a voxel lies in the gland, and how it compares with its surroundings and with the other side."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ProstateCADLib.grids import Array, spacing_zyx, to_array

DEEPEST_MM = 8
FINE_MM, MIDDLE_MM, COARSE_MM = 1.5, 3.0, 8.0
THROUGH_PLANE_SHARE = 0.7
"""Slices are thick, so they are smoothed across less than within."""


class GlandContext:
    """Feature maps over one gland. Its mask, and the arrays given and returned, share one grid in LPS order.

    Values mean something only inside the gland. Crop the grid to the gland first: the work grows with the grid.
    """

    def __init__(self, gland: sitk.Image) -> None:
        self.grid = gland
        self.inside = to_array(gland) > 0
        self.spacing_mm = spacing_zyx(gland)
        self._voxels = np.argwhere(self.inside)

    def position(self) -> dict[str, Array]:
        """Depth below the capsule, and place from -1 to 1 across the gland's extent."""
        low, high = self._voxels.min(0), self._voxels.max(0)
        indices: tuple[Array, ...] = np.indices(self.inside.shape, sparse=True)
        upward, backward, leftward = (
            np.broadcast_to((index - (first + last) / 2) / ((last - first + 1) / 2), self.inside.shape)
            for index, first, last in zip(indices, low, high, strict=True)
        )
        # Without a rim of background, a gland that fills its grid would have no surface there.
        depth_mm = ndimage.distance_transform_edt(np.pad(self.inside, 1), self.spacing_mm)[1:-1, 1:-1, 1:-1]
        return {
            "depth_mm": np.minimum(depth_mm, DEEPEST_MM),
            "sideways": np.abs(leftward),
            "backward": backward,
            "upward": upward,
        }

    def comparisons(self, values: Array) -> dict[str, Array]:
        """Means at two scales, local contrast and left-right asymmetry. NaN marks a missing value."""
        fine, middle, coarse = (self.smooth(values, mm) for mm in (FINE_MM, MIDDLE_MM, COARSE_MM))
        return {"fine": fine, "middle": middle, "contrast": middle - coarse, "asymmetry": middle - self.mirror(middle)}

    def smooth(self, values: Array, sigma_mm: float) -> Array:
        """A Gaussian mean over the gland's known voxels; far from any, it fades to their median."""
        known = self.inside & ~np.isnan(values)
        sigma = sigma_mm / self.spacing_mm * (THROUGH_PLANE_SHARE, 1, 1)
        usual = np.median(values[known]) if known.any() else 0.0
        total, weight = (
            ndimage.gaussian_filter(np.where(known, term, 0).astype(np.float32), sigma, mode="constant", truncate=3)
            for term in (values - usual, 1)
        )
        return np.asarray(usual + total / (weight + 1e-2))

    def mirror(self, values: Array) -> Array:
        """The values from the other side of the gland's midline."""
        columns = np.arange(values.shape[2])
        opposite = np.clip(2 * self._voxels[:, 2].mean() - columns, 0, columns[-1])
        before = opposite.astype(int)
        after, share = np.minimum(before + 1, columns[-1]), opposite - before
        return np.asarray(values[..., before] * (1 - share) + values[..., after] * share)
