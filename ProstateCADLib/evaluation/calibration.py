"""Whether scores can be read as probabilities."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ProstateCADLib.errors import InputError
from ProstateCADLib.evaluation.estimates import Estimate, proportion
from ProstateCADLib.evaluation.roc import checked


@dataclass(frozen=True)
class CalibrationBin:
    count: int
    mean_score: float
    observed: Estimate


@dataclass(frozen=True)
class Calibration:
    brier_score: float
    expected_calibration_error: float
    """The mean gap between a bin's score and its share of positives, weighted by its size."""
    mean_score: float
    prevalence: float
    bins: tuple[CalibrationBin, ...]


def calibration(truth: ArrayLike, probabilities: ArrayLike, bins: int | None = None) -> Calibration:
    """Bins hold about equal numbers, and equal scores share one. By default there are 2 to 10, of 10 cases or more."""
    labels, scores = checked(truth, probabilities)
    if scores.min() < 0 or scores.max() > 1:
        raise InputError("Calibration needs probabilities. Give scores between 0 and 1.")
    count = bins or int(np.clip(len(scores) // 10, 2, 10))
    bin_of = np.sort(scores).searchsorted(scores) * count // len(scores)
    rows = []
    for members in (bin_of == index for index in np.unique(bin_of)):
        if observed := proportion(int(labels[members].sum()), int(members.sum())):
            rows.append(CalibrationBin(int(members.sum()), float(scores[members].mean()), observed))
    gap = sum(row.count * abs(row.mean_score - row.observed.value) for row in rows) / len(scores)
    brier = float(np.mean((scores - labels) ** 2))
    return Calibration(brier, gap, float(scores.mean()), float(labels.mean()), tuple(rows))
