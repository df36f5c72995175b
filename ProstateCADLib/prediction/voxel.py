"""The `voxel` detector: boosted trees on each voxel's ADC, high b-value and T2W in their context."""

import numpy as np
import SimpleITK as sitk
from scipy import special

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import Array, image_like, resample
from ProstateCADLib.models.model import Model
from ProstateCADLib.prediction.inputs import AlignedImages
from ProstateCADLib.prediction.voxel_features import VoxelFeatures, voxel_features

GRAPH = "voxel.onnx"


def predict(images: AlignedImages, model: Model) -> sitk.Image:
    features = voxel_features(images)
    if model.card.preprocessing.get("features") != list(features.names):
        raise InputError(f'The model "{model.card.name}" asks for features that this release lacks. Train it again.')
    log_odds = features.smooth_map(model.run(GRAPH, features.rows)[:, 0])
    calibration = model.card.calibration
    probability = calibrated(features, log_odds, calibration["slope"], calibration["intercept"])
    return resample(image_like(probability, features.context.grid), images.t2w)


def calibrated(features: VoxelFeatures, log_odds: Array, slope: float, intercept: float) -> Array:
    """The trees' map as the probability that each voxel lies in significant cancer."""
    return np.asarray(special.expit(slope * log_odds + intercept) * features.context.inside, np.float32)
