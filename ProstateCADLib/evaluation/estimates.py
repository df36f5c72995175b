"""A figure with its 95% interval, and a difference with its test."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ProstateCADLib.grids import Array

Z_95 = NormalDist().inv_cdf(0.975)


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
    """The bootstrap's percentile interval. Samples in which the figure is undefined are NaN, and are left out."""
    defined = resampled[np.isfinite(resampled)]
    if len(defined) < 2:
        return Estimate(float(value))
    low, high = np.percentile(defined, [2.5, 97.5])
    return Estimate(float(value), float(low), float(high))
