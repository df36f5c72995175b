"""ROC analysis of voxels, cells or biopsy points, of which each patient gives several that are not independent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ProstateCADLib.evaluation.estimates import Estimate
from ProstateCADLib.evaluation.roc import RocCurve, auc_limits, curve_from_counts
from ProstateCADLib.grids import Array

DROPPED_BITS = 11
"""Of a float32's 23, in `Tally.of_voxels`: scores that agree to 1 part in 4,096 count as equal."""


@dataclass(frozen=True)
class Tally:
    """How many positives and negatives have each score, in rising order of score."""

    levels: Array
    positives: Array
    negatives: Array

    @classmethod
    def of(cls, truth: Array, scores: Array) -> "Tally":
        levels, counts = np.unique(scores, return_counts=True)
        positives = np.bincount(levels.searchsorted(scores[truth]), minlength=len(levels))
        return cls(levels, positives.astype(np.int32), (counts - positives).astype(np.int32))

    @classmethod
    def of_voxels(cls, truth: Array, scores: Array) -> "Tally":
        """With scores rounded down, so that memory does not grow with the number of voxels."""
        bits = np.ascontiguousarray(scores, np.float32).view(np.uint32)
        return cls.of(truth, (bits >> DROPPED_BITS << DROPPED_BITS).view(np.float32))


@dataclass(frozen=True)
class PooledRoc:
    auc: Estimate
    curve: RocCurve


def pooled_roc(tallies: Sequence[Tally], patients: Sequence[str]) -> PooledRoc | None:
    """The ROC of all tallies together, or None if they hold one class only.

    The interval is Obuchowski's for clustered data (Biometrics 1997). It needs each class in two patients or more.
    """
    if not any(tally.positives.any() for tally in tallies) or not any(tally.negatives.any() for tally in tallies):
        return None
    levels = np.unique(np.concatenate([tally.levels for tally in tallies]))
    positives, negatives = np.zeros((2, len(levels)), np.int64)
    for tally in tallies:
        places = levels.searchsorted(tally.levels)
        positives[places] += tally.positives
        negatives[places] += tally.negatives
    curve = curve_from_counts(levels, positives, negatives)
    area = curve.area
    below = (np.cumsum(negatives) - negatives / 2) / negatives.sum()
    above = 1 - (np.cumsum(positives) - positives / 2) / positives.sum()
    influence, size = np.zeros((2, 2, len(set(patients))))
    for tally, patient in zip(tallies, np.unique(patients, return_inverse=True)[1], strict=True):
        places = levels.searchsorted(tally.levels)
        influence[:, patient] += tally.positives @ (below[places] - area), tally.negatives @ (above[places] - area)
        size[:, patient] += tally.positives.sum(), tally.negatives.sum()
    influence /= size.sum(axis=1, keepdims=True)
    having, everyone = np.count_nonzero(size, axis=1), size.shape[1]
    if having.min() < 2:
        return PooledRoc(Estimate(area), curve)
    variance = (having / (having - 1)) @ (influence**2).sum(axis=1)
    variance += 2 * everyone / (everyone - 1) * influence[0] @ influence[1]
    return PooledRoc(Estimate(area, *auc_limits(area, max(variance, 0), int(having.min()))), curve)
