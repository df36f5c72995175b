"""Runs (GLRLM), zones (GLSZM) and dependences (GLDM): items with a grey level and a size, under one set of formulas."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from ProstateCADLib.features.texture.patches import Patches, Step, as_rows, ends
from ProstateCADLib.features.texture.samples import Histogram, Sample, side_by_side
from ProstateCADLib.grids import Array


class SizedItems:
    def __init__(self, sample: Sample) -> None:
        self.sample, self.mean = sample, sample.mean

    @cached_property
    def level(self) -> Array:
        return np.asarray(np.maximum(self.sample.first, 1), float)

    @cached_property
    def size(self) -> Array:
        return np.asarray(np.maximum(self.sample.second, 1), float)

    @cached_property
    def high(self) -> Array:
        return self.level**2

    @cached_property
    def low(self) -> Array:
        return 1 / self.high

    @cached_property
    def large(self) -> Array:
        return self.size**2

    @cached_property
    def small(self) -> Array:
        return 1 / self.large

    @cached_property
    def by_level(self) -> Histogram:
        return Histogram(self.sample, self.sample.first)

    @cached_property
    def by_size(self) -> Histogram:
        return Histogram(self.sample, self.sample.second)


def runs(patches: Patches) -> Iterator[SizedItems]:
    """One matrix for each direction, or their weighted sum."""
    norm, steps = patches.settings.weighting_norm, list(patches.steps())
    samples = (_runs_along(patches, step) for step in steps)
    if norm is None:
        yield from map(SizedItems, side_by_side(samples, patches))
    elif steps:
        yield SizedItems(
            Sample.pooled(list(samples), None if norm == "no_weighting" else map(patches.length_mm, steps))
        )


def _runs_along(patches: Patches, step: Step) -> Sample:
    here, there = ends(step)
    goes_on = patches.levels[here] == patches.levels[there]
    lengths = np.ones(patches.levels.shape, np.int16)
    layers = (array.swapaxes(0, step.index(1)) for array in (lengths[here], lengths[there], goes_on))
    for before, after, joined in zip(*layers, strict=True):
        after += before * joined
    last = patches.inside & _has_extent(patches, step)
    last[here] &= ~goes_on
    return Sample.of(last, patches.levels, lengths)


def _has_extent(patches: Patches, step: Step) -> Array:
    """Whether any line in this direction meets the mask twice. pyradiomics drops the direction otherwise."""
    found = np.zeros(patches.count, bool)
    for stride in range(1, min(size for size, move in zip(patches.levels.shape, step, strict=False) if move)):
        here, there = ends(tuple(stride * move for move in step))
        found |= as_rows(patches.inside[here] & patches.inside[there]).any(axis=0)
        if found.all():
            break
    return found


def zones(patches: Patches) -> Iterator[SizedItems]:
    levels = patches.levels
    starts, stops = [np.zeros(0, np.intp)], [np.zeros(0, np.intp)]
    for step in patches.steps():
        here, there = ends(step)
        joined = np.zeros(levels.shape, bool)
        joined[here] = (levels[here] == levels[there]) & patches.inside[here]
        starts.append(np.flatnonzero(joined))
        stops.append(starts[-1] + np.dot(step, joined.strides[:3]))
    first_voxels = _first_connected(levels.size, np.concatenate(starts), np.concatenate(stops))
    sizes = np.bincount(first_voxels, minlength=levels.size).reshape(levels.shape)
    yield SizedItems(Sample.of(patches.inside & (sizes > 0), levels, sizes))


def _first_connected(count: int, starts: Array, stops: Array) -> Array:
    """For each node, the lowest that links lead to. SciPy's graph module takes longer to load than a region to do."""
    roots = np.arange(count)
    while len(starts):
        np.minimum.at(roots, np.maximum(starts, stops), np.minimum(starts, stops))
        while not np.array_equal(further := roots.take(roots), roots):
            roots = further
        starts, stops = roots.take(starts), roots.take(stops)
        apart = np.flatnonzero(starts != stops)
        starts, stops = starts.take(apart), stops.take(apart)
    return roots


def dependences(patches: Patches) -> Iterator[SizedItems]:
    levels, inside = patches.levels, patches.inside
    sizes = np.ones(levels.shape, np.int16)
    for step in patches.steps(patches.settings.distances):
        here, there = ends(step)
        alike = (np.abs(levels[here] - levels[there]) <= patches.settings.gldm_alpha) & inside[here] & inside[there]
        sizes[here] += alike
        sizes[there] += alike
    yield SizedItems(Sample.of(inside, levels, sizes))


Formula = Callable[[SizedItems], Array]


def _formulas(small: str, large: str, size: str, item: str, emphasis: str) -> dict[str, Formula]:
    """The formulas, under the words that one class uses for them."""
    formulas: dict[str, Formula] = {
        f"{small}Emphasis": lambda x: x.mean(x.small),
        f"{large}Emphasis": lambda x: x.mean(x.large),
        f"LowGrayLevel{emphasis}": lambda x: x.mean(x.low),
        f"HighGrayLevel{emphasis}": lambda x: x.mean(x.high),
        f"{small}LowGrayLevelEmphasis": lambda x: x.mean(x.small, x.low),
        f"{small}HighGrayLevelEmphasis": lambda x: x.mean(x.small, x.high),
        f"{large}LowGrayLevelEmphasis": lambda x: x.mean(x.large, x.low),
        f"{large}HighGrayLevelEmphasis": lambda x: x.mean(x.large, x.high),
        "GrayLevelNonUniformity": lambda x: x.by_level.non_uniformity,
        "GrayLevelVariance": lambda x: x.sample.variance(x.level),
        f"{size}NonUniformity": lambda x: x.by_size.non_uniformity,
        f"{size}NonUniformityNormalized": lambda x: x.by_size.uniformity,
        f"{item}Variance": lambda x: x.sample.variance(x.size),
        f"{item}Entropy": lambda x: Histogram(x.sample, x.sample.first, x.sample.second).entropy,
    }
    if item != "Dependence":  # with an item for each voxel, these two would be first-order uniformity, and 1
        formulas["GrayLevelNonUniformityNormalized"] = lambda x: x.by_level.uniformity
        formulas[f"{item}Percentage"] = lambda x: 1 / x.mean(x.size)
    return dict(sorted(formulas.items()))


RUN_FORMULAS = _formulas("ShortRun", "LongRun", "RunLength", "Run", "RunEmphasis")
ZONE_FORMULAS = _formulas("SmallArea", "LargeArea", "SizeZone", "Zone", "ZoneEmphasis")
DEPENDENCE_FORMULAS = _formulas("SmallDependence", "LargeDependence", "Dependence", "Dependence", "Emphasis")
