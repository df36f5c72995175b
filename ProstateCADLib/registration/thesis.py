"""Chapter 3 of Leng's thesis, step by step."""

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.grids import Array
from ProstateCADLib.progress import Progress, portion
from ProstateCADLib.registration.coil import correct_in_box
from ProstateCADLib.registration.genetic import evolve
from ProstateCADLib.registration.linear import to_matrix
from ProstateCADLib.registration.methods import AFFINE
from ProstateCADLib.registration.pyramid import Pair
from ProstateCADLib.registration.region import thesis_box
from ProstateCADLib.registration.scan import Scan

_REPEATS = 5


def thesis_matrix(
    fixed: sitk.Image, moving: sitk.Image, gland: sitk.Image, shift_mm: Array, progress: Progress
) -> Array:
    """Carry the box over by the translation `shift_mm`, correct both images for the coil, and average five searches.

    `Scan` then takes out shading as for every method, which the thesis does not do: what the two wires leave of it
    differs between the images, and would pull NMI off by millimetres.
    """
    box, extended = thesis_box(gland), thesis_box(gland, to_the_back=True)
    fixed, moving = correct_in_box(fixed, box).image, correct_in_box(moving, box.shifted(shift_mm)).image
    pair = Pair(Scan.of(fixed, extended, 5), Scan.of(moving, extended.shifted(shift_mm), 25), extended)
    start = np.pad(shift_mm, (0, AFFINE - 3))
    found = [evolve(pair, [start], n, portion(progress, n / _REPEATS, (n + 1) / _REPEATS)) for n in range(_REPEATS)]
    return to_matrix(np.mean(found, axis=0), extended.centre)
