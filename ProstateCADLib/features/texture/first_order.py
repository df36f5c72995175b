"""Statistics of the intensities, whatever their arrangement."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from ProstateCADLib.features.texture.patches import Patches, as_rows
from ProstateCADLib.features.texture.samples import Histogram, Sample, ratio
from ProstateCADLib.grids import Array


class Intensities:
    def __init__(self, patches: Patches) -> None:
        self.patches = patches
        used = as_rows(patches.inside).any(axis=1)
        self.values, levels = as_rows(patches.intensities)[used].astype(float), as_rows(patches.levels)[used]
        self.sample = Sample(levels > 0, levels, levels)

    @cached_property
    def histogram(self) -> Histogram:
        return Histogram(self.sample, self.sample.first)

    @cached_property
    def ascending(self) -> Array:
        return np.sort(np.where(self.sample.weights, self.values, np.inf), axis=0)

    def percentile(self, percent: float) -> Array:
        position = (self.sample.total - 1) * (percent / 100)
        below, above = (self.ascending.take(self.patches.cells(rounded(position))) for rounded in (np.floor, np.ceil))
        return np.asarray(below + (above - below) * (position % 1))

    @cached_property
    def deviations(self) -> Array:
        # Measured from one of the values, so that a flat patch gives exact zeros.
        shifted = self.values - self.values.take(self.patches.cells(self.sample.weights.argmax(axis=0)))
        return np.asarray(shifted - self.sample.mean(shifted))

    @cached_property
    def squares(self) -> Array:
        return self.deviations**2

    @cached_property
    def variance(self) -> Array:
        return self.sample.mean(self.squares)

    @cached_property
    def mean_square(self) -> Array:
        return self.sample.mean((self.values + self.patches.settings.voxel_array_shift) ** 2)

    def robust_deviation(self) -> Array:
        middle = self.sample.weights & (self.values >= self.percentile(10)) & (self.values <= self.percentile(90))
        kept = Sample(middle, self.sample.first, self.sample.second)
        return kept.mean(np.abs(self.deviations - kept.mean(self.deviations)))


def intensities(patches: Patches) -> Iterator[Intensities]:
    yield Intensities(patches)


FORMULAS: dict[str, Callable[[Intensities], Array]] = {
    "10Percentile": lambda x: x.percentile(10),
    "90Percentile": lambda x: x.percentile(90),
    "Energy": lambda x: x.mean_square * x.sample.total,
    "Entropy": lambda x: x.histogram.entropy,
    "InterquartileRange": lambda x: x.percentile(75) - x.percentile(25),
    "Kurtosis": lambda x: ratio(x.sample.mean(x.squares, x.squares), x.variance**2, 0),
    "Maximum": lambda x: x.percentile(100),
    "MeanAbsoluteDeviation": lambda x: x.sample.mean(np.abs(x.deviations)),
    "Mean": lambda x: x.sample.mean(x.values),
    "Median": lambda x: x.percentile(50),
    "Minimum": lambda x: x.percentile(0),
    "Range": lambda x: x.percentile(100) - x.percentile(0),
    "RobustMeanAbsoluteDeviation": Intensities.robust_deviation,
    "RootMeanSquared": lambda x: np.sqrt(x.mean_square),
    "Skewness": lambda x: ratio(x.sample.mean(x.squares, x.deviations), x.variance**1.5, 0),
    "StandardDeviation": lambda x: np.sqrt(x.variance),
    "TotalEnergy": lambda x: x.mean_square * x.sample.total * x.patches.spacing_zyx.prod(),
    "Uniformity": lambda x: x.histogram.uniformity,
    "Variance": lambda x: x.variance,
}
