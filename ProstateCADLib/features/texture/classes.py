"""The six feature classes, and the evaluation of a choice of their features."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ProstateCADLib.features.texture import first_order, glcm, ngtdm, sizes
from ProstateCADLib.features.texture.patches import Patches
from ProstateCADLib.grids import Array


@dataclass(frozen=True)
class FeatureClass:
    matrices: Callable[[Patches], Iterator[Any]]
    """One for each direction. They are lazy: a part that no requested formula reads is never computed."""
    formulas: Mapping[str, Callable[[Any], Array]]


CLASSES = {
    "firstorder": FeatureClass(first_order.intensities, first_order.FORMULAS),
    "glcm": FeatureClass(glcm.pairs, glcm.FORMULAS),
    "gldm": FeatureClass(sizes.dependences, sizes.DEPENDENCE_FORMULAS),
    "glrlm": FeatureClass(sizes.runs, sizes.RUN_FORMULAS),
    "glszm": FeatureClass(sizes.zones, sizes.ZONE_FORMULAS),
    "ngtdm": FeatureClass(ngtdm.tone_differences, ngtdm.FORMULAS),
}


def evaluate(patches: Patches, class_name: str, features: Sequence[str]) -> Array:
    """Values shaped (feature, patch): the mean over the directions that hold anything, or NaN where none does."""
    feature_class = CLASSES[class_name]
    sums, directions = np.zeros((len(features), patches.count)), np.zeros(patches.count)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        for matrix in feature_class.matrices(patches):
            filled = matrix.sample.total > 0
            values = np.array([feature_class.formulas[feature](matrix) for feature in features])
            values[:, ~filled] = 0
            sums += values.reshape(len(features), -1, patches.count).sum(axis=1)
            directions += filled.reshape(-1, patches.count).sum(axis=0)
        return sums / directions
