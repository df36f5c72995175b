"""The smooth map that most matched blocks agree with."""

from dataclasses import dataclass

import numpy as np

from ProstateCADLib.grids import Array
from ProstateCADLib.pathology import plane
from ProstateCADLib.pathology.alignment.blocks import Matches

AGREEMENT_PX = 2.0
BEND_PX, BEND_LENGTH_PX = 3.0, 60.0
"""A section bends by about this much over about this length, of the 200 pixels that its tissue spans."""
MOST_STRETCH = 1.3
TRIALS = 300


@dataclass(frozen=True)
class Fit:
    pose: Array
    """The affine map nearest to the smooth one."""
    fixed_um: Array
    moving_um: Array
    """Where the smooth map takes each block."""
    support: float
    """The number of blocks that agree with it."""


def consensus(matches: Matches, pose: Array) -> Fit:
    """`pose` is the guess with which the blocks were matched."""
    source, target = matches.fixed_um / matches.pixel_um, matches.moving_um / matches.pixel_um
    if matches.found.sum() < 4:
        return Fit(pose, matches.fixed_um, plane.moved(pose, matches.fixed_um), 0)
    to_pixels = plane.scaling(1 / matches.pixel_um)
    start = _best_affine(source[matches.found], target[matches.found], to_pixels @ pose @ np.linalg.inv(to_pixels))
    linear = np.c_[source, np.ones(len(source))] @ start
    offsets, middle = target - linear, (source - source.mean(axis=0)) / BEND_LENGTH_PX
    # A Gaussian process, refitted with less trust in each block that disagrees.
    covariance = BEND_PX**2 * (np.exp(-(plane.distances(middle[:, None], middle) ** 2) / 2) + middle @ middle.T / 4)
    bend = np.zeros_like(offsets)
    for tolerance in AGREEMENT_PX * np.array([2, 1.7, 1.4, 1.2, 1]):
        trust = np.exp(-((plane.distances(offsets, bend) / tolerance) ** 2)) * matches.found + 1e-9
        bend = covariance @ np.linalg.solve(covariance + np.diag(AGREEMENT_PX**2 / trust), offsets)
    support = float(np.exp(-((plane.distances(offsets, bend) / AGREEMENT_PX) ** 2)) @ matches.found)
    moving_um = (linear + bend) * matches.pixel_um
    refit = plane.fit_affine(matches.fixed_um, moving_um)
    return Fit(refit if _is_plausible(refit[:2, :2]) else pose, matches.fixed_um, moving_um, support)


def _best_affine(source: Array, target: Array, guess: Array) -> Array:
    """As three rows for (x, y, 1): of the guess and the maps through random triples, the one with most support."""
    triples = np.random.default_rng(0).integers(len(source), size=(TRIALS, 3))
    homogeneous = np.c_[source, np.ones(len(source))]
    trials = np.linalg.pinv(homogeneous[triples]) @ target[triples]
    trials = np.r_[[guess[:2].T], trials[_is_plausible(trials[:, :2])]]
    misses = plane.distances(homogeneous @ trials, target) / (1.5 * AGREEMENT_PX)
    return np.asarray(trials[np.exp(-(misses**2)).sum(axis=1).argmax()])


def _is_plausible(linear: Array) -> Array:
    stretches = np.linalg.svd(linear, compute_uv=False)
    return np.asarray((stretches[..., 0] < MOST_STRETCH) & (stretches[..., 1] > 1 / MOST_STRETCH))
