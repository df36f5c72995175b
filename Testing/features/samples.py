"""Small images for the feature tests."""

import numpy as np
import SimpleITK as sitk


def volume(voxels, spacing=(0.5, 0.5, 3.0)):
    voxels = np.asarray(voxels)
    image = sitk.GetImageFromArray(voxels.astype(np.uint8) if voxels.dtype == bool else voxels)
    image.SetSpacing(spacing)
    return image


def noise(seed=0, shape=(5, 14, 16)):
    """Whole numbers like an ADC map's, in 1e-6 mm²/s."""
    return np.random.default_rng(seed).normal(1000, 150, shape).round().astype(np.float32)


def block(shape=(5, 14, 16)):
    inside = np.zeros(shape, np.uint8)
    inside[1:-1, 3:-3, 3:-3] = 1
    return inside
