"""A whole study aligned to its T2W."""

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import image_like, resample, to_array
from ProstateCADLib.progress import Progress, silent
from ProstateCADLib.registration.align import Registration, register
from ProstateCADLib.registration.methods import DEFAULT
from ProstateCADLib.study.study import Study

_LOW_B = 200.0
_USUAL_HIGH_B = 1400.0
_FREE_WATER_ADC = 3000.0


def align_diffusion(
    study: Study, gland: sitk.Image, *, method: str = DEFAULT, progress: Progress = silent
) -> Registration:
    """The one transform that carries all diffusion images and the ADC onto the T2W, around `gland`."""
    moving = least_weighted_diffusion(study)
    return register(_t2w(study), moving, gland, method=method, name="diffusion images", progress=progress)


def least_weighted_diffusion(study: Study) -> sitk.Image:
    """The diffusion image that looks most like a T2W: the lowest b-value, or else b = 0 worked back with the ADC."""
    if study.dwi:
        b_value = min(study.dwi)
        weighted = study.dwi[b_value]
    elif study.hbv is not None:
        b_value, weighted = study.hbv_b_value or _USUAL_HIGH_B, study.hbv
    elif study.adc is not None:
        return study.adc
    else:
        raise InputError("The study has no diffusion images or ADC to align. Add them, or name them with --adc.")
    if b_value <= _LOW_B or study.adc is None:
        return weighted
    decay = np.clip(to_array(study.adc), 0, _FREE_WATER_ADC) * np.float32(b_value * 1e-6)
    return image_like(to_array(resample(weighted, study.adc)) * np.exp(decay), study.adc)


def _t2w(study: Study) -> sitk.Image:
    if study.t2w is None:
        raise InputError("The study has no axial T2W to align to. Add it, or name it with --t2w.")
    return study.t2w
