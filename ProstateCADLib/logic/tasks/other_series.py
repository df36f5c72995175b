"""Reading the series that only the radiologist looks at, each with its white level."""

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.grids import Box, bounding_box, resample_labels, to_array
from ProstateCADLib.logic.tasks.sources import SeriesFiles
from ProstateCADLib.progress import Progress
from ProstateCADLib.study.study import Dce

EARLY_SHARE = 0.5
"""Of the gland's whole enhancement. Cancers, which enhance first, stand out most about then."""


def read_planes(files: SeriesFiles, gland: sitk.Image, progress: Progress) -> dict[str, tuple[sitk.Image, float]]:
    progress(0.1, "Reading the sagittal and coronal series")
    return {plane: (image, _white(image, _near(gland, image))) for plane, image in files.planes().items()}


def read_dce(files: SeriesFiles, gland: sitk.Image, progress: Progress) -> tuple[Dce, int, float] | None:
    """The series, its early enhanced phase, and a white level that suits all phases."""
    progress(0.1, "Reading the DCE series")
    if (dce := files.dce()) is None:
        return None
    near = _near(gland, dce.phases[0])
    means = np.array([sitk.GetArrayViewFromImage(phase)[near].mean() for phase in dce.phases])
    rise = means - means[0]
    return dce, int(np.argmax(rise >= EARLY_SHARE * rise.max())), _white(dce.phases[rise.argmax()], near)


def _near(gland: sitk.Image, image: sitk.Image) -> Box:
    """The gland and the fat around it, or the whole of an image that misses the gland."""
    inside = to_array(resample_labels(gland, image))
    return bounding_box(inside) if inside.any() else ()


def _white(image: sitk.Image, near: Box) -> float:
    return 1.1 * float(np.percentile(sitk.GetArrayViewFromImage(image)[near], 99))
