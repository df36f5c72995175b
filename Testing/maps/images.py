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
