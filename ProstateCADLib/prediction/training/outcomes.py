"""Everything that the card's figures need of one case, under a model that never saw its patient."""

from dataclasses import dataclass

import numpy as np

from ProstateCADLib.evaluation.clustered import Tally
from ProstateCADLib.evaluation.detection.matching import Finding, match_lesions
from ProstateCADLib.evaluation.detection.summary import CaseResult
from ProstateCADLib.evaluation.lesion_score.score import Comparison, compare, match
from ProstateCADLib.models.model import Model
from ProstateCADLib.prediction.detectors import calibrated, method_of
from ProstateCADLib.prediction.methods.tabular import Scores
from ProstateCADLib.prediction.regions import Region
from ProstateCADLib.prediction.training.examples import MARGIN, Labelled
from ProstateCADLib.prediction.training.labels import UNSURE, is_significant, region_class
from ProstateCADLib.prediction.training.scoring import Boxes, boxes_of, regions_of
from ProstateCADLib.study.cohort import Case


@dataclass(frozen=True)
class Outcome:
    result: CaseResult
    """By overlap, as PI-CAI scores."""
    boxes: Boxes
    lesions: int
    threshold: float
    voxels: Tally
    slices: tuple[Comparison, ...]
    """For Leng's lesion score, at the threshold."""
    grades: tuple[tuple[int, int], ...]
    """The true and the predicted class of each region, from a detector that grades."""


def outcome_of(case: Case, labelled: Labelled, model: Model) -> Outcome:
    scores, threshold = method_of(model).score(labelled.view), model.card.thresholds["lesion"]
    probability = calibrated(scores.log_odds, **model.card.calibration)
    regions, truth = regions_of(labelled, probability, scores), is_significant(labelled.wide_grades)
    marked = np.zeros(truth.shape, np.float32)
    for region in regions:
        marked[tuple((region.voxels + MARGIN).T)] = region.peak
    marked[labelled.wide_grades == UNSURE] = 0
    findings = match_lesions(truth, marked, allow_uneven=True)
    beyond_view = len(labelled.lesions_lps_mm) - sum(finding.outcome != "FP" for finding in findings)
    findings += [Finding("FN", 0, 0, None, None, 0)] * beyond_view
    result = CaseResult(case.name, case.patient, bool(labelled.lesions_lps_mm), float(probability.max()), (*findings,))
    pixel_mm, planes = labelled.view.context.spacing_mm[1:], zip(truth, marked >= threshold, strict=True)
    slices = (compare(match(*pair, pixel_mm), pixel_mm) for pair in planes if np.any(pair))
    voxels = Tally.of_voxels(labelled.cancer[labelled.sure], probability[labelled.sure])
    boxes, grades = boxes_of(labelled, regions), _grades(labelled, regions, scores)
    return Outcome(result, boxes, len(labelled.lesions_lps_mm), threshold, voxels, tuple(slices), grades)


def _grades(labelled: Labelled, regions: list[Region], scores: Scores) -> tuple[tuple[int, int], ...]:
    if scores.grades is None:
        return ()
    predicted, places = labelled.view.as_map(scores.grades), [tuple(region.voxels.T) for region in regions]
    return tuple((region_class(labelled.grades[at]), int(np.bincount(predicted[at]).argmax())) for at in places)
