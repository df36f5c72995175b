"""Leng's L1-regularised logistic regression on quantitative and position features (2020, section 6.2.4)."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from onnx import helper, numpy_helper
from sklearn.linear_model import LogisticRegression

from ProstateCADLib.models.model import Model
from ProstateCADLib.prediction.columns import IMAGES, POSITION
from ProstateCADLib.prediction.training.examples import Example, table_of
from ProstateCADLib.prediction.training.learners.base import Learner, Settings
from ProstateCADLib.prediction.training.trees import LOG_ODDS, ROWS, log_odds_graph
from ProstateCADLib.progress import Progress


class LogisticLearner(Learner):
    method = "logistic"
    choices: ClassVar = {"penalty": (0.003, 0.0003, 0.001, 0.01, 0.03)}
    uses_maps = True

    def features(self, maps: Sequence[str]) -> list[str]:
        return [*(f"{image}_fine" for image in (*IMAGES, *maps)), *POSITION]

    def fit(self, examples: Sequence[Example], settings: Settings, progress: Progress) -> Model:
        features = settings.chosen["features"]
        values, cancer = table_of(examples, features)
        mean, spread = values.mean(axis=0), values.std(axis=0).clip(1e-6)
        # The weights set the penalty, whose own argument has different names in different releases of scikit-learn.
        weights = np.full(len(cancer), 1 / (settings.reported["penalty"] * len(cancer)))
        fitted = LogisticRegression(l1_ratio=1, solver="saga", tol=1e-3, max_iter=1000, random_state=0)
        slopes = fitted.fit((values - mean) / spread, cancer, weights).coef_[0] / spread
        used = (slopes != 0) | (np.arange(len(slopes)) == 0)
        arrays = {"weights": slopes[used, None], "intercept": fitted.intercept_ - mean @ slopes}
        constants = [numpy_helper.from_array(array.astype(np.float32), name) for name, array in arrays.items()]
        graph = log_odds_graph(
            "logistic", [helper.make_node("Gemm", [ROWS, *arrays], [LOG_ODDS])], used.sum().item(), constants
        )
        return self.model({"logistic.onnx": graph}, features=np.array(features)[used].tolist())
