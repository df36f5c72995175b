"""The images that a detector sees, prepared by the same code in training and in use."""

from collections.abc import Collection
from dataclasses import dataclass

import SimpleITK as sitk

from ProstateCADLib.grids import resample_known
from ProstateCADLib.maps.diffusion import DiffusionMaps
from ProstateCADLib.progress import Progress, silent
from ProstateCADLib.registration.study_alignment import align_diffusion
from ProstateCADLib.segmentation.zones import Zones
from ProstateCADLib.study.study import Study, required_t2w


@dataclass(frozen=True)
class AlignedImages:
    """All on the T2W's grid."""

    t2w: sitk.Image
    zones: sitk.Image
    adc: sitk.Image
    """In 1e-6 mm²/s. Zero means missing, here and in `high_b`."""
    high_b: sitk.Image
    warnings: tuple[str, ...] = ()


def align_inputs(
    study: Study, maps: DiffusionMaps, zones: Zones, progress: Progress = silent, *, wanted: Collection[str] = ()
) -> AlignedImages:
    """Carry the diffusion maps from their own grid onto the T2W, and the quantitative maps `wanted`."""
    t2w = required_t2w(study)
    registration = align_diffusion(study, zones.gland, progress=progress)
    adc, high_b = (resample_known(image, t2w, registration.transform) for image in (maps.adc, maps.high_b))
    warnings = (*maps.warnings, *filter(None, [registration.warning]))
    return AlignedImages(t2w, zones.labels, adc, high_b, warnings)
