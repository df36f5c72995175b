"""What the zone network sees, in training and in use alike."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.grids import Array, axes_lps, empty_grid, positions_lps

GRAPH = "zones.onnx"
SPACING_MM = (0.8, 0.8, 3.0)
OWN_SLICES_MM = (2.0, 5.0)
"""Slices this far apart are taken as they are: blending neighbours would blur the apex and the base."""
SIZE_STEP = (16, 16, 4)
"""The network's pooling needs x, y and z to be multiples of these."""
BRIGHTEST_PERCENTILE = 99.8

Voxels = TypeVar("Voxels", bound=Any)


def spacing_for(t2w: sitk.Image, own_slices_mm: Sequence[float] = OWN_SLICES_MM) -> Array:
    slice_mm = t2w.GetSpacing()[2]
    own = bool(own_slices_mm) and own_slices_mm[0] <= round(slice_mm, 2) <= own_slices_mm[1]
    return np.array([*SPACING_MM[:2], slice_mm if own else SPACING_MM[2]])


def window(t2w: sitk.Image, centre_lps_mm: Array, extent_mm: Array, spacing_mm: Array) -> sitk.Image:
    """An empty grid on the axes of `t2w`, at least `extent_mm` across, of a size that the network takes."""
    size = np.ceil(np.round(extent_mm / spacing_mm / SIZE_STEP, 3)).astype(int) * SIZE_STEP
    corner = (centre_lps_mm - t2w.GetOrigin()) @ axes_lps(t2w) - (size - 1) / 2 * spacing_mm
    # Starting on a slice keeps slices of the network's own thickness sharp, rather than blending neighbours.
    slice_mm = t2w.GetSpacing()[2]
    corner[2] = np.floor(corner[2] / slice_mm + 0.51) * slice_mm
    return empty_grid(t2w, size, spacing_mm, t2w.GetOrigin() + axes_lps(t2w) @ corner)


def whole_view(t2w: sitk.Image, spacing_mm: Array, at_most_mm: float) -> sitk.Image:
    """The `window` on the middle of the image."""
    size = np.array(t2w.GetSize())
    centre = positions_lps(t2w, (size[::-1] - 1) / 2)
    return window(t2w, centre, np.minimum(size * t2w.GetSpacing(), at_most_mm), spacing_mm)


def intensities(t2w: sitk.Image, grid: sitk.Image) -> tuple[Array, Array]:
    """The T2W on `grid` from 0 to 1, and where the scan reaches."""
    voxels = sitk.GetArrayFromImage(sitk.Resample(t2w, grid, sitk.Transform(), sitk.sitkLinear, np.nan))
    scanned = ~np.isnan(voxels)
    if not scanned.any():
        return np.zeros_like(voxels), scanned
    # Some data sets pad a scan with blank slices.
    scanned &= (np.fmax.reduce(voxels, axis=(1, 2)) > np.fmin.reduce(voxels, axis=(1, 2)))[:, None, None]
    if not scanned.any():
        return np.zeros_like(voxels), scanned
    darkest, brightest = np.percentile(voxels[scanned], (0, BRIGHTEST_PERCENTILE))
    scaled = np.clip((voxels - darkest) / max(brightest - darkest, 1e-30), 0, 1)
    return np.where(scanned, scaled, 0).astype(np.float32), scanned


def standardised(voxels: Voxels, scanned: Voxels) -> Voxels:
    """Zero mean and unit variance over the scanned voxels, and zero elsewhere; for arrays and tensors."""
    count = scanned.sum() + 1e-6
    centred = (voxels - (voxels * scanned).sum() / count) * scanned
    result: Voxels = centred / (((centred**2).sum() / count) ** 0.5 + 1e-6)
    return result
