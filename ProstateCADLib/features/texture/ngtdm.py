"""Neighbouring grey-tone difference (Amadasun and King, 1989): how far each level lies from its neighbours' mean."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from ProstateCADLib.features.texture.patches import Patches, ends
from ProstateCADLib.features.texture.samples import Sample, ratio
from ProstateCADLib.grids import Array

_FLAT_COARSENESS = 1e6


class ToneDifferences:
    """Arrays are (level, patch), over the levels that occur in each patch, ascending and then padded with zeros."""

    def __init__(self, patches: Patches) -> None:
        self.level_count = patches.level_counts.astype(float)
        cells = patches.cells(patches.ranks(patches.levels)).ravel()

        def by_level(values: Array) -> Array:
            size = (int(self.level_count.max()) + 1) * patches.count
            return np.bincount(cells, values.ravel(), size).reshape(-1, patches.count)[1:]

        self.n, self.s = by_level(patches.inside), by_level(_differences(patches))
        self.level_sums = by_level(patches.levels)
        self.level = self.level_sums / np.maximum(self.n, 1)
        self.occurs = np.minimum(self.n, 1)
        self.sample = Sample(self.n, self.level, self.level)

    @cached_property
    def mean_s(self) -> Array:
        return self.sample.mean(self.s)

    def busyness(self) -> Array:
        # In ascending order, the k-th of n values enters the sum of all gaps 2k - n + 1 times.
        ascending = np.sort(np.where(self.n > 0, self.level_sums, np.inf), axis=0)
        times = 2 * np.arange(len(self.n))[:, None] - self.level_count + 1
        gaps = (np.where(self.n > 0, ascending, 0) * times).sum(axis=0)
        return ratio(self.mean_s, 2 * gaps / self.sample.total, 0)

    def complexity(self) -> Array:
        total = np.zeros(self.n.shape[1])
        weighted, n = self.n * self.s, np.maximum(self.n, 1)
        for k in range(1, len(n)):
            terms = (self.level[k] - self.level[:k]) * (weighted[k] + weighted[:k]) / (n[k] + n[:k])
            total += terms.sum(axis=0) * self.occurs[k]
        return np.asarray(2 * total / self.sample.total)

    def contrast(self) -> Array:
        spread = 2 * self.sample.variance(self.level) * self.s.sum(axis=0) / self.sample.total
        return ratio(spread, self.level_count * (self.level_count - 1), 0)

    def strength(self) -> Array:
        # The sum over levels j of (i - j)², for each i, from the mean and variance of the levels that occur.
        levels = Sample(self.occurs, self.level, self.level)
        squares = self.level_count * ((self.level - levels.mean(self.level)) ** 2 + levels.variance(self.level))
        return ratio(2 * self.sample.mean(squares), self.s.sum(axis=0), 0)


def tone_differences(patches: Patches) -> Iterator[ToneDifferences]:
    yield ToneDifferences(patches)


def _differences(patches: Patches) -> Array:
    levels, inside = patches.levels.astype(np.int32), patches.inside.astype(np.int32)
    sums, counts = np.zeros_like(levels), np.zeros_like(levels)
    for step in patches.steps(patches.settings.distances):
        here, there = ends(step)
        for voxel, neighbour in (here, there), (there, here):
            sums[voxel] += levels[neighbour]
            counts[voxel] += inside[neighbour]
    return np.asarray(np.abs(levels * counts - sums) / np.maximum(counts, 1))


FORMULAS: dict[str, Callable[[ToneDifferences], Array]] = {
    "Busyness": ToneDifferences.busyness,
    "Coarseness": lambda x: ratio(1, x.mean_s, _FLAT_COARSENESS),
    "Complexity": ToneDifferences.complexity,
    "Contrast": ToneDifferences.contrast,
    "Strength": ToneDifferences.strength,
}
