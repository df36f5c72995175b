"""A lesion's voxels in a form that is small, cannot change, and is stored as plain numbers."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.grids import Array, image_like, resample_labels, to_array


@dataclass(frozen=True)
class Grid:
    """The T2W's geometry, along x, y and z."""

    size: tuple[int, int, int]
    spacing_mm: tuple[float, float, float]
    origin_lps_mm: tuple[float, float, float]
    direction: tuple[float, ...]

    @classmethod
    def of(cls, image: sitk.Image) -> "Grid":
        return cls(image.GetSize(), image.GetSpacing(), image.GetOrigin(), image.GetDirection())

    def image(self) -> sitk.Image:
        """All zeros."""
        image = sitk.Image(self.size, sitk.sitkUInt8)
        image.SetSpacing(self.spacing_mm)
        image.SetOrigin(self.origin_lps_mm)
        image.SetDirection(self.direction)
        return image


@dataclass(frozen=True)
class Outline:
    """Runs of voxels on a Grid, counted with x fastest and z slowest."""

    starts: tuple[int, ...]
    lengths: tuple[int, ...]

    @classmethod
    def of_indices(cls, indices_zyx: Array, grid: Grid) -> "Outline":
        """Indices beyond the grid are left out."""
        inside = ((indices_zyx >= 0) & (indices_zyx < grid.size[::-1])).all(axis=1)
        flat = np.unique(np.ravel_multi_index(tuple(indices_zyx[inside].T), grid.size[::-1]))
        firsts = np.flatnonzero(np.diff(flat, prepend=-2) > 1)
        return cls(tuple(flat[firsts].tolist()), tuple(np.diff(firsts, append=len(flat)).tolist()))

    @classmethod
    def of_mask(cls, mask: sitk.Image, grid: Grid) -> "Outline":
        """`mask` may lie on any grid."""
        flat = np.flatnonzero(to_array(resample_labels(mask, grid.image())) != 0)
        return cls.of_indices(np.column_stack(np.unravel_index(flat, grid.size[::-1])), grid)

    def __len__(self) -> int:
        return sum(self.lengths)

    def flat(self) -> Array:
        lengths = np.array(self.lengths, int)
        return np.asarray(np.repeat(np.array(self.starts, int) - np.cumsum(lengths) + lengths, lengths)) + np.arange(
            len(self)
        )

    def indices(self, grid: Grid) -> Array:
        """Shaped (n, 3), as (z, y, x)."""
        return np.column_stack(np.unravel_index(self.flat(), grid.size[::-1]))

    def mask(self, grid: Grid) -> sitk.Image:
        return paint([(self, 1)], grid)


def paint(outlines: list[tuple[Outline, int]], grid: Grid) -> sitk.Image:
    """A label map of outlines with their values. Where two overlap, the earlier one wins."""
    labels = np.zeros(grid.size[::-1], np.uint8)
    for outline, value in reversed(outlines):
        labels.ravel()[outline.flat()] = value
    return image_like(labels, grid.image())
