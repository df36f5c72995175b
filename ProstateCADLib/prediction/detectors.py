"""The detectors behind one interface, chosen by the method that a model's card names."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import SimpleITK as sitk

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import to_array
from ProstateCADLib.models.model import Model, load_model, shipped_model
from ProstateCADLib.prediction import voxel
from ProstateCADLib.prediction.findings import Lesion
from ProstateCADLib.prediction.inputs import AlignedImages
from ProstateCADLib.prediction.lesions import find_lesions
from ProstateCADLib.prediction.suggestion import default_high_threshold, suggest_category
from ProstateCADLib.progress import Progress, silent
from ProstateCADLib.study.roles import BIPARAMETRIC

SHIPPED_DETECTORS = {"default": "detector"}
"""The names that `load_detector` takes in place of a path, and their folders among the shipped models."""


@dataclass(frozen=True)
class Detection:
    """The images lie on the T2W's grid."""

    probability: sitk.Image
    lesion_labels: sitk.Image
    lesions: tuple[Lesion, ...]
    case_score: float


class Detector:
    """A model that finds lesions."""

    def __init__(self, model: Model) -> None:
        card = model.card
        if card.method != "voxel":
            raise InputError(
                f'The model "{card.name}" is not a lesion detector: its method is {card.method}. Choose another model.'
            )
        numbers = (card.thresholds.get("lesion"), card.calibration.get("slope"), card.calibration.get("intercept"))
        if not all(isinstance(number, int | float) for number in numbers):
            raise InputError(f'The model "{card.name}" lacks its threshold or calibration. Copy or train it again.')
        self.model = model
        self.lesion_threshold = card.thresholds["lesion"]
        self.high_threshold = card.thresholds.get("high", default_high_threshold(self.lesion_threshold))
        self.roles: tuple[str, ...] = BIPARAMETRIC
        self.maps: tuple[str, ...] = ()

    def detect(self, images: AlignedImages, progress: Progress = silent) -> Detection:
        progress(0, "Looking for lesions")
        probability = voxel.predict(images, self.model)
        case_score = float(to_array(probability).max())
        if math.isnan(case_score):
            raise InputError(f'The model "{self.model.card.name}" gives scores that are not numbers. Train it again.')
        lesions, labels = find_lesions(probability, images, self.lesion_threshold)
        cuts = self.lesion_threshold, self.high_threshold
        lesions = tuple(replace(x, suggested_pirads=suggest_category(x.score, x.diameter_mm, *cuts)) for x in lesions)
        return Detection(probability, labels, lesions, case_score)


def load_detector(source: Path | str | None = None) -> Detector:
    """The model at a path, or the shipped one of that name."""
    name = str(source or "default")
    is_shipped = name in SHIPPED_DETECTORS and not (source and Path(name).exists())
    return Detector(shipped_model(SHIPPED_DETECTORS[name]) if is_shipped else load_model(name))
