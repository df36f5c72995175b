"""Logistic regression, the learner to beat on a small table."""

from dataclasses import dataclass

import numpy as np
from onnx import helper, numpy_helper
from sklearn.linear_model import LogisticRegression

from ProstateCADLib.grids import Array
from ProstateCADLib.prediction.calculator.inputs import INPUTS
from ProstateCADLib.prediction.calculator.training.table import Rows
from ProstateCADLib.prediction.training.trees import LOG_ODDS, ROWS, log_odds_graph

LEAST_SKEWED_VALUE = 0.01
"""A PSA may be 0, which has no logarithm."""


@dataclass(frozen=True)
class Logistic:
    """A missing value counts as the median, and one beyond the training range as its limit, as it does for a tree."""

    medians: Array
    lowest: Array
    highest: Array
    skewed: Array
    weights: Array
    intercept: Array

    @classmethod
    def fit(cls, rows: Rows) -> "Logistic":
        skewed = np.array([INPUTS[name].skewed for name in rows.names])
        filled = np.where(np.isnan(rows.values).all(axis=0), 1, rows.values)
        limits = np.nanpercentile(filled, [50, 0, 100], axis=0)
        medians, lowest, highest = np.where(skewed, limits.clip(LEAST_SKEWED_VALUE), limits)
        terms = _terms(rows.values, medians, lowest, highest, skewed)
        mean, spread = terms.mean(axis=0), np.where(highest > lowest, terms.std(axis=0), 1)
        fitted = LogisticRegression().fit((terms - mean) / spread, rows.truth)
        weights = fitted.coef_[0] / spread
        return cls(medians, lowest, highest, skewed, weights[:, None], fitted.intercept_ - mean @ weights)

    def log_odds(self, values: Array) -> Array:
        terms = _terms(values, self.medians, self.lowest, self.highest, self.skewed)
        return np.asarray(terms @ self.weights[:, 0] + self.intercept)

    def to_onnx(self) -> bytes:
        steps = [
            ("IsNaN", [ROWS], "missing"),
            ("Where", ["missing", "medians", ROWS], "filled"),
            ("Max", ["filled", "lowest"], "raised"),
            ("Min", ["raised", "highest"], "limited"),
            ("Log", ["limited"], "logarithms"),
            ("Where", ["skewed", "logarithms", "limited"], "terms"),
            ("Gemm", ["terms", "weights", "intercept"], LOG_ODDS),
        ]
        nodes = [helper.make_node(operator, sources, [result]) for operator, sources, result in steps]
        constants = [
            numpy_helper.from_array(array.astype(bool if name == "skewed" else np.float32), name)
            for name, array in vars(self).items()
        ]
        return log_odds_graph("logistic", nodes, len(self.weights), constants)


def _terms(values: Array, medians: Array, lowest: Array, highest: Array, skewed: Array) -> Array:
    terms = np.asarray(np.where(np.isnan(values), medians, values).clip(lowest, highest))
    terms[:, skewed] = np.log(terms[:, skewed])
    return terms
