"""N4 bias field correction (Tustison et al., IEEE Trans Med Imaging 2010), by SimpleITK."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import image_like, to_array
from ProstateCADLib.maps.stacks import stack
from ProstateCADLib.progress import Progress, silent

SAMPLE_MM = 8.0
"""The field is smooth, so it is estimated from voxels about this far apart."""
ITERATIONS = (50, 50)
"""At each level; every level halves the spacing of the spline's control points."""


@dataclass(frozen=True)
class BiasCorrected:
    image: sitk.Image
    field: sitk.Image
    """What the image was divided by; its median over the body is 1."""


def correct_bias(image: sitk.Image, progress: Progress = silent) -> BiasCorrected:
    """Remove slow changes of brightness across the image."""
    progress(0, "Estimating the bias field")
    values = stack([image], image)[0]
    factors = [
        int(np.clip(round(SAMPLE_MM / step), 1, max(size // 4, 1)))
        for step, size in zip(image.GetSpacing(), image.GetSize(), strict=True)
    ]
    # Picking voxels keeps the histogram's peaks, which N4 sharpens; averaging them would blur it.
    sampled = sitk.Shrink(image_like(values, image), factors)
    # Otsu's threshold would drop the muscle along with the air.
    threshold = max(0.04 * float(np.percentile(to_array(sampled), 99)), 0)
    body = sampled > threshold
    if min(image.GetSize()) < 2 or not to_array(body).any():
        raise InputError("N4 needs an image of two slices or more that holds signal. Check the series.")
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations(ITERATIONS)
    # SimpleITK's 0.15 and 0.001 suit the head; in the pelvis they stop with most of the field still there.
    n4.SetBiasFieldFullWidthAtHalfMaximum(0.5)
    n4.SetConvergenceThreshold(1e-4)
    n4.Execute(sampled, body)
    progress(0.8, "Removing the bias field")
    field = np.exp(to_array(n4.GetLogBiasFieldAsImage(image_like(values, image))))
    field /= np.median(field[values > threshold])
    return BiasCorrected(image_like(values / field, image), image_like(field, image))
