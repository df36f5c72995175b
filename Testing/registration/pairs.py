"""Phantom images of one anatomy in several contrasts, each scanned through a known displacement or distortion."""

from functools import cache

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.transform import Rotation

from ProstateCADLib.grids import image_like, positions_lps
from ProstateCADLib.registration.transforms import map_points

CENTRE = np.array([-35.0, 120.0, -260.0])  # far from zero, where a misplaced centre of rotation shows
GLAND_RADII = np.array([24.0, 19.0, 20.0])
CONTRASTS = {  # fat, muscle, bone, wall, urine, peripheral, transition, bright nodule, dark nodule
    "t2w": (470, 80, 330, 130, 820, 600, 280, 480, 160),
    "diffusion": (40, 100, 30, 190, 900, 560, 400, 540, 330),
    "dce": (330, 190, 420, 260, 60, 250, 430, 300, 560),
}
VOXELS = {"t2w": (0.7, 3.0), "diffusion": (2.0, 3.6), "dce": (1.5, 3.0)}
_LATTICE_MM, _HALF = 1.0, np.array([80, 80, 60])


@cache
def _tissues():
    """Indices into a contrast, in (x, y, z) order."""
    random = np.random.default_rng(1)
    tissues = np.zeros(2 * _HALF + 1, np.uint8)

    def draw(tissue, centre, radii, only_in=range(9)):
        block = tuple(slice(max(int(c - r), 0), int(c + r) + 2) for c, r in zip(centre + _HALF, radii, strict=True))
        axes = (
            ((np.arange(2 * h + 1)[b] - h - c) / r) ** 2 for h, b, c, r in zip(_HALF, block, centre, radii, strict=True)
        )
        tissues[block][(sum(np.ix_(*axes)) < 1) & np.isin(tissues[block], only_in)] = tissue

    for side in (-1, 1):
        draw(1, (47 * side, 2, 4 * side), (13, 40, 55))
        draw(1, (27 * side, 16, -18), (4, 30, 26))
        draw(2, (21 * side, -42, -8), (17, 8, 22))
    for _ in range(60):
        draw(1, random.uniform(-45, 45, 3), random.uniform(1.5, 5, 3), only_in=[0])
    draw(3, (1, 33, 0), (15, 12, 58))
    draw(3, (0, -14, 40), (33, 28, 24))
    draw(4, (0, -14, 40), (29, 24, 20))
    draw(5, (0, 0, 0), GLAND_RADII)
    draw(6, (1, -5, 4), (17, 14, 19), only_in=[5])
    for number in range(24):
        draw(7 + number % 2, random.uniform(-15, 15, 3), random.uniform(2.5, 5, 3), only_in=[6])
    draw(8, (13, 11, -7), (5, 5, 5))
    return tissues


def scan(contrast, to_anatomy=None, *, like=None, seed=0):
    """An oblique scan with partial volumes, shading and Rician noise. `to_anatomy` says what lies at each point.

    `contrast` is a name, or a value for each tissue; `like` names the contrast whose voxel size to use.
    """
    pixel_mm, slice_mm = VOXELS[like or contrast]
    size = np.array([round(124 / pixel_mm), round(120 / pixel_mm), round(72 / slice_mm)])
    grid = sitk.Image(size.tolist(), sitk.sitkFloat32)
    grid.SetSpacing((pixel_mm, pixel_mm, slice_mm))
    tilt = Rotation.from_euler("x", 12, degrees=True).as_matrix()
    grid.SetDirection(tilt.ravel())
    grid.SetOrigin(CENTRE + np.array([2, -3, 1]) - tilt @ ((size - 1) * grid.GetSpacing() / 2))

    split = np.array([3, *[2 if pixel_mm > 1 else 1] * 2])
    indices = (np.moveaxis(np.indices(size[::-1] * split), 0, -1) + 0.5) / split - 0.5
    points = positions_lps(grid, indices).reshape(-1, 3).T
    lattice = ((to_anatomy(points) if to_anatomy else points) - CENTRE[:, None]) / _LATTICE_MM + _HALF[:, None]
    values = np.array(CONTRASTS.get(contrast, contrast), np.float32)[_tissues()]
    fine = ndimage.map_coordinates(values, lattice, order=1, mode="nearest")
    fine *= np.exp((points[1] - CENTRE[1]) / (150 if contrast == "t2w" else -200))
    signal = fine.reshape(np.column_stack([size[::-1], split]).ravel()).mean(axis=(1, 3, 5))
    noise = np.random.default_rng([seed, *size]).normal(0, 20, (2, *signal.shape))
    return image_like(np.hypot(signal + noise[0], noise[1]).astype(np.float32), grid)


@cache
def t2w():
    return scan("t2w")


@cache
def gland():
    positions = positions_lps(t2w(), np.moveaxis(np.indices(t2w().GetSize()[::-1]), 0, -1))
    return image_like((((positions - CENTRE) / GLAND_RADII) ** 2).sum(axis=-1) < 1, t2w())


def displacement(shift_mm=(0, 0, 0), rotation_deg=(0, 0, 0), scale=(1, 1, 1)):
    linear = Rotation.from_euler("xyz", rotation_deg, degrees=True).as_matrix() * scale
    return lambda points: linear @ (points - CENTRE[:, None]) + (CENTRE + shift_mm)[:, None]


def distortion(peak_mm=6.0, at_mm=(4, 18, -2), width_mm=13.0):
    """As gas in the rectum does to an echo-planar image: a local push along the phase direction."""

    def distorted(points):
        closeness = np.exp(-0.5 * (((points - (CENTRE + at_mm)[:, None]) / width_mm) ** 2).sum(axis=0))
        return points + np.outer([0, 1, 0], peak_mm * closeness) + np.array([[1.5], [-1], [2]])

    return distorted


def true_error_mm(transform, to_anatomy=None):
    """The mean distance over the gland between where tissue should land and where it does."""
    cube = np.random.default_rng(0).uniform(-1, 1, (3, 800))
    points = cube[:, (cube**2).sum(axis=0) < 1] * GLAND_RADII[:, None] + CENTRE[:, None]
    landed = map_points(transform, points)
    return np.linalg.norm((to_anatomy(landed) if to_anatomy else landed) - points, axis=0).mean()


MOVED = displacement((6, -8, 7), (9, -12, 11), (1.04, 0.96, 1.03))


@cache
def moved(contrast):
    return scan(contrast, MOVED)


def shifted(image, shift_mm):
    """The same voxels, which the header now places elsewhere."""
    copy = sitk.Image(image)
    copy.SetOrigin(np.add(image.GetOrigin(), shift_mm))
    return copy


def coil_profile(image, to_anatomy=None):
    """Two long opposed wires behind the gland. By Ampère's law their field is inverse to both distances."""
    points = positions_lps(image, np.indices(image.GetSize()[::-1]).reshape(3, -1).T).T
    x, y, _ = (to_anatomy(points) if to_anatomy else points) - (CENTRE + np.array([2, 31, 0]))[:, None]
    field = 1000 / np.sqrt(((x - 14) ** 2 + y**2 + 4) * ((x + 14) ** 2 + y**2 + 4))
    return image_like(field.reshape(image.GetSize()[::-1]).astype(np.float32), image)
