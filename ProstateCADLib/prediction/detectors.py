"""The detectors behind one interface, chosen by the method that a model's card names."""

from collections.abc import Callable

import SimpleITK as sitk

from ProstateCADLib.errors import InputError
from ProstateCADLib.models.model import Model
from ProstateCADLib.prediction import voxel
from ProstateCADLib.prediction.inputs import AlignedImages

Detector = Callable[[AlignedImages, Model], sitk.Image]
"""Gives the probability of significant cancer, from 0 to 1, on the T2W's grid."""

DETECTORS: dict[str, Detector] = {"voxel": voxel.predict}


def detector_for(model: Model) -> Detector:
    card = model.card
    if card.method not in DETECTORS:
        raise InputError(
            f'The model "{card.name}" is not a lesion detector: its method is {card.method}, '
            f"and this release detects with {', '.join(DETECTORS)}. Choose another model."
        )
    numbers = (card.thresholds.get("lesion"), card.calibration.get("slope"), card.calibration.get("intercept"))
    if not all(isinstance(number, int | float) for number in numbers):
        raise InputError(f'The model "{card.name}" lacks its threshold or calibration. Copy or train it again.')
    return DETECTORS[card.method]
