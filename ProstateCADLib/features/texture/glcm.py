"""Grey-level co-occurrence (Haralick et al., 1973): the levels i and j of pairs of neighbours."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from ProstateCADLib.features.texture.maximal_correlation import maximal_correlation
from ProstateCADLib.features.texture.patches import Patches, Step, ends
from ProstateCADLib.features.texture.samples import Histogram, Sample, ratio, side_by_side, without_rounding
from ProstateCADLib.grids import Array

_NO_SPREAD = 1e-12


class Pairs:
    def __init__(self, patches: Patches, sample: Sample) -> None:
        self.patches, self.sample, self.mean = patches, sample, sample.mean
        self.symmetrical = patches.settings.symmetrical_glcm

    @cached_property
    def ordered(self) -> Sample:
        """The matrix itself. What depends only on i + j, i × j or |i - j| needs just `sample`, half its size."""
        pairs = self.sample
        return Sample.pooled([pairs, Sample(pairs.weights, pairs.second, pairs.first)]) if self.symmetrical else pairs

    @cached_property
    def i(self) -> Array:
        return self.sample.first.astype(float)

    @cached_property
    def j(self) -> Array:
        return self.sample.second.astype(float)

    @cached_property
    def means(self) -> tuple[Array, Array]:
        of_i, of_j = self.mean(self.i), self.mean(self.j)
        return ((of_i + of_j) / 2,) * 2 if self.symmetrical else (of_i, of_j)

    @cached_property
    def deviations(self) -> tuple[Array, Array]:
        return self.i - self.means[0], self.j - self.means[1]

    @cached_property
    def variances(self) -> tuple[Array, Array]:
        of_i, of_j = (self.mean(deviation, deviation) for deviation in self.deviations)
        return ((of_i + of_j) / 2,) * 2 if self.symmetrical else (of_i, of_j)

    @cached_property
    def cluster(self) -> Array:
        return np.asarray(self.deviations[0] + self.deviations[1])

    @cached_property
    def cluster_squared(self) -> Array:
        return self.cluster**2

    @cached_property
    def gaps(self) -> Array:
        """|i - j|"""
        return np.asarray(np.abs(self.sample.first - self.sample.second), np.intp)

    def mean_of_gap(self, function: Callable[[Array], Array]) -> Array:
        return self.mean(function(np.arange(float(self.patches.top_level + 1))).take(self.gaps))

    @cached_property
    def joint(self) -> Histogram:
        return Histogram(self.ordered, self.ordered.first, self.ordered.second)

    @cached_property
    def margins(self) -> tuple[Histogram, Histogram]:
        of_i = Histogram(self.ordered, self.ordered.first)
        return of_i, of_i if self.symmetrical else Histogram(self.ordered, self.ordered.second)

    @cached_property
    def mutual_information(self) -> Array:
        return without_rounding(self.margins[0].entropy + self.margins[1].entropy - self.joint.entropy)

    def correlation(self) -> Array:
        spread = np.sqrt(self.variances[0] * self.variances[1])
        return np.where(np.minimum(*self.variances) > _NO_SPREAD**2, self.mean(*self.deviations) / spread, 1)


def pairs(patches: Patches) -> Iterator[Pairs]:
    """One matrix for each direction, or their weighted sum."""
    norm = patches.settings.weighting_norm
    steps = list(patches.steps(patches.settings.distances))
    samples = (_pairs_along(patches, step) for step in steps)
    if norm is None:
        yield from (Pairs(patches, sample) for sample in side_by_side(samples, patches))
    elif steps:
        weights = None if norm == "no_weighting" else [np.exp(-(patches.length_mm(step) ** 2)) for step in steps]
        yield Pairs(patches, Sample.pooled(list(samples), weights))


def _pairs_along(patches: Patches, step: Step) -> Sample:
    here, there = ends(step)
    return Sample.of(patches.inside[here] & patches.inside[there], patches.levels[here], patches.levels[there])


FORMULAS: dict[str, Callable[[Pairs], Array]] = {
    "Autocorrelation": lambda p: p.mean(p.i, p.j),
    "ClusterProminence": lambda p: p.mean(p.cluster_squared, p.cluster_squared),
    "ClusterShade": lambda p: p.mean(p.cluster_squared, p.cluster),
    "ClusterTendency": lambda p: p.mean(p.cluster_squared),
    "Contrast": lambda p: p.mean_of_gap(lambda k: k**2),
    "Correlation": Pairs.correlation,
    "DifferenceAverage": lambda p: p.mean_of_gap(lambda k: k),
    "DifferenceEntropy": lambda p: Histogram(p.sample, p.gaps).entropy,
    "DifferenceVariance": lambda p: p.sample.variance(p.gaps.astype(float)),
    "Id": lambda p: p.mean_of_gap(lambda k: 1 / (1 + k)),
    "Idm": lambda p: p.mean_of_gap(lambda k: 1 / (1 + k**2)),
    "Idmn": lambda p: p.mean_of_gap(lambda k: 1 / (1 + (k / p.patches.top_level) ** 2)),
    "Idn": lambda p: p.mean_of_gap(lambda k: 1 / (1 + k / p.patches.top_level)),
    "Imc1": lambda p: ratio(-p.mutual_information, np.maximum(p.margins[0].entropy, p.margins[1].entropy), 0),
    "Imc2": lambda p: np.sqrt(-np.expm1(-2 * p.mutual_information)),
    "InverseVariance": lambda p: p.mean_of_gap(lambda k: ratio(1, k**2, 0)),
    "JointAverage": lambda p: p.means[0],
    "JointEnergy": lambda p: p.joint.uniformity,
    "JointEntropy": lambda p: p.joint.entropy,
    "MCC": lambda p: maximal_correlation(p.patches, p.sample),
    "MaximumProbability": lambda p: p.joint.peak,
    "SumAverage": lambda p: p.means[0] + p.means[1],
    "SumEntropy": lambda p: Histogram(p.sample, p.sample.first + p.sample.second).entropy,
    "SumSquares": lambda p: p.variances[0],
}
