"""What the voxel detector knows about each voxel of the gland."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage, special

from ProstateCADLib.features.context import GlandContext
from ProstateCADLib.grids import (
    Array,
    empty_grid,
    image_like,
    in_lps_order,
    positions_lps,
    resample_known,
    resample_labels,
    to_array,
)
from ProstateCADLib.prediction.inputs import AlignedImages

PIXEL_MM = 1.0
MAP_SMOOTHING_MM = 1.5
"""About how far the sequences may still disagree once aligned."""
# Tumours grow through the capsule, and one that lies against it can look like a dent in the outline.
RIM_MM, DENT_RADIUS_MM = 2, 6


@dataclass(frozen=True)
class VoxelFeatures:
    context: GlandContext
    """The searched voxels, on a small grid in LPS order with the T2W's slices."""
    names: tuple[str, ...]
    rows: Array
    """One for each searched voxel, with a column for each name."""

    def smooth_map(self, log_odds: Array) -> Array:
        """The log-odds of each row, put in its place and averaged with its neighbours as a probability."""
        voxels = np.zeros(self.context.inside.shape, np.float32)
        voxels[self.context.inside] = special.expit(log_odds)
        return np.asarray(special.logit(self.context.smooth(voxels, MAP_SMOOTHING_MM).clip(1e-6, 1 - 1e-6)))


def voxel_features(images: AlignedImages) -> VoxelFeatures:
    grid = _grid_around(images.zones)
    context = GlandContext(image_like(_with_rim(to_array(resample_labels(images.zones, grid)) > 0), grid))
    adc, high_b, t2w = (to_array(resample_known(image, grid)) for image in (images.adc, images.high_b, images.t2w))
    contrasts = {
        "adc": np.where(adc > 0, adc / 1000, np.nan),
        "high_b": _relative(high_b, context.inside),
        "t2w": _relative(t2w, context.inside),
    }
    # Of its position only the depth: a few patients would teach where their own lesions happened to lie.
    maps = {"depth_mm": context.position()["depth_mm"]}
    for name, values in contrasts.items():
        maps |= {f"{name}_{kind}": compared for kind, compared in context.comparisons(values).items()}
    rows = np.stack([values[context.inside] for values in maps.values()], axis=1, dtype=np.float32)
    return VoxelFeatures(context, tuple(maps), rows)


def _relative(values: Array, inside: Array) -> Array:
    """MR intensities have no unit, so they count against the gland's own median."""
    known = values[inside & (values > 0)]
    return np.asarray(np.log(values.clip(min=0) / (np.median(known) if known.size else 1) + 0.1))


def _grid_around(zones: sitk.Image) -> sitk.Image:
    zones = in_lps_order(zones)
    voxels = np.argwhere(to_array(zones))
    pixel_zyx = np.array([1, PIXEL_MM / zones.GetSpacing()[1], PIXEL_MM / zones.GetSpacing()[0]])
    margin = pixel_zyx * (0, 1, 1) * (RIM_MM + 1) / PIXEL_MM
    # A quarter pixel off the T2W's lattice, so that no label is looked up on a border between two of its voxels.
    first = voxels.min(0) - margin + (0, 0.25, 0.25)
    size = np.ceil((voxels.max(0) + margin - first) / pixel_zyx).astype(int) + 1
    return empty_grid(zones, size[::-1], (PIXEL_MM, PIXEL_MM, zones.GetSpacing()[2]), positions_lps(zones, first))


def _with_rim(gland: Array) -> Array:
    """Within each slice, the gland with its dents filled and a rim added."""
    pad = round(DENT_RADIUS_MM / PIXEL_MM) + 1
    padded = np.pad(gland, ((0, 0), (pad, pad), (pad, pad)))
    within_slice = (1e3, PIXEL_MM, PIXEL_MM)
    grown = ndimage.distance_transform_edt(~padded, within_slice) <= DENT_RADIUS_MM
    shrunk = ndimage.distance_transform_edt(grown, within_slice) > DENT_RADIUS_MM - RIM_MM
    return np.asarray(shrunk[:, pad:-pad, pad:-pad])
