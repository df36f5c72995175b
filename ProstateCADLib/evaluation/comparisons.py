"""Tests between separate groups, and between methods applied to the same cases.

scipy.stats is imported where it is used, since it takes longer to load than most evaluations take to run.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ProstateCADLib.errors import InputError
from ProstateCADLib.evaluation.estimates import Z_95, Estimate, student_difference, within


@dataclass(frozen=True)
class GroupTest:
    test: str
    p_value: float


@dataclass(frozen=True)
class PairedTest:
    measure: str
    first: str
    second: str
    pairs: int
    mean_difference: Estimate
    """First minus second."""
    p_value: float
    adjusted_p_value: float
    """By Benjamini and Hochberg, over this measure's comparisons."""


def compare_measurements(groups: Sequence[Sequence[float]]) -> GroupTest:
    """Mann and Whitney's test of two groups, or Kruskal and Wallis's of more."""
    from scipy import stats

    _check_groups(groups)
    name, test = ("Mann-Whitney", stats.mannwhitneyu) if len(groups) == 2 else ("Kruskal-Wallis", stats.kruskal)
    return GroupTest(name, float(test(*groups).pvalue) if np.ptp(np.concatenate(groups)) else 1.0)


def compare_categories(groups: Sequence[Sequence[object]]) -> GroupTest:
    """Fisher's exact test of two categories in two groups, or else the chi-squared test."""
    from scipy import stats

    _check_groups(groups)
    categories = dict.fromkeys(value for group in groups for value in group)
    counts = np.array([[list(group).count(category) for category in categories] for group in groups])
    if counts.shape == (2, 2):
        return GroupTest("Fisher", float(stats.fisher_exact(counts).pvalue))
    return GroupTest("chi-squared", float(stats.chi2_contingency(counts).pvalue))


def paired_tests(measure: str, methods: Mapping[str, Mapping[str, float]]) -> list[PairedTest]:
    """Paired t-tests of every two methods, each given as a value by case, if they share two cases or more."""
    found = []
    for (first, one), (second, other) in combinations(methods.items(), 2):
        gaps = [value - other[case] for case, value in one.items() if case in other]
        if len(gaps) > 1:
            found.append((first, second, len(gaps), _test_mean(gaps)))
    adjusted = [p_value for *_, (_, p_value) in found]
    if len(found) > 1:
        from scipy import stats

        adjusted = stats.false_discovery_control(adjusted)
    return [
        PairedTest(measure, first, second, pairs, mean, p_value, float(corrected))
        for (first, second, pairs, (mean, p_value)), corrected in zip(found, adjusted, strict=True)
    ]


def mean_estimate(values: Sequence[float], lowest: float = -math.inf, highest: float = math.inf) -> Estimate | None:
    """The mean with Student's interval; None if there are no values."""
    if len(values) < 2:
        return Estimate(float(values[0])) if values else None
    return within(_test_mean(values)[0], lowest, highest)


def correlation(first: Sequence[float], second: Sequence[float]) -> Estimate | None:
    """Pearson's, with Fisher's interval; None for fewer than four pairs or a constant."""
    if len(first) < 4 or not (np.ptp(first) and np.ptp(second)):
        return None
    value, margin = float(np.corrcoef(first, second)[0, 1]), math.tanh(Z_95 / math.sqrt(len(first) - 3))
    return Estimate(value, (value - margin) / (1 - value * margin), (value + margin) / (1 + value * margin))


def _test_mean(values: Sequence[float]) -> tuple[Estimate, float]:
    error = float(np.std(values, ddof=1)) / math.sqrt(len(values))
    test = student_difference(float(np.mean(values)), error, len(values) - 1)
    return test.estimate, test.p_value


def _check_groups(groups: Sequence[Sequence[object]]) -> None:
    if len(groups) < 2 or not all(map(len, groups)):
        raise InputError("A comparison needs two groups or more, and a value in each.")
