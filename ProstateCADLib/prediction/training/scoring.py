"""How a detector's maps of labelled cases compare with their lesions."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from ProstateCADLib.evaluation.estimates import proportion
from ProstateCADLib.evaluation.roc import auc
from ProstateCADLib.grids import Array, positions_lps
from ProstateCADLib.prediction.lesions import MOST_BOXES
from ProstateCADLib.prediction.regions import find_regions
from ProstateCADLib.prediction.training.examples import Example

FOUND_WITHIN_MM = 5
FALSE_BOXES_PER_CASE = 0.5
LEAST_PEAK = 0.01


@dataclass(frozen=True)
class Outcome:
    """One case under a model that never saw its patient."""

    example: Example
    voxel_scores: Array
    hits: list[float]
    """The score of the first box on each lesion found."""
    false_boxes: list[float]


def outcome_of(example: Example, probability: Array) -> Outcome:
    context = example.features.context
    hits, false_boxes = dict[int, float](), list[float]()
    for region in find_regions(probability, LEAST_PEAK)[:MOST_BOXES]:
        centre = positions_lps(context.grid, region.centre)
        distances = [np.linalg.norm(lesion - centre, axis=1).min() for lesion in example.lesions_lps_mm]
        if min(distances, default=np.inf) <= FOUND_WITHIN_MM:
            hits.setdefault(int(np.argmin(distances)), region.peak)
        else:
            false_boxes.append(region.peak)
    return Outcome(example, probability[context.inside], list(hits.values()), false_boxes)


def operating_point(outcomes: Sequence[Outcome]) -> float:
    """The threshold that gives FALSE_BOXES_PER_CASE: midway between the last false box allowed and the next."""
    allowed = int(FALSE_BOXES_PER_CASE * len(outcomes))
    false_boxes = sorted((score for outcome in outcomes for score in outcome.false_boxes), reverse=True)
    ladder = [1.0, *false_boxes, *[LEAST_PEAK] * (allowed + 1)]
    return (ladder[allowed] + ladder[allowed + 1]) / 2


def figures(outcomes: Sequence[Outcome], thresholds: Sequence[float]) -> dict[str, Any]:
    """For the card. Each case comes with the threshold of the model that scored it; intervals are 95%."""
    significant = np.array([bool(outcome.example.lesions_lps_mm) for outcome in outcomes])
    lesions = sum(len(outcome.example.lesions_lps_mm) for outcome in outcomes)
    found = sum(score >= least for o, least in zip(outcomes, thresholds, strict=True) for score in o.hits)
    false = np.array([sum(s >= least for s in o.false_boxes) for o, least in zip(outcomes, thresholds, strict=True)])
    result: dict[str, Any] = {
        "patients": len({outcome.example.case.patient for outcome in outcomes}),
        "cases": len(outcomes),
        "cases_with_significant_cancer": int(significant.sum()),
        "lesions": lesions,
        "lesions_found": found,
        "false_boxes_per_case": round(float(false.mean()), 2),
    }
    if min(significant.sum(), (~significant).sum()) >= 2:
        by_case = auc(significant, [outcome.voxel_scores.max() for outcome in outcomes])
        truth = np.concatenate([outcome.example.cancer for outcome in outcomes])
        pooled, sensitivity = operating_point(outcomes), proportion(found, lesions)
        assert sensitivity
        result |= {
            "sensitivity_interval": [round(end, 2) for end in astuple(sensitivity)[1:]],
            "false_boxes_per_benign_case": round(float(false[~significant].mean()), 2),
            f"lesions_found_at_{FALSE_BOXES_PER_CASE}_false_boxes": sum(s >= pooled for o in outcomes for s in o.hits),
            "case_auroc": round(by_case.value, 3),
            "case_auroc_interval": [round(by_case.low, 3), round(by_case.high, 3)],
            "voxel_auc": round(auc(truth, np.concatenate([o.voxel_scores for o in outcomes])).value, 3),
        }
    return result
