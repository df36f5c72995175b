"""A reader's figure of merit, the area under the ROC or the weighted AFROC curve, and how it varies with the cases."""

from dataclasses import dataclass

import numpy as np

from ProstateCADLib.errors import InputError
from ProstateCADLib.evaluation.readers.study import ReaderStudy
from ProstateCADLib.evaluation.roc import weight_below
from ProstateCADLib.grids import Array

MERITS = ("roc", "wafroc")


@dataclass(frozen=True)
class Contest:
    """Both figures are the chance that a positive outranks a negative case, ties counting half.

    For ROC the positives are cases. For wAFROC they are lesions, whose weights add up to 1 in each case.
    """

    positive_ratings: Array
    positive_weights: Array
    positive_cases: Array
    negative_ratings: Array
    negative_cases: Array

    def areas(self, counts: Array) -> Array:
        """The area for each row of `counts`, which says how often each case is drawn. NaN if a class is not drawn."""
        positives, negatives = counts[:, self.positive_cases] * self.positive_weights, counts[:, self.negative_cases]
        wins = (positives * weight_below(self.positive_ratings, self.negative_ratings, negatives)).sum(axis=1)
        with np.errstate(invalid="ignore"):
            return np.asarray(wins / (positives.sum(axis=1) * negatives.sum(axis=1)))

    def jackknife(self, case_count: int) -> tuple[float, Array]:
        """The area, and the area without each case in turn."""
        weights, ones = self.positive_weights, np.ones(len(self.negative_cases))
        positives, negatives = weights.sum(), len(ones)
        wins = weights * weight_below(self.positive_ratings, self.negative_ratings, ones)
        losses = positives - weight_below(self.negative_ratings, self.positive_ratings, weights)
        own_wins, own_weight = (np.bincount(self.positive_cases, part, case_count) for part in (wins, weights))
        without = (wins.sum() - own_wins) / ((positives - own_weight) * negatives)
        without[self.negative_cases] = (wins.sum() - losses) / (positives * (negatives - 1))
        return float(wins.sum() / (positives * negatives)), without

    def curve(self) -> tuple[Array, Array]:
        """The false-positive and true-positive fractions, from (0, 0) to (1, 1)."""
        ratings = np.r_[self.positive_ratings, self.negative_ratings]
        levels, level = np.unique(-ratings, return_inverse=True)
        split = len(self.positive_ratings)
        up = np.bincount(level[:split], self.positive_weights, len(levels)).cumsum()
        across = np.bincount(level[split:], minlength=len(levels)).cumsum()
        return np.r_[0, across / across[-1]], np.r_[0, up / up[-1]]


def contest(study: ReaderStudy, merit: str, modality: int, reader: int) -> Contest:
    read, rating = study.read[modality, reader], study.rating[modality, reader]
    positives, negatives = np.flatnonzero(read & study.truth), np.flatnonzero(read & ~study.truth)
    if merit == "roc":
        return Contest(rating[positives], np.ones(len(positives)), positives, rating[negatives], negatives)
    sites = study.sites
    if merit != "wafroc" or sites is None:
        raise InputError(f"'{merit}' cannot be measured. Choose roc, or wafroc for a table of marks on lesions.")
    lesions = sites.is_lesion & read[sites.case]
    marks = sites.rating[modality, reader, lesions]
    return Contest(marks, sites.weight[lesions], sites.case[lesions], rating[negatives], negatives)


def mean_curve(contests: list[Contest]) -> tuple[Array, Array]:
    """The readers' curves, averaged vertically; its area is their mean area."""
    curves = [one.curve() for one in contests]
    corners = np.unique(np.concatenate([across for across, _ in curves]))
    across = (corners[:, None] + [-1e-12, 1e-12]).ravel()  # either side of a vertical step
    return across.clip(0, 1), np.mean([np.interp(across, *curve) for curve in curves], axis=0)
