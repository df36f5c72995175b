"""Gradient boosting on each voxel's ADC, high b-value and T2W in their context."""

from collections.abc import Sequence
from typing import ClassVar

from sklearn.ensemble import HistGradientBoostingClassifier

from ProstateCADLib.models.model import Model
from ProstateCADLib.prediction.columns import context_names
from ProstateCADLib.prediction.training.examples import Example, table_of
from ProstateCADLib.prediction.training.learners.base import Learner, Settings
from ProstateCADLib.prediction.training.trees import trees_to_onnx
from ProstateCADLib.progress import Progress

DIRECTIONS = {"adc": -1, "high_b": 1, "t2w": -1}
"""Cancer restricts diffusion and is dark on T2W, whatever a few patients suggest."""


class VoxelLearner(Learner):
    method = "voxel"
    choices: ClassVar = {"depth": (3, 2, 4, 6), "trees": (100, 50, 200), "leaf_voxels": (200, 50)}

    def features(self, maps: Sequence[str]) -> list[str]:
        # Of its position only the depth: a few patients would teach where their own lesions happened to lie.
        return ["depth_mm", *context_names()]

    def fit(self, examples: Sequence[Example], settings: Settings, progress: Progress) -> Model:
        features, given = settings.chosen["features"], settings.reported
        trees = HistGradientBoostingClassifier(
            max_depth=given["depth"],
            max_iter=given["trees"],
            min_samples_leaf=given["leaf_voxels"],
            max_features=0.5,
            monotonic_cst=[DIRECTIONS.get(name.rpartition("_")[0], 0) for name in features],
            early_stopping=False,
            random_state=0,
        )
        return self.model({"voxel.onnx": trees_to_onnx(trees.fit(*table_of(examples, features)))}, features=features)
