"""A figure with its 95% interval, and a difference with its test."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import Array

Z_95 = NormalDist().inv_cdf(0.975)
SAMPLES = 2000
MAX_SAMPLES = 20_000


@dataclass(frozen=True)
class Estimate:
    """The limits are those of the 95% interval, and None where the data give none."""

    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Difference:
    """A difference with its two-sided test. `statistic` is z or t, and None if the difference does not vary."""

    estimate: Estimate
    statistic: float | None
    p_value: float


def normal_difference(value: float, standard_error: float) -> Difference:
    """Wald's interval and test."""
    estimate = Estimate(value, value - Z_95 * standard_error, value + Z_95 * standard_error)
    if standard_error < 1e-12:
        return Difference(estimate, None, 1.0 if abs(value) < 1e-12 else 0.0)
    z = value / standard_error
    return Difference(estimate, z, math.erfc(abs(z) / math.sqrt(2)))


def percentile_estimate(value: float, resampled: Array) -> Estimate:
    """The bootstrap's percentile interval. Samples in which the figure is undefined are NaN, and are left out.

    If all samples agree, as when every lesion is found, they show nothing of the uncertainty, and there is no interval.
    """
    defined = resampled[np.isfinite(resampled)]
    if len(defined) < 2 or np.ptp(defined) < 1e-12:
        return Estimate(float(value))
    low, high = np.percentile(defined, [2.5, 97.5])
    return Estimate(float(value), float(low), float(high))


def student_difference(value: float, standard_error: float, degrees_of_freedom: float) -> Difference:
    """Student's interval and test."""
    from scipy import special

    if standard_error < 1e-12 or math.isinf(degrees_of_freedom):
        return normal_difference(value, standard_error)
    t = value / standard_error
    margin = float(special.stdtrit(degrees_of_freedom, 0.975)) * standard_error
    p_value = 2 * float(special.stdtr(degrees_of_freedom, -abs(t)))
    return Difference(Estimate(value, value - margin, value + margin), t, p_value)


def within(estimate: Estimate, lowest: float = 0.0, highest: float = 1.0) -> Estimate:
    """With its limits cut to the values that the measure can take."""
    if estimate.low is None or estimate.high is None:
        return estimate
    return Estimate(estimate.value, max(estimate.low, lowest), min(estimate.high, highest))


def proportion(count: int, total: int) -> Estimate | None:
    """With the exact interval of Clopper and Pearson; None if the total is 0."""
    from scipy import special

    if not total:
        return None
    low = special.betaincinv(count, total - count + 1, 0.025) if count else 0.0
    high = special.betaincinv(count + 1, total - count, 0.975) if count < total else 1.0
    return Estimate(count / total, float(low), float(high))


def bootstrap_counts(strata: Array, samples: int, seed: int) -> Array:
    """How often each member is drawn, shaped (1 + samples, members). Row 0 is the data itself, all ones.

    Members are drawn with replacement from their own stratum, so each sample keeps the strata's sizes.
    """
    if not 0 <= samples <= MAX_SAMPLES:
        raise InputError(f"{samples} bootstrap samples cannot be drawn. Choose from 0 to {MAX_SAMPLES}.")
    random = np.random.default_rng(seed)
    counts = np.ones((1 + samples, len(strata)))
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata == stratum)
        counts[1:, members] = random.multinomial(len(members), np.full(len(members), 1 / len(members)), size=samples)
    return counts
