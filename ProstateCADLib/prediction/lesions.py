"""Measures each suspicious region, and draws attention boxes round the first few."""

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.features.extent import longest_diameter_mm
from ProstateCADLib.grids import (
    Array,
    axes_lps,
    image_like,
    in_lps_order,
    positions_lps,
    resample_labels,
    spacing_zyx,
    to_array,
    voxel_volume_ml,
)
from ProstateCADLib.prediction.findings import Box, Lesion, Vector
from ProstateCADLib.prediction.inputs import AlignedImages
from ProstateCADLib.prediction.regions import Region, find_regions
from ProstateCADLib.segmentation.sectors import SECTOR_NAMES, sector_labels

MOST_BOXES = 4
BOX_MARGIN_MM = (2.0, 2.0, 0.0)
"""Within the slice, so that the box's line does not cover the lesion's border."""


def find_lesions(
    probability: sitk.Image, images: AlignedImages, threshold: float
) -> tuple[tuple[Lesion, ...], sitk.Image]:
    """The lesions that score at least `threshold`, best first, and a label map in which lesion n has value n."""
    grid = in_lps_order(probability)
    adc, sectors = to_array(in_lps_order(images.adc)), to_array(sector_labels(in_lps_order(images.zones)))
    labels = np.zeros(adc.shape, np.uint8)
    lesions = []
    for number, region in enumerate(find_regions(to_array(grid), threshold), start=1):
        where = tuple(region.voxels.T)
        labels[where] = number
        sector = _sector(region, sectors, spacing_zyx(grid))
        known_adc = adc[where][adc[where] > 0]
        lesions.append(
            Lesion(
                score=region.peak,
                centre_lps_mm=_vector(positions_lps(grid, region.centre)),
                zone="PZ" if "PZ" in sector else "TZ",
                sector=sector,
                diameter_mm=longest_diameter_mm(labels == number, spacing_zyx(grid)),
                volume_ml=len(region.voxels) * voxel_volume_ml(grid),
                adc_mean=float(known_adc.mean()) if known_adc.size else None,
                box=_box(region, grid) if number <= MOST_BOXES else None,
            )
        )
    return tuple(lesions), resample_labels(image_like(labels, grid), probability)


def _sector(region: Region, sectors: Array, spacing_mm: Array) -> str:
    """The sector that holds most of the region; for one wholly outside the capsule, the nearest."""
    counts = np.bincount(sectors[tuple(region.voxels.T)], minlength=2)[1:]
    if counts.any():
        return SECTOR_NAMES[int(counts.argmax()) + 1]
    gland = np.argwhere(sectors)
    nearest = gland[np.linalg.norm((gland - region.centre) * spacing_mm, axis=1).argmin()]
    return SECTOR_NAMES[int(sectors[tuple(nearest)])]


def _box(region: Region, grid: sitk.Image) -> Box:
    low, high = region.voxels.min(0), region.voxels.max(0)
    size_mm = (high - low + 1)[::-1] * grid.GetSpacing() + 2 * np.array(BOX_MARGIN_MM)
    x, y, z = map(_vector, axes_lps(grid).T)
    return Box(_vector(positions_lps(grid, (low + high) / 2)), _vector(size_mm), (x, y, z))


def _vector(values: Array) -> Vector:
    return float(values[0]), float(values[1]), float(values[2])
