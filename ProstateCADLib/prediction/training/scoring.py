"""How a detector's map of one labelled case compares with its lesions, and the thresholds that follow."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ProstateCADLib.grids import Array, positions_lps, voxel_volume_ml
from ProstateCADLib.prediction.lesions import MOST_BOXES
from ProstateCADLib.prediction.methods.tabular import Scores
from ProstateCADLib.prediction.regions import Region, find_regions, suppress_overlaps
from ProstateCADLib.prediction.training.examples import Labelled
from ProstateCADLib.prediction.training.labels import UNSURE
from ProstateCADLib.prediction.view import PIXEL_MM

FOUND_WITHIN_MM = 5
FALSE_BOXES_PER_CASE, FALSE_RED_BOXES_PER_CASE = 0.25, 0.1
"""In the inner folds. Patients from elsewhere get more."""
RED_SHARE = 0.75
LEAST_PEAK = 0.01


@dataclass(frozen=True)
class Boxes:
    """The scores of one case's boxes, at any threshold."""

    hits: list[float]
    """Of the first box on each lesion found."""
    false: list[float]


def regions_of(labelled: Labelled, probability: Array, scores: Scores) -> list[Region]:
    """`probability` has an entry for each row."""
    view = labelled.view
    regions = find_regions(view.as_map(probability), LEAST_PEAK, voxel_volume_ml(view.grid))
    if scores.box_sizes_mm is None:
        return regions
    sizes = np.array([view.as_map(size_mm / PIXEL_MM) for size_mm in scores.box_sizes_mm.T[::-1]])
    return suppress_overlaps(regions, view.as_map(probability), sizes)


def boxes_of(labelled: Labelled, regions: Sequence[Region]) -> Boxes:
    hits, false = dict[int, float](), list[float]()
    for region in regions[:MOST_BOXES]:
        centre = positions_lps(labelled.view.grid, region.box_centre)
        distances = [np.linalg.norm(lesion - centre, axis=1).min() for lesion in labelled.lesions_lps_mm]
        if min(distances, default=np.inf) <= FOUND_WITHIN_MM:
            hits.setdefault(int(np.argmin(distances)), region.peak)
        elif labelled.grades[tuple(np.rint(region.box_centre).astype(int))] != UNSURE:
            false.append(region.peak)
    return Boxes(list(hits.values()), false)


def operating_point(cases: Sequence[Boxes], false_per_case: float) -> float:
    """The threshold that gives this rate: midway between the last false box allowed and the next."""
    allowed = int(false_per_case * len(cases))
    ladder = [1.0, *sorted((s for boxes in cases for s in boxes.false), reverse=True), *[LEAST_PEAK] * (allowed + 1)]
    return (ladder[allowed] + ladder[allowed + 1]) / 2


def thresholds(cases: Sequence[Boxes]) -> dict[str, float]:
    """Where lesions begin, and where they turn red: with few false boxes left, and most of the found lesions."""
    lowest = operating_point(cases, FALSE_BOXES_PER_CASE)
    found = [score for boxes in cases for score in boxes.hits if score >= lowest] or [lowest]
    # Up to the weakest found lesion, a higher threshold costs nothing. New patients may err either way.
    lesion = (lowest + min(found)) / 2
    rarely_false = min(operating_point(cases, FALSE_RED_BOXES_PER_CASE), float(np.median(found)))
    return {"lesion": round(lesion, 4), "high": round(max(rarely_false, float(np.quantile(found, 1 - RED_SHARE))), 4)}
