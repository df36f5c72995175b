"""The images that a detector sees, prepared by the same code in training and in use."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import image_like, resample, to_array
from ProstateCADLib.maps.diffusion import DiffusionMaps
from ProstateCADLib.progress import Progress, silent
from ProstateCADLib.registration.study_alignment import align_diffusion
from ProstateCADLib.segmentation.zones import Zones
from ProstateCADLib.study.study import Study


@dataclass(frozen=True)
class AlignedImages:
    """All on the T2W's grid."""

    t2w: sitk.Image
    zones: sitk.Image
    adc: sitk.Image
    """In 1e-6 mm²/s. Zero means missing, here and in `high_b`."""
    high_b: sitk.Image
    warnings: tuple[str, ...] = ()


def resample_known(image: sitk.Image, grid: sitk.Image, transform: sitk.Transform | None = None) -> sitk.Image:
    """Resample a map in which zero means missing. Blending zeros into an ADC would imitate a tumour."""
    values = to_array(resample(image, grid, transform))
    known = to_array(resample(sitk.Cast(image > 0, sitk.sitkFloat32), grid, transform))
    return image_like(np.divide(values, known, out=np.zeros_like(values), where=known > 0.5), grid)


def align_inputs(study: Study, maps: DiffusionMaps, zones: Zones, progress: Progress = silent) -> AlignedImages:
    """Carry the diffusion maps from their own grid onto the T2W."""
    t2w = required_t2w(study)
    registration = align_diffusion(study, zones.gland, progress=progress)
    adc, high_b = (resample_known(image, t2w, registration.transform) for image in (maps.adc, maps.high_b))
    warnings = (*maps.warnings, *filter(None, [registration.warning]))
    return AlignedImages(t2w, zones.labels, adc, high_b, warnings)


def required_t2w(study: Study) -> sitk.Image:
    if study.t2w is None:
        raise InputError(
            "The study has no axial T2W series. Add it; if it is there, find it with `prostatecad inspect` "
            "and name it with --t2w."
        )
    return study.t2w
