"""A small phantom given by formulas of position, so that every way of storing it has an exact expected value.

The gland has an ADC of 1500, and one 8 mm lesion in the patient's left posterior apex has 700.
"""

from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from ProstateCADLib.grids import image_like, positions_lps, to_array

GLAND_CENTRE = np.array([31.0, -52.0, 118.0])
LESION_CENTRE = GLAND_CENTRE + np.array([5.0, 3.5, -4.5])
B_VALUES = (50, 800, 1400)


@dataclass(frozen=True)
class Scan:
    size: tuple = (64, 64, 12)
    spacing: tuple = (0.5, 0.5, 3.0)
    tilt_deg: float = 0
    shift_mm: tuple = (0, 0, 0)
    """Moves the slices over the patient."""
    moved_mm: tuple = (0, 0, 0)
    """Moves the patient under the slices."""

    def but(self, **changes):
        return replace(self, **changes)

    def blank(self):
        image = sitk.Image(self.size, sitk.sitkFloat32)
        axes = Rotation.from_euler("x", self.tilt_deg, degrees=True).as_matrix()
        image.SetSpacing(self.spacing)
        image.SetDirection(axes.ravel())
        image.SetOrigin(GLAND_CENTRE + self.shift_mm - axes @ ((np.array(self.size) - 1) / 2 * self.spacing))
        return image

    def paint(self, outside, gland, lesion):
        blank = self.blank()
        points = positions_lps(blank, np.moveaxis(np.indices(self.size[::-1]), 0, -1)) - self.moved_mm
        in_gland = np.linalg.norm((points - GLAND_CENTRE) / (13, 11, 15), axis=-1) <= 1
        in_lesion = np.linalg.norm(points - LESION_CENTRE, axis=-1) <= 4
        return image_like(np.select([in_lesion, in_gland], [lesion, gland], outside).astype(np.float32), blank)

    def t2w(self):
        return self.paint(120, 400, 180)

    def adc(self):
        return self.paint(1200, 1500, 700)

    def dwi(self, b):
        return self.paint(*(np.array([900, 3000, 2000]) * np.exp(-b * 1e-6 * np.array([1200, 1500, 700]))))

    def lesion(self):
        return sitk.Cast(self.paint(0, 0, 1), sitk.sitkUInt8)

    def phase(self, number):
        return self.paint(100, 200 + 10 * number, 200 + 50 * number)


SCAN = Scan()


def at_lesion(image):
    return image[image.TransformPhysicalPointToIndex(LESION_CENTRE)]


def centre_of(image, low, high):
    """The mean position of the voxels with values in a range."""
    voxels = to_array(image)
    return positions_lps(image, np.argwhere((voxels > low) & (voxels < high))).mean(axis=0)


def fitted_lesion_adc(study):
    b_values = list(study.dwi)
    return -1e6 * np.polyfit(b_values, np.log([at_lesion(study.dwi[b]) for b in b_values]), 1)[0]


def assert_same_image(actual, expected, atol=0.51):
    """The default allows for storing whole numbers."""
    assert actual.GetSize() == expected.GetSize()
    np.testing.assert_allclose(actual.GetOrigin(), expected.GetOrigin(), atol=1e-3)
    np.testing.assert_allclose(actual.GetSpacing(), expected.GetSpacing(), atol=1e-4)
    np.testing.assert_allclose(actual.GetDirection(), expected.GetDirection(), atol=1e-5)
    np.testing.assert_allclose(to_array(actual), to_array(expected), rtol=0, atol=atol)


def write_volumes(folder, suffix=".nii.gz", **images):
    folder.mkdir(parents=True, exist_ok=True)
    for name, image in images.items():
        sitk.WriteImage(image, str(folder / (name + suffix)), True)
    return folder
