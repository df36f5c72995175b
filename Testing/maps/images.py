"""Small images for the tests of the maps."""

import numpy as np
import SimpleITK as sitk


def image(values, spacing=(2.0, 2.0, 3.0), origin=(-40.0, 10.0, 5.0)):
    """A 3D image; a list of values becomes one row of voxels."""
    result = sitk.GetImageFromArray(np.array(values, np.float32, ndmin=3))
    result.SetSpacing(spacing)
    result.SetOrigin(origin)
    return result


def row(result):
    return sitk.GetArrayFromImage(result).ravel()


def with_bias(original):
    """The image under a smooth field that varies about fourfold, and that field."""
    voxels = sitk.GetArrayFromImage(original)
    _, y, x = np.indices(voxels.shape)
    field = np.exp(0.5 * np.cos(np.pi * y / y.max()) + 0.3 * (x / x.max() - 0.5))
    biased = sitk.GetImageFromArray((voxels * field).astype(np.float32))
    biased.CopyInformation(original)
    return biased, field
