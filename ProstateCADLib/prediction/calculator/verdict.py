"""What a score means, read off the ROC curve of scores that the training rows got while they were left out."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ProstateCADLib.evaluation.accuracy import ERROR_RATES, Confusion, accuracy, rule_table
from ProstateCADLib.evaluation.estimates import Estimate, proportion
from ProstateCADLib.evaluation.roc import RocCurve, curve_from_counts
from ProstateCADLib.grids import Array

RULE_ERROR_RATE = max(ERROR_RATES)
RULE_LIKELIHOOD_RATIO = 5
MOST_STEPS, LEAST_ROWS_IN_STEP = 100, 5


@dataclass(frozen=True)
class Verdict:
    """The figures are those of a test whose cut-off is this score, as in Ellmann's Figure 5."""

    call: Literal["positive", "negative"]
    threshold: float
    """Scores from here up are called positive."""
    rule: Literal["in", "out"] | None
    error_rate: Estimate
    """For a positive call the false-positive rate, and for a negative one the false-negative rate."""
    predictive_value: Estimate
    likelihood_ratio: Estimate
    """Infinite where no row without cancer scored as high."""
    sensitivity: Estimate
    specificity: Estimate
    counts: Confusion


def stepped_curve(truth: Array, scores: Array, spans: Iterable[tuple[float, float]] = ()) -> RocCurve:
    """The curve with neighbouring scores pooled, so that a model stores counts and not each patient's score.

    Each of `spans`, a lowest and a highest score, stays within one step.
    """
    size = max(LEAST_ROWS_IN_STEP, -(-len(scores) // MOST_STEPS))
    starts = np.unique(np.sort(scores)[: len(scores) - size + 1 : size])
    for low, high in sorted(spans, reverse=True):
        starts = np.union1d(starts[(starts < low) | (starts > high)], [low])
    step = starts.searchsorted(scores, "right") - 1
    return curve_from_counts(starts, *(np.bincount(step[kind], minlength=len(starts)) for kind in (truth, ~truth)))


def verdict(curve: RocCurve, score: float) -> Verdict:
    """The call turns at the point with the greatest sum of sensitivity and specificity."""
    step = min(int(np.count_nonzero(curve.thresholds > score)), len(curve.thresholds) - 1)
    turn = curve.youden_index()
    positive = step <= turn
    # The rows of the score's own step get the same call as the lesion, so their errors count.
    counts = Confusion.on_curve(curve, step if positive else step - 1)
    measures = accuracy(counts)
    right, error_rate = _shares_called(counts, positive)
    ratio = measures.positive_likelihood_ratio if positive else measures.negative_likelihood_ratio
    if ratio is None or ratio.low is None:  # the log method has no interval without an error
        least = _least_ratio(right, error_rate)
        ratio = Estimate(math.inf, least, math.inf) if positive else Estimate(0.0, 0.0, 1 / least)
    predictive_value = measures.ppv if positive else measures.npv
    assert predictive_value and measures.sensitivity and measures.specificity
    rules = error_rate.value < RULE_ERROR_RATE and _rule_is_strong(curve, positive)
    return Verdict(
        "positive" if positive else "negative",
        float(curve.thresholds[turn]),
        ("in" if positive else "out") if rules else None,
        error_rate,
        predictive_value,
        ratio,
        measures.sensitivity,
        measures.specificity,
        counts,
    )


def _shares_called(counts: Confusion, positive: bool) -> tuple[Estimate, Estimate]:
    """The shares of the two classes that get this call: rightly, and wrongly."""
    tp, fn, tn, fp = counts.counts
    with_cancer, without = proportion(tp if positive else fn, tp + fn), proportion(fp if positive else tn, fp + tn)
    assert with_cancer and without
    return (with_cancer, without) if positive else (without, with_cancer)


def _least_ratio(right: Estimate, wrong: Estimate) -> float:
    """The least that the two exact intervals allow."""
    assert right.low is not None and wrong.high
    return right.low / wrong.high


def _rule_is_strong(curve: RocCurve, positive: bool) -> bool:
    """Even a random score has under 5% of errors at its ends, so a rule must clearly favour the right class."""
    (rule,) = rule_table(curve, [RULE_ERROR_RATE])
    threshold = rule.rule_in_threshold if positive else rule.rule_out_threshold
    if threshold is None:
        return False
    right, wrong = _shares_called(Confusion.at_threshold(curve, threshold), positive)
    return right.value >= RULE_LIKELIHOOD_RATIO * wrong.value and _least_ratio(right, wrong) > 1
