"""How the score behaves on given true lesions: Leng's Table 6.2 and Figure 6.5."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ProstateCADLib.errors import InputError
from ProstateCADLib.evaluation.lesion_score.lesions import associate, identify
from ProstateCADLib.evaluation.lesion_score.score import PUBLISHED, Constants, compare, summarise
from ProstateCADLib.evaluation.lesion_score.synthetic import synthetic_map
from ProstateCADLib.evaluation.overlap import dice
from ProstateCADLib.grids import Array, bounding_box
from ProstateCADLib.progress import Progress, silent

LEVELS = (0.5, 0.6, 0.7, 0.8, 0.9)
DISC_STEPS_MM = np.arange(0.0, 21.0)


@dataclass(frozen=True)
class Slice:
    truth: Array
    gland: Array
    spacing_mm: Array


@dataclass(frozen=True)
class Quality:
    """The mean over the repeats of the summary over all slices."""

    specificity: float
    sensitivity: float
    summary_score: float
    tp: float
    fn: float
    fp: float
    detection_accuracy: float


@dataclass(frozen=True)
class DiscPoint:
    varied: str
    """'distance' between the centroids, at the best radius; or 'radius', with the centroids together."""
    millimetres: float
    score: float
    dice: float


def quality_table(
    slices: Sequence[Slice],
    *,
    repeats: int = 5,
    levels: Sequence[float] = LEVELS,
    constants: Constants = PUBLISHED,
    seed: int = 0,
    progress: Progress = silent,
) -> list[Quality]:
    random, rows = np.random.default_rng(seed), list[Quality]()
    truths = [identify(one.truth, one.spacing_mm) for one in slices]
    for specificity, sensitivity in product(levels, levels):
        comparisons = []
        for one, truth in zip(slices, truths, strict=True):
            progress(len(rows) / len(levels) ** 2, "Making synthetic maps")
            for _ in range(repeats):
                mask = synthetic_map(one.truth, one.gland, sensitivity, specificity, random)
                found = associate(truth, identify(mask, one.spacing_mm, smooth=True), one.spacing_mm)
                comparisons.append(compare(found, one.spacing_mm))
        summary = summarise(comparisons, constants)
        if not summary or not summary.tp + summary.fn:
            raise InputError("The truth has no lesions above 27 mm². Give slices with larger lesions.")
        counts = summary.tp / repeats, summary.fn / repeats, summary.fp / repeats
        rows.append(Quality(specificity, sensitivity, summary.summary_score, *counts, summary.detection_accuracy))
    return rows


def disc_curves(slices: Sequence[Slice], constants: Constants = PUBLISHED) -> list[DiscPoint]:
    """The mean score and Dice of a disc that grows on a lesion or moves off it, over the slices with one lesion."""
    grown, moved = [], []
    for one in slices:
        truth = identify(one.truth, one.spacing_mm)
        if truth.max() != 1:
            continue
        truth = np.pad(truth[bounding_box(truth)], int(2 * DISC_STEPS_MM[-1] / one.spacing_mm.min()))
        grown.append([_disc(truth, one.spacing_mm, radius, 0, constants) for radius in DISC_STEPS_MM])
        best = DISC_STEPS_MM[np.argmax(grown[-1], axis=0)]
        shifted = [[_disc(truth, one.spacing_mm, best[k], gap, constants)[k] for k in (0, 1)] for gap in DISC_STEPS_MM]
        moved.append(shifted)
    return [
        DiscPoint(varied, float(step), *means.tolist())
        for varied, values in (("distance", moved), ("radius", grown))
        if values
        for step, means in zip(DISC_STEPS_MM, np.mean(values, axis=0), strict=True)
    ]


def _disc(truth: Array, spacing_mm: Array, radius_mm: float, shift_mm: float, constants: Constants) -> list[float]:
    centre = np.argwhere(truth).mean(axis=0) * spacing_mm + [0, shift_mm]
    down, across = (
        np.arange(size) * step - middle for size, step, middle in zip(truth.shape, spacing_mm, centre, strict=True)
    )
    disc = np.hypot(down[:, None], across) < radius_mm
    (lesion,) = compare(associate(truth, disc.astype(np.int32), spacing_mm), spacing_mm).lesions
    return [lesion.score(constants), dice(truth > 0, disc)]
