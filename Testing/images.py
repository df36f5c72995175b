"""Small images for tests."""

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation


def volume(voxels, spacing=(1.0, 1.0, 3.0), origin=(0.0, 0.0, 0.0), tilt_deg=0):
    """A (z, y, x) array as an image in LPS order, tilted about the left-right axis."""
    image = sitk.GetImageFromArray(voxels.astype(np.uint8) if voxels.dtype == bool else voxels)
    image.SetSpacing(spacing)
    image.SetOrigin(origin)
    image.SetDirection(Rotation.from_euler("x", tilt_deg, degrees=True).as_matrix().ravel())
    return image


def ellipsoid(radii_mm, centre_mm=(40, 40, 30), shape=(21, 81, 81), spacing=(1.0, 1.0, 3.0)):
    """A boolean array. Radii and centre are x, y, z, measured from the first voxel."""
    z, y, x = np.indices(shape)
    return sum(((i * s - c) / r) ** 2 for i, s, c, r in zip((x, y, z), spacing, centre_mm, radii_mm, strict=True)) <= 1


def zones_array():
    """A gland of 24 x 20 x 21 mm radii, whose peripheral zone wraps the back and sides of the rest."""
    gland = ellipsoid((24, 20, 21))
    return (gland * (1 + ellipsoid((17, 17, 24), (40, 34, 30)))).astype(np.uint8)
