"""The same patient, scanned again or with other slices, as far as one T2W can imitate that."""

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.grids import image_like, in_lps_order, positions_lps, resample, to_array

TURN_DEG, SHIFT_MM = 6, 6
LOG_BIAS, NOISE_SHARE = 0.3, 0.03


def rescanned(t2w, seed):
    """In a new pose, and so cut at new slice positions, with a new bias field and more Rician noise."""
    random = np.random.default_rng(seed)
    centre = positions_lps(t2w, (np.array(t2w.GetSize()[::-1]) - 1) / 2)
    turns, shift = np.radians(random.uniform(-TURN_DEG, TURN_DEG, 3)), random.uniform(-SHIFT_MM, SHIFT_MM, 3)
    pose = sitk.Euler3DTransform(centre.tolist(), *turns, (shift * [1, 1, 0.5]).tolist())
    voxels = to_array(
        sitk.Resample(t2w, pose, sitk.sitkLinear, 0, sitk.sitkFloat32, useNearestNeighborExtrapolator=True)
    )
    axes = np.meshgrid(*(np.linspace(-1, 1, size) for size in voxels.shape), indexing="ij", sparse=True)
    bias = np.exp(sum(np.polyval([*random.uniform(-LOG_BIAS, LOG_BIAS, 2), 0], axis) for axis in axes))
    noise = random.normal(0, NOISE_SHARE * np.percentile(voxels, 99), (2, *voxels.shape))
    return image_like(np.hypot(voxels * bias + noise[0], noise[1]).astype(np.float32), t2w)


def with_slices(t2w, thickness_mm):
    """Each new slice is the mean of five planes through it. Thinner slices hold no more detail than the old ones."""
    t2w = in_lps_order(sitk.Cast(t2w, sitk.sitkFloat32))
    *pixels_mm, slice_mm = t2w.GetSpacing()
    fine = sitk.Image([*t2w.GetSize()[:2], 5 * int(t2w.GetDepth() * slice_mm / thickness_mm)], sitk.sitkUInt8)
    fine.SetSpacing([*pixels_mm, thickness_mm / 5])
    fine.SetDirection(t2w.GetDirection())
    fine.SetOrigin(t2w.TransformContinuousIndexToPhysicalPoint([0, 0, thickness_mm / 10 / slice_mm - 0.5]))
    return sitk.BinShrink(resample(t2w, fine), [1, 1, 5])
