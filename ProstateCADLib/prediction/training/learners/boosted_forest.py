"""Maki's boosted parallel random forest: AdaBoost over bags of five forests, for each field strength."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from ProstateCADLib.grids import Array
from ProstateCADLib.models.model import Model
from ProstateCADLib.prediction.columns import context_names
from ProstateCADLib.prediction.methods.boosted_forest import graph_name, nominal_t
from ProstateCADLib.prediction.training.examples import (
    LEAST_PATIENTS_WITH_CANCER,
    Example,
    patients_with_cancer,
    table_of,
)
from ProstateCADLib.prediction.training.learners.base import Learner, Settings
from ProstateCADLib.prediction.training.trees import ensemble_to_onnx, forest_trees
from ProstateCADLib.progress import Progress

FORESTS_IN_BAG, TREES_IN_FOREST = 5, 3
BAGGED_SHARE = 0.1


class BoostedForestLearner(Learner):
    method = "boosted-forest"
    choices: ClassVar = {"rounds": (5, 3, 10), "depth": (4, 3, 6), "leaf_voxels": (20, 5, 50)}

    def features(self, maps: Sequence[str]) -> list[str]:
        return ["depth_mm", "peripheral", *context_names()]

    def fit(self, examples: Sequence[Example], settings: Settings, progress: Progress) -> Model:
        groups: dict[float | None, Sequence[Example]] = {None: examples}
        for field_t in sorted(filter(None, {nominal_t(example.field_strength_t) for example in examples})):
            own = [example for example in examples if nominal_t(example.field_strength_t) == field_t]
            if len(own) < len(examples) and len(patients_with_cancer(own)) >= LEAST_PATIENTS_WITH_CANCER:
                groups[field_t] = own
        features = settings.chosen["features"]
        graphs = {graph_name(t): _boosted(*table_of(own, features), settings.reported) for t, own in groups.items()}
        return self.model(graphs, features=features)


def _boosted(values: Array, cancer: Array, given: Mapping[str, Any]) -> bytes:
    """Gentle AdaBoost (Friedman, Hastie and Tibshirani 2000), whose rounds add up to half the log-odds."""
    random, sign, total, trees = np.random.default_rng(0), 2.0 * cancer - 1, np.zeros(len(cancer)), []
    for _ in range(given["rounds"]):
        weights = np.exp(-sign * total)
        for _ in range(FORESTS_IN_BAG):
            drawn = random.choice(len(sign), max(int(BAGGED_SHARE * len(sign)), 500), p=weights / weights.sum())
            forest = RandomForestRegressor(
                TREES_IN_FOREST,
                max_depth=given["depth"],
                min_samples_leaf=given["leaf_voxels"],
                max_features="sqrt",
                random_state=int(random.integers(2**31)),
            ).fit(values[drawn], sign[drawn])
            total += forest.predict(values) / FORESTS_IN_BAG
            trees += forest_trees(forest, scale=2 / FORESTS_IN_BAG)
    return ensemble_to_onnx(trees, 0.0, values.shape[1])
